import numpy as np
import pytest

from fernery.evaluation import object_scores


def test_each_kind_of_mistake_is_told_apart():
    truth = np.array([1, 1, 1, 0, 2, 2, 3, 3, 0, 4, 4, 4, 4, 0, 90_000, 0, 0])
    found = np.array([7, 7, 0, 0, 5, 5, 5, 5, 0, 1, 1, 2, 2, 0, 0, 0, 3])
    scores = object_scores([truth, np.zeros((2, 2, 2))], [found, np.zeros((2, 2, 2))])
    assert [own.tolist() for own in scores.images[0][:5]] == [[1], [2, 3], [4], [90_000], [3]]
    assert (scores.score, scores.f1, scores.count_error) == pytest.approx((1 / 9, 0.2, 0))
    assert (scores.precision, scores.recall, scores.mean_iou) == pytest.approx((0.2, 0.2, 2 / 3))


def test_the_score_is_that_of_comparing_every_pair():
    rng = np.random.default_rng(0)
    truth = rng.integers(12, size=(5, 6, 6)).repeat(3, axis=1)
    found = np.where(rng.random(truth.shape) < 0.33, rng.integers(14, size=truth.shape), truth)
    hits, cases, errors = 0, 0, []
    for pair in zip(truth, found, strict=True):
        a, b = ([own == number for number in np.unique(own[own > 0])] for own in pair)
        own = sum((one & other).sum() > (one | other).sum() / 2 for one in a for other in b)
        hits, cases = hits + own, cases + len(a) + len(b) - own
        errors.append(abs(len(b) / len(a) - 1))
    scores = object_scores(truth, found)
    assert 0 < hits < cases
    assert (scores.score, scores.count_error) == pytest.approx((hits / cases, np.mean(errors)))


def test_maps_of_two_shapes_are_refused():
    with pytest.raises(ValueError, match="shapes"):
        object_scores([np.zeros((2, 3))], [np.zeros((3, 2))])
