"""The image describer and the word counts, against naive formulas."""

import numpy as np
import pytest
from scipy import ndimage

from fernery import _core
from fernery._core import classify, describe
from fernery.training.descriptions import Describer
from fernery.training.vocabularies import COLOUR, DEFAULT, SHAPE, _local_describer, learn_describer

HEIGHT, WIDTH = 200, 350  # the working area, so nothing is resized
EDGES = np.outer(*[[0.85, 1, 1, 0.85]] * 2)[..., None]


@pytest.fixture(scope="module")
def image():
    noise = np.random.default_rng(0).normal(size=(HEIGHT, WIDTH, 3))
    return (128 + 200 * ndimage.gaussian_filter(noise, (2, 2, 0))).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def describer(image):
    return Describer(learn_describer([image, image[::-1]], _core.PixelRange(), DEFAULT, 1, 0))


def local(image, cue, any_angle=False, **changes):
    archive = _local_describer([type(cue)(**vars(cue) | changes)], 3)
    archive["any_angle"] = np.uint8(any_angle)
    return describe.LocalDescriber(archive).describe(image, _core.PixelRange())[0]


def triangle_means(planes, size):
    weights = (size - np.abs(np.arange(1 - size, size))) / size**2
    return ndimage.convolve1d(
        ndimage.convolve1d(planes, weights, 0, mode="nearest"), weights, 1, mode="nearest"
    )


def assembled(cells, step, size):
    corners = [(y, x) for y in range(0, HEIGHT - 3 * size, step) for x in range(0, WIDTH - 3 * size, step)]
    return np.array([(cells[y::size, x::size][:4, :4] * EDGES).ravel() for y, x in corners])


def test_gradient_cue(simd_level, image):
    dy, dx = np.gradient(image @ [0.299, 0.587, 0.114])
    turn = np.arctan2(dy, dx)[..., None] * 4 / np.pi
    cells = triangle_means(
        np.hypot(dx, dy)[..., None] * np.maximum(0, 1 - np.abs((turn - np.arange(8) + 4) % 8 - 4)), 6
    )
    rows = assembled(np.sqrt(cells + SHAPE.opposite * np.roll(cells, 4, axis=2)), 9, 6)
    expected = np.minimum(
        SHAPE.gain * rows / np.sqrt((rows**2).sum(axis=1, keepdims=True) + SHAPE.floor), 127
    )
    errors = np.abs(local(image, SHAPE, grids=((9, 6),), blur=0) - expected)
    assert errors.mean() < 0.3
    assert errors.max() < 3


def test_moments_cue(simd_level, image):
    bands = image @ np.array([[0.299, 0.587, 0.114], [0.5, -0.5, 0], [0.25, 0.25, -0.5]]).T - [128, 0, 0]
    means = triangle_means(bands, 4)
    spreads = (triangle_means(bands**2, 4) - means**2 - 0.02).clip(0) ** 0.25
    blank = np.zeros((HEIGHT, WIDTH))
    cells = np.dstack([means * [0.3, 0.7, 0.7], blank, spreads * [3.8, 12.8, 12.8] - 30, blank])
    expected = (assembled(cells, 8, 4) + 64).clip(0, 127)
    assert np.abs(local(image, COLOUR, grids=((8, 4),), scale=1) - expected).max() < 0.6


@pytest.fixture(scope="module")
def square():
    """Of the working size, and with a cell on each border."""
    noise = np.random.default_rng(0).normal(size=(265, 265))
    return (128 + 400 * ndimage.gaussian_filter(noise, 4)).clip(0, 255).astype(np.uint8)


