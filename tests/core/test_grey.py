"""The 8-bit plane operations, patch sampling and pixel-pair codes against naive formulas."""

import numpy as np
import pytest
from scipy import ndimage

pytestmark = pytest.mark.usefixtures("simd_level")
SHAPES = [(1, 1), (2, 3), (37, 64), (19, 131)]


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def bilinear(image, y, x):
    return ndimage.map_coordinates(np.float64(image), [y, x], order=1, mode="nearest")


@pytest.mark.parametrize("shape", SHAPES)
def test_brightness_of_any_layout_and_type(hooks, shape):
    image = noise(*shape, 4)
    rgb = image[..., :3]
    expected = (rgb @ np.array([77, 150, 29]) + 128) >> 8
    for same in rgb, rgb.copy(), rgb[..., ::-1].copy()[..., ::-1]:
        assert np.array_equal(hooks.grey.to_grey_bytes(same, 1, 0), expected)
    assert np.array_equal(hooks.grey.to_grey_bytes(np.uint16(rgb) * 257, 1 / 257, 0), expected)
    assert np.array_equal(hooks.grey.to_grey_bytes(image, 1, 0), (image.sum(2) + 2) // 4)
    stretched = np.clip(2.0 * image[..., 0] - 100, 0, 255)
    assert np.array_equal(hooks.grey.to_grey_bytes(np.float32(image[..., 0]), 2, -100), stretched)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("taps", [[1, 2, 1], [1, 4, 6, 4, 1]])
def test_smooth(hooks, shape, taps):
    image, weights = noise(*shape), np.outer(taps, taps)
    expected = (
        ndimage.convolve(np.int64(image), weights, mode="nearest") + weights.sum() // 2
    ) // weights.sum()
    assert np.array_equal(hooks.grey.smooth(image, len(taps) // 2), expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("spacing", [1, 1.3, 2])
def test_shrink_and_halve(hooks, shape, spacing):
    image = noise(*shape)
    y, x = (np.indices([max(1, int(side / spacing)) for side in shape]) + 0.5) * spacing - 0.5
    np.testing.assert_allclose(hooks.grey.shrink(image, spacing), bilinear(image, y, x), atol=2.5)
    if spacing == 2:
        assert np.array_equal(hooks.grey.halve(image), np.floor(bilinear(image, y, x) + 0.5))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("size", [(1, 1), (3, 7), (15, 15), (41, 2)])
def test_sample_patch(hooks, shape, size):
    image = noise(*shape)
    v, u = np.indices(size[::-1])
    patch = hooks.grey.sample_patch(image, (-1.5, 4.25, 1.3, 0.4, -0.5, 1.7), *size)
    expected = bilinear(image, 4.25 - 0.5 * u + 1.7 * v, -1.5 + 1.3 * u + 0.4 * v)
    np.testing.assert_allclose(patch, expected, atol=0.01)


@pytest.mark.parametrize("bits", [1, 8, 9, 16])
def test_codes_of_neighbouring_windows(hooks, bits):
    image = noise(12, 150)
    offsets, codes = hooks.grey.top_row_codes(image, 5, bits, 12)
    for x in range(139):
        pixels = image[:, x : x + 12].ravel()[offsets].reshape(5, bits, 2)
        assert np.array_equal(codes[:, x], (pixels[..., 0] > pixels[..., 1]) @ (1 << np.arange(bits)))
