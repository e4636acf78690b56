import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.measure import label, regionprops

from fernery._core import objects as native
from fernery.datasets.outlines import number_objects
from fernery.objects.measures import Scale, measure_objects
from objects.scenes import worms

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("numbers", [worms(0, (90, 120), 8)[1], RNG.choice([0, 3, 7, 70_000], (23, 31))])
@pytest.mark.parametrize("size", [1, 0.25])
def test_measures_are_those_of_regionprops(numbers, size):
    image = RNG.integers(4096, size=(*numbers.shape, 2), dtype=np.uint16)
    table = measure_objects(numbers[None], [image], Scale((1, size, size), "µm"), 2)
    regions = regionprops(numbers, image, spacing=(size, size))
    assert table["object"].tolist() == [region.label for region in regions]
    for row, region in enumerate(regions):
        y0, x0, y1, x1 = region.bbox
        expected = {
            **dict(zip(("y", "x", "y0", "x0", "y1", "x1"), (*region.centroid, *region.bbox), strict=True)),
            "area": region.area,
            "perimeter": region.perimeter,
            "major_axis": region.axis_major_length,
            "minor_axis": region.axis_minor_length,
            "angle": (90 - np.degrees(region.orientation)) % 180,
            "mean_1": region.intensity_mean[1],
            "total_0": region.image_intensity[..., 0].sum(),
            "touches_edge": 0 in (x0, y0) or y1 == len(numbers) or x1 == numbers.shape[1],
            "unit": "µm",
        }
        assert {name: table[name][row] for name in expected} == pytest.approx(expected)


def test_oblong_pixels_scale_each_axis():
    numbers = np.pad(np.ones((1, 11, 21), np.int32), ((0, 0), (1, 1), (1, 1)))
    table = measure_objects(numbers, [np.uint8(numbers[0])], Scale((1, 3, 1)), 1)
    assert [table[name][0] for name in ("area", "perimeter", "y", "angle")] == [11 * 21 * 3, 100, 18, 90]


def test_a_volume_is_measured_in_three_dimensions():
    spacing = (2, 1, 0.5)
    z, y, x = (np.indices((22, 44, 90)).T * spacing - 21).T
    numbers = np.int32([np.hypot(np.hypot(z, y), x) < 18, np.hypot(np.hypot(z + x, 2 * y), x) < 12])
    for own in numbers:
        table = measure_objects(own, list(np.uint8(5 * own)), Scale(spacing), 1)
        (region,) = regionprops(own, spacing=spacing)
        names = ("z", "y", "x", "volume", "major_axis", "minor_axis", "mean_0", "z1", "touches_edge")
        expected = [*region.centroid, region.area, region.axis_major_length, region.axis_minor_length]
        assert [table[name][0] for name in names] == pytest.approx([*expected, 5, region.bbox[3], False])
    ball = measure_objects(numbers[0], list(np.uint8(numbers[0])), Scale(spacing), 1)
    assert ball["surface"][0] == pytest.approx(4 * np.pi * 18**2, rel=0.03)


@settings(max_examples=80, deadline=None, derandomize=True)
@given(arrays(np.int32, st.tuples(st.integers(1, 8), st.integers(1, 8)), elements=st.integers(0, 2)))
def test_outlines_enclose_exactly_their_objects_and_never_touch_themselves(values):
    numbers = label(values, connectivity=1)
    drawn = np.zeros((numbers.max() + 1, *numbers.shape), int)
    for number, is_hole, corners in native.outlines(numbers):
        assert len(np.unique(corners, axis=0)) == len(corners)
        assert drawn[number].any() == is_hole
        drawn[number] += (-1 if is_hole else 1) * number_objects([[corners]], numbers.shape)
    assert np.array_equal(drawn[1:], numbers == np.arange(1, len(drawn))[:, None, None])
