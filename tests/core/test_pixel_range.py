"""Which values mean black and white."""

import pickle

import cv2
import numpy as np
import pytest

from fernery._core import Archive, PixelRange


def image(dtype, low, high):
    return np.array([[low, high]], dtype)


def picture(dtype, low, high, seed=0):
    """Soft blobs with a little grain."""
    generator = np.random.default_rng(seed)
    values = cv2.resize(generator.random((9, 12)), (120, 90)) + generator.normal(0, 0.01, (90, 120))
    return (low + (high - low) * (values - values.min()) / np.ptp(values)).astype(dtype)


def learned(*images):
    pixel_range = PixelRange()
    for one in images:
        pixel_range.include(one)
    return pixel_range


def black_and_white(pixel_range, one):
    gain, offset = pixel_range.scaling(one)
    return pytest.approx((-offset / gain, (255 - offset) / gain), rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("training", "given", "expected"),
    [
        (image("u1", 5, 9), image("u1", 0, 1), (0, 255)),
        (image("u1", 5, 9), image("u2", 0, 300), (0, 65535)),
        (image("u1", 5, 9), image("f4", 0.2, 0.3), (0, 1)),
        (image("u2", 100, 3000), image("u2", 0, 20), (0, 4095)),
        (image("u2", 100, 4096), image("u2", 0, 20), (0, 8191)),
        (image("u2", 29000, 29800), image("u2", 0, 65535), (28900, 29900)),
        (image("u2", 29000, 29011), image("u2", 29000, 29001), (28878, 29133)),
        (image("u2", 0, 60000), image("u1", 0, 20), (0, 255)),
        (image("f4", 0.1, 0.8), image("f4", 0.4, 0.5), (0, 1)),
        (image("f4", 3, 240), image("u1", 0, 20), (0, 255)),
        (image("f4", -1000, 3000), image("f4", -5, 5), (-1000, 3000)),
    ],
)
def test_the_scale_comes_from_training_and_not_from_the_image(training, given, expected):
    assert black_and_white(learned(training), given) == expected


@pytest.mark.parametrize(
    ("training", "given"),
    [
        (image("u1", 0, 255), image("f4", 0, 255)),
        (image("u2", 0, 4095), image("u2", 0, 65535)),
        (image("u2", 0, 4095), image("u1", 0, 255)),
        (image("f4", 0, 1), image("f4", 0, 255)),
        (picture("f4", 0, 255), picture("f4", 0.1, 1)),
        (picture("f4", -1000, 3000), picture("f4", 0, 1)),
        (picture("f4", 0, 1), picture("f4", 0, 1 / 16)),
        (picture("u1", 0, 255), picture("u2", 0, 4095)),
        (picture("u1", 0, 255), picture("u2", 0, 255)),
        (picture("u1", 0, 255), picture("f4", 0, 1 / 255)),
        (picture("u2", 0, 60000), picture("u2", 0, 4095)),
        (picture("u2", 0, 4000), picture("u2", 0, 255)),
        (picture("u2", 29000, 29800), picture("u2", 0, 255)),
    ],
)
def test_a_plainly_different_scale_is_refused(training, given):
    with pytest.raises(ValueError, match="trained"):
        learned(training).scaling(given)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", [0, 17, 36])
def test_a_value_that_is_not_finite_is_found_in_any_lane(simd_level, bad, column):
    pixels = np.zeros((3, 37), "f4")
    pixels[2, column] = bad
    with pytest.raises(ValueError, match=r"NaN or infinite.*row 2"):
        learned(pixels)


def test_extremes_are_exact_merge_and_survive_a_file(simd_level):
    first, second = np.random.default_rng(0).normal(0, 1000, (2, 5, 37, 3)).astype("f4")
    merged, archive = learned(first), Archive()
    merged.merge(learned(second[::-1, ::-1]))
    merged.write(archive, "range")
    expected = min(first.min(), second.min()), max(first.max(), second.max())
    assert black_and_white(PixelRange.read(archive, "range"), first) == expected


def test_a_flat_training_set_gives_a_finite_scale():
    flat = image("f4", 7, 7)
    assert np.isfinite(learned(flat).scaling(flat)).all()


ODD_PLACES = {
    "pixel": np.s_[40, 50],
    "corner": np.s_[0, 0],
    "cluster": np.s_[10:13, 20:23],
    "column": np.s_[:, 7],
    "scattered": np.s_[::7, ::9],
    "border": np.s_[:, :70],
}


@pytest.mark.parametrize("place", ODD_PLACES)
@pytest.mark.parametrize(
    ("dtype", "low", "high", "odd"),
    [
        ("f4", 0, 1, -9999),
        ("f4", 0, 1, np.finfo("f4").min),
        ("f4", 280, 310, 0),
        ("u2", 100, 3000, 65535),
        ("u2", 29000, 29800, 0),
    ],
)
def test_odd_values_neither_set_the_range_nor_break_it(place, dtype, low, high, odd):
    clean, spoilt = picture(dtype, low, high), picture(dtype, low, high)
    spoilt[ODD_PLACES[place]] = odd
    assert learned(clean, spoilt).scaling(spoilt) == learned(clean).scaling(clean)


def test_hot_pixels_of_many_values_and_a_blank_picture_with_one():
    clean, spoilt, blank = picture("u2", 100, 900), picture("u2", 100, 900), np.full((90, 120), 100, "u2")
    spoilt[::11, ::13] = np.random.default_rng(0).integers(3000, 65535, spoilt[::11, ::13].shape)
    blank[5, 5] = 65535
    assert learned(clean, spoilt, blank).scaling(blank) == learned(clean).scaling(clean)
    with pytest.raises(ValueError, match="trained"):
        learned(picture("u1", 0, 255)).scaling(spoilt)


def test_a_few_small_bright_spots_do_set_the_range():
    spots = np.zeros((400, 400))
    spots[100, 100] = spots[300, 200] = 1
    spots = cv2.GaussianBlur(spots, (0, 0), 1.2)
    beads = (3000 * spots / spots.max() + np.random.default_rng(0).normal(100, 3, spots.shape)).astype("u2")
    assert black_and_white(learned(beads), beads) == (0, 4095)


@pytest.mark.parametrize("training", [picture("u1", 0, 255), picture("u2", 0, 60000)], ids=["u1", "u2"])
@pytest.mark.parametrize(("noise", "shading"), [(0, 0), (0.6, 0), (40, 0), (10, 300)])
def test_a_covered_lens_is_a_picture(training, noise, shading):
    dark = np.random.default_rng(0).normal(200, noise, (90, 120)) + np.linspace(0, shading, 120)
    dark[3, 4] = 65535
    assert black_and_white(learned(training), dark.astype("u2")) == (0, 65535)


def test_a_picture_as_dim_as_one_in_training_is_taken_also_after_pickling():
    pixel_range = pickle.loads(pickle.dumps(learned(picture("u2", 0, 60000), picture("u2", 0, 2000))))
    assert black_and_white(pixel_range, picture("u2", 0, 1000)) == (0, 65535)
    with pytest.raises(ValueError, match="trained"):
        pixel_range.scaling(picture("u2", 0, 255))
