import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates, maximum_filter

IMAGE = np.uint8(128 + cv2.GaussianBlur(np.random.default_rng(0).normal(0, 200, (37, 53)), (0, 0), 2))


def naive_probe(place, normal, either):
    def slope(at, way):
        ends = np.transpose([at + way, at - way])[::-1]
        return -np.diff(map_coordinates(np.float64(IMAGE), ends, order=1, mode="nearest"))[0] / 2

    slopes = {k: slope(place + k * normal, normal) for k in range(-3, 4)}
    slopes = {k: abs(value) if either else value for k, value in slopes.items()}
    peaks = [k for k in range(-2, 3) if slopes[k - 1] <= slopes[k] > max(slopes[k + 1], 0)]
    if not peaks:
        return 0, 0
    k = max(peaks, key=lambda k: slopes[k] * (1 - 0.15 * abs(k)))
    offset = k + (slopes[k + 1] - slopes[k - 1]) / (2 * slopes[k] - slopes[k - 1] - slopes[k + 1]) / 2
    sideways = slope(place + offset * normal, normal[::-1] * (-1, 1))
    return slopes[k] * (abs(sideways) < slopes[k] / 2), offset


def test_probes_match_a_naive_search_along_each_normal(hooks, simd_level):
    random = np.random.default_rng(1)
    points, turns, either = random.uniform(-2, 45, (75, 2)), random.uniform(0, 7, 75), np.arange(75) % 2
    normals = np.c_[np.cos(turns), np.sin(turns)]
    homography = np.array([[1.1, 0.2, -2], [-0.1, 0.8, 3], [0.002, 0.001, 1]])
    rows = np.vstack([points.T, normals.T, either * 0, either]).tolist()
    seen = hooks.planar.probe_edges(rows, homography.ravel().tolist(), IMAGE)

    along = points + 1e-4 * normals[:, ::-1] * (-1, 1)
    places, ahead = cv2.perspectiveTransform(np.array([points, along]), homography)
    normals = (ahead - places)[:, ::-1] * (1, -1) / np.linalg.norm(ahead - places, axis=1, keepdims=True)
    np.testing.assert_allclose(seen[:4].T, np.c_[places, normals], atol=1e-3)
    inside = ((places >= 1) & (places <= (51, 35))).all(axis=1)
    expected = np.array([naive_probe(*edge) for edge in zip(places, normals, either, strict=True)])
    np.testing.assert_allclose(seen[4:, inside].T, expected[inside], atol=0.02)
    assert (seen[4, ~inside] == -1).all()
    assert (seen[4] > 0).sum() > 8
    assert (~inside).sum() > 3


def test_responses_match_their_formula(hooks, simd_level):
    maps = hooks.planar.edge_responses(IMAGE, 6).reshape(24, 33, -1)
    gradient = (cv2.Sobel(IMAGE, cv2.CV_64F, 1, 0) + 1j * cv2.Sobel(IMAGE, cv2.CV_64F, 0, 1)) / 8
    weight = 15 * abs(gradient) / np.maximum(6, maximum_filter(abs(gradient), 3))
    cosines = np.cos(np.angle(gradient) - np.arange(16)[:, None, None] * np.pi / 8)
    signed = (weight * np.maximum(cosines, 0) ** 4)[:, 2:-2, 2:-2]
    assert abs(maps[..., :49] - np.vstack([signed, signed[:8] + signed[8:]])).max() < 0.501
    assert not maps[..., 49:].any()


@pytest.mark.parametrize(("width", "length"), [(1, 16), (77, 128)])
def test_the_best_template_is_the_first_with_the_greatest_sum(hooks, simd_level, width, length):
    random = np.random.default_rng(2)
    responses, offsets = random.integers(12, 16, 700), random.integers(0, 500, (9, length))
    sums = responses[offsets[..., None] + np.arange(width)].sum(axis=1)
    found = hooks.planar.best_templates(responses.tolist(), width, offsets.ravel().tolist(), length)
    assert np.array_equal(found[:, :width], [sums.max(axis=0), sums.argmax(axis=0)])
