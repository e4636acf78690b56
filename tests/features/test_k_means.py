import numpy as np

from fernery.features.k_means import k_means


def test_each_mean_is_the_centre_of_the_points_nearest_to_it():
    rng = np.random.default_rng(0)
    points = rng.integers(0, 128, (400, 8), np.uint8)
    means, nearest = k_means(points, 5, rng, rounds=100)
    assert np.array_equal(nearest, np.square(points[:, None] - np.rint(means)).sum(axis=2).argmin(axis=1))
    np.testing.assert_allclose(means, [points[nearest == word].mean(axis=0) for word in range(5)], rtol=1e-6)


def test_too_few_distinct_points_are_repeated():
    points = np.uint8([[0, 0, 0, 0], [9, 9, 9, 127]] * 5)
    means, nearest = k_means(points, 5, np.random.default_rng(0))
    assert len(means) == 5
    assert np.array_equal(means[nearest], points)
