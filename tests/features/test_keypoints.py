import numpy as np
import pytest
from scipy import ndimage


@pytest.fixture
def found(hooks, simd_level):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(61, 139)), 1.5)
    image = np.uint8(np.clip(128 + 200 * noise, 0, 255))
    keypoints, patches = hooks.planar.find_keypoints(image, 150)
    return np.int64(image), keypoints.reshape(-1, 4), patches.T.reshape(-1, 16, 16)


def test_keypoints_are_each_tiles_strongest_hessian_peaks(found):
    image, keypoints, _ = found

    def at(x, y):
        return np.roll(image, (-y, -x), (0, 1))

    xy = at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)
    strength = (at(2, 0) + at(-2, 0) - 2 * image) * (at(0, 2) + at(0, -2) - 2 * image) - xy**2
    peaks = np.where(strength == ndimage.maximum_filter(strength, 3), strength, 0)[3:-3, 3:-3]
    expected = set()
    for top in range(0, 55, 48):
        for left in range(0, 133, 48):
            tile = peaks[top : top + 48, left : left + 48]
            best = np.argsort(tile, axis=None, kind="stable")[-int(np.ceil(tile.size / 150)) :]
            rows, columns = np.unravel_index(best[tile.flat[best] >= 3], tile.shape)
            expected |= set(zip(columns + left + 3, rows + top + 3, strict=True))
    assert {(round(x), round(y)) for x, y in keypoints[:, :2].tolist()} == expected


def test_directions_point_to_the_brightness_centroid(found):
    image, keypoints, _ = found
    inner = keypoints[((keypoints[:, :2] > 13) & (keypoints[:, :2] < (125, 47))).all(axis=1)]
    assert len(inner) > 10
    for x, y, cos, sin in inner.tolist():
        rows, columns = np.mgrid[-10:11:2, -10:11:2] + np.reshape([round(y), round(x)], (2, 1, 1))
        steps = columns - x + 1j * (rows - y)
        weights, values = np.maximum(121 - abs(steps) ** 2, 0) ** 2, image[rows, columns]
        centroid = (weights * steps * (values - np.average(values, weights=weights))).sum()
        assert abs(centroid / abs(centroid) - (cos + 1j * sin)) < 0.02


def test_patches_are_turned_upright(found):
    image, keypoints, patches = found
    v, u = 1.8 * (np.indices((16, 16)) - 7.5)
    x, y, cos, sin = keypoints.T[..., None, None]
    places = [y + sin * u + cos * v, x + cos * u - sin * v]
    assert (patches == ndimage.map_coordinates(image, places, order=0, mode="nearest")).mean() > 0.999
