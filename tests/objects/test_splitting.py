"""The core's steps against naive formulas, on pictures and on volumes."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage.measure import label

import fernery
from fernery._core import objects as native
from fernery.evaluation import object_scores
from fernery.objects.candidates import find_candidates
from fernery.objects.guesses import Painted, guess_objects
from fernery.objects.zones import CONTACT, CORE, GROUND, HALO, RIM, draw_zones, thinned

FLAT = (1.0, 1.0, 1.0)

quick = settings(max_examples=60, deadline=None, derandomize=True)
shapes = st.tuples(st.integers(1, 3), st.integers(1, 9), st.integers(1, 9))
maps = arrays(np.int32, shapes, elements=st.integers(0, 3))


def relief_of(heights):
    return np.stack([heights, 255 * (heights > 0), heights], axis=-1).astype(np.uint8)


def assert_same_regions(actual, expected):
    assert np.array_equal(actual > 0, expected > 0)
    assert (
        actual.max() == expected.max() == len(set(zip(actual[actual > 0], expected[actual > 0], strict=True)))
    )


def balls(centres, radius, shape, spacing):
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    distances = np.stack([np.linalg.norm(places - centre, axis=-1) for centre in centres])
    return np.int32((1 + distances.argmin(axis=0)) * (distances.min(axis=0) < radius))


@quick
@given(maps)
def test_parts_are_those_of_scikit_image(values):
    assert_same_regions(native.parts(values), label(values))


@quick
@given(maps, st.sampled_from([FLAT, (3, 1, 0.5)]))
def test_depths_are_each_objects_distance_transform(numbers, spacing):
    depths = native.depths(numbers, spacing)
    assert not depths[numbers == 0].any()
    for own in (numbers == number for number in (1, 2, 3)):
        expected = 1e9 if own.all() else ndimage.distance_transform_edt(own, spacing)[own]
        np.testing.assert_allclose(depths[own], expected, rtol=1e-5)


@quick
@given(arrays(np.uint8, shapes, elements=st.integers(0, 6)), st.integers(0, 3))
def test_each_hill_is_connected_and_has_a_summit_that_rises_enough(heights, rise):
    hills, parents, traits, _ = native.candidates(relief_of(heights), FLAT, rise, 10**6)
    assert np.array_equal(hills > 0, heights > 0)
    assert_same_regions(hills, label(hills, connectivity=1))
    summits = 0
    for level in np.unique(heights[heights > 0]):
        islands, count = ndimage.label(heights >= max(1, int(level) - rise))
        summits += sum(heights[islands == k].max() == level for k in range(1, count + 1))
    assert hills.max() == summits
    assert np.isfinite(traits).all()
    clumps = ndimage.label(heights > 0)[0]
    assert sorted(traits[parents < 0, 0]) == sorted(np.bincount(clumps.ravel())[1:])


def test_a_level_stretch_is_shared_evenly():
    heights = np.array([[[9, *[1] * 6, 9]]])
    assert native.candidates(relief_of(heights), FLAT, 0, 99)[0].tolist() == [[[1] * 4 + [2] * 4]]


def test_the_least_divided_join_first_and_no_union_passes_the_largest():
    relief = relief_of(np.array([[[200, 20, 190, 150, 200]]]))
    assert native.candidates(relief, FLAT, 0, 5)[1].tolist() == [4, 3, 3, 4, -1]
    assert native.candidates(relief, FLAT, 0, 4)[1].tolist() == [-1, 3, 3, -1]


@quick
@given(arrays(np.float32, 7, elements=st.integers(-4, 4)))
def test_the_choice_has_the_greatest_gain_of_all_disjoint_ones(gains):
    parents, members = [4, 4, 5, -1, 5, -1, -1], [{0}, {1}, {2}, {3}, {0, 1}, {0, 1, 2}, {6}]

    def total(chosen):
        hills = [hill for k in chosen for hill in members[k]]
        return gains[chosen].sum() if len(set(hills)) == len(hills) else -np.inf

    best = max(total([k for k in range(7) if bits >> k & 1]) for bits in range(128))
    assert total(sorted(set(native.choose(parents, gains)) - {-1})) == best


def test_candidates_know_their_overlap_with_the_truth():
    relief = relief_of(np.array([[[200, 90, 20, 190, 0, 50]]]))
    found = find_candidates(relief, np.array([[[1, 1, 1, 1, 1, 0]]], np.int32), FLAT, 99)
    assert found.ious.tolist() == pytest.approx([2 / 5, 2 / 5, 0, 4 / 5])
    assert found.best_ious.tolist() == [4 / 5]


@pytest.mark.parametrize(
    ("shape", "spacing", "centres"),
    [
        ((1, 30, 50), FLAT, [(0, 15, 15), (0, 15, 33)]),
        ((24, 30, 30), (2, 1, 1), [(14, 15, 15), (32, 15, 15)]),
    ],
)
def test_a_guess_cuts_a_neck_despite_a_hole_and_drops_a_speck(shape, spacing, centres):
    truth = balls(centres, 10.5, shape, spacing)
    heights = 255 * (truth > 0)
    heights[centres[0][0] // 2, 15, 15], heights[0, 0, 0] = 100, 255
    (found,) = guess_objects([Painted(relief_of(heights), np.flatnonzero(truth))], spacing, False)
    assert len(np.unique(found)) == 3
    assert object_scores([truth], [found]).mean_iou > 0.9


def test_a_forest_from_pictures_splits_a_volume_as_its_gains_say():
    truth = balls([(5, 8, 8), (14, 8, 8)], 5.5, (20, 16, 16), FLAT)
    relief = relief_of(np.uint8(40 * native.depths(truth, FLAT)))
    splitter = (
        fernery.load(Path(__file__).parents[1] / "fixtures/object_segmenter.fern")
        .to_archive()
        .section("objects")
    )
    splitter["gains"], splitter["largest"] = np.ones(3, np.float32), np.int32(10**6)
    assert object_scores([truth], [native.split(relief, FLAT, splitter)]).score == 1
    splitter["smallest"] = np.int32(0.8 * np.count_nonzero(truth))
    assert np.array_equal(native.split(relief, FLAT, splitter), truth > 0)


def test_zones_follow_each_object():
    numbers = np.array([[[0] * 3 + [1] * 9 + [2] * 9 + [0]]], np.int32)
    expected = [
        GROUND,
        HALO,
        HALO,
        RIM,
        RIM,
        *[CORE] * 5,
        RIM,
        CONTACT,
        CONTACT,
        RIM,
        *[CORE] * 5,
        RIM,
        RIM,
        HALO,
    ]
    assert draw_zones(numbers, FLAT, 1).ravel().tolist() == expected


def test_large_objects_and_flat_ground_give_fewer_examples():
    numbers = np.zeros((1, 120, 200), np.int32)
    numbers[0, 10:90, 10:90], numbers[0, 10:18, 120:128] = 1, 2
    brightness, zones = np.float32(numbers > 0), draw_zones(numbers, FLAT, 2)
    brightness[0, 100:106, 150:156] = 1
    kept = thinned(zones, numbers, brightness, 2, 64) == zones
    assert kept[numbers == 2].all()
    assert kept[0, 100:106, 150:156].all()
    assert kept[numbers == 1].mean() == pytest.approx(0.04, abs=0.02)
    assert kept[0, 30:80, 120:].mean() == pytest.approx(0.05, abs=0.03)
