"""Resizing and smoothing against naive formulas."""

import numpy as np
import pytest
from scipy import ndimage

from fernery import _core


def noise(shape, dtype="u1"):
    return np.random.default_rng(0).uniform(0, 255, shape).astype(dtype)


def triangle_filter(start, end, outputs, inputs):
    spacing = (end - start) / outputs
    centres, at = start + (np.arange(outputs) + 0.5) * spacing - 0.5, np.arange(-300, inputs + 300)
    weights = np.maximum(0, 1 - np.abs(at - centres[:, None]) / max(1, spacing))
    return weights / weights.sum(1, keepdims=True) @ np.eye(inputs)[at.clip(0, inputs - 1)]


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize(
    ("shape", "region", "size"),
    [
        ((1, 1, 1), (0, 0, 1, 1), (5, 3)),
        ((23, 71, 1), (0, 0, 71, 23), (71, 23)),
        ((23, 71, 3), (0, 0, 71, 23), (17, 5)),
        ((23, 71, 2), (10.25, 3.5, 30, 9.75), (67, 19)),
        ((23, 71, 4), (-20, -9, 90, 40), (33, 7)),
        ((9, 40, 19), (50, 12, 60, 20), (3, 2)),
        ((9, 140, 5), (0, 0, 140, 9), (1, 1)),
    ],
)
def test_resample_is_a_triangle_filter(simd_level, dtype, shape, region, size):
    image = noise(shape, dtype)
    across, down = (
        triangle_filter(*region[::2], size[0], shape[1]),
        triangle_filter(*region[1::2], size[1], shape[0]),
    )
    expected = down @ np.moveaxis(image, 2, 0) @ across.T
    for view in (image, np.asfortranarray(image), np.flip(np.flip(image).copy())):
        np.testing.assert_allclose(_core.resample(view, region, *size), expected, atol=2e-3)


@pytest.mark.parametrize("region", [(0, 0, 0, 5), (5, 0, 1, 5), (0, 0, np.nan, 5), (0, 0, np.inf, 5)])
def test_a_region_that_is_no_rectangle_is_refused(region):
    with pytest.raises(ValueError, match="region"):
        _core.resample(noise((8, 8)), region, 4, 4)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 2, 3), (19, 67, 3), (40, 33, 2)])
@pytest.mark.parametrize("sigma", [0.4, 1, 5.5])
def test_smooth_is_a_gaussian_on_the_brightness(hooks, simd_level, shape, sigma):
    image = noise(shape)
    grey = image @ [0.299, 0.587, 0.114] if shape[2] == 3 else image.mean(axis=2)
    expected = ndimage.gaussian_filter(grey, sigma, mode="nearest", radius=int(np.ceil(3 * sigma)))
    np.testing.assert_allclose(hooks.smooth(image, sigma), expected, atol=2e-3)