def test_a_steered_descriptor_is_the_naive_one_in_some_frame(simd_level, square):
    dy, dx = np.gradient(square.astype(float))
    waves = [
        triangle_means(np.hypot(dx, dy) * np.exp(1j * k * np.arctan2(dy, dx)), 8)[::4, ::4] for k in range(4)
    ]
    found = local(square, SHAPE, any_angle=True, grids=((8, 8),), blur=0).reshape(33, 33, -1)
    angles, hands = np.arange(128)[:, None, None] * np.pi / 32, np.repeat([1, -1], 64)[:, None, None]
    v, u = (np.mgrid[:4, :4] - 1.5) * 2 * 1.08
    for y, x in (5, 7), (16, 16), (27, 11):
        at = complex(1 + 2 * x, 1 + 2 * y) + (u + 1j * hands * v) * np.exp(1j * angles)
        directions = (angles + np.zeros((4, 4)))[..., None] + hands[..., None] * np.arange(8) * np.pi / 4
        cells = sum(
            gain
            / 8
            * (
                ndimage.map_coordinates(wave, [at.imag, at.real], order=1)[..., None]
                * np.exp(-1j * k * directions)
            ).real
            for k, (gain, wave) in enumerate(zip([1, 1.8, 1.4, 0.8], waves, strict=True))
        )
        rows = (np.sqrt(np.abs(cells + SHAPE.opposite * np.roll(cells, 4, axis=3))) * EDGES).reshape(128, -1)
        rows = np.minimum(
            SHAPE.gain * rows / np.sqrt((rows**2).sum(axis=1, keepdims=True) + SHAPE.floor), 127
        )
        assert np.abs(rows - found[y, x]).mean(axis=1).min() < 0.5


@pytest.mark.parametrize("change", [np.rot90, np.fliplr])
@pytest.mark.parametrize("cue", [SHAPE, COLOUR], ids=["gradients", "moments"])
def test_steered_descriptors_move_with_the_image(simd_level, square, cue, change):
    before, after = (
        local(image, cue, any_angle=True, grids=((8, 8) if cue is SHAPE else (3, 3),), scale=1)
        for image in (square, change(square))
    )
    if cue is SHAPE:
        pairs = change(before.reshape(33, 33, -1)), after.reshape(33, 33, -1)
    else:
        pairs = np.sort(before, axis=0), np.sort(after, axis=0)  # its grid has no middle
    assert np.median(np.abs(pairs[0].astype(int) - pairs[1]).mean(axis=-1)) < 0.3


def test_a_window_sees_only_what_is_inside_it(describer, image):
    changed = image.copy()
    changed[:, 260:] = 0
    windows = [(0, 0, 0.5, 1), (0.5, 0, 1, 1)]
    before, after = describer(image, windows).bytes, describer(changed, windows).bytes
    np.testing.assert_array_equal(before[0], after[0])
    assert (before[1] != after[1]).mean() > 0.3


def test_a_half_turn_reverses_a_window_s_cells(describer, image):
    upright, turned = describer(image, [(0.2, 0.1, 0.7, 0.8, 0), (0.2, 0.1, 0.7, 0.8, np.pi)]).bytes
    cells = [
        row[: describer.native.parts[0]].reshape(SHAPE.words, 9, -1).astype(int) for row in (upright, turned)
    ]
    assert (np.abs(cells[0] - cells[1][:, ::-1]) > 1).mean() < 1e-3


def test_count_pyramids(simd_level):
    counts = np.random.default_rng(0).poisson(0.4, (18, 18, 64))
    integral = np.pad(counts.cumsum(0).cumsum(1), ((1, 0), (1, 0), (0, 0))).astype(np.uint16)
    windows = np.rint(np.array(classify.search_windows()) * 18).astype(int)
    chosen = list(range(0, len(windows), 37))
    values, scales, _ = classify.count_pyramids(integral, chosen)
    for row, scale, (x0, y0, x1, y1) in zip(values, scales, windows[chosen], strict=True):
        xs, ys = (np.rint(np.linspace(start, end, 4)).astype(int) for start, end in ((x0, x1), (y0, y1)))
        cells = [
            counts[ys[j] : ys[j + 1], xs[i] : xs[i + 1]].sum(axis=(0, 1)) for j in range(3) for i in range(3)
        ]
        expected = np.minimum(np.floor(16 * np.sqrt(cells)), 63).ravel()
        np.testing.assert_allclose((row - 64.0) * scale, expected / np.linalg.norm(expected), atol=1e-6)


def test_integral_counts_hold_every_descriptor(describer, image):
    integral = classify.integral_counts(describer.native, image, describer.pixel_range).reshape(19, 19, -1)
    found = describe.LocalDescriber(describer.archive).describe(image, describer.pixel_range)
    assert integral[-1, -1].sum() == sum(map(len, found))
    assert integral[-1, 9].sum() == pytest.approx(integral[-1, -1].sum() / 2, rel=0.05)
