"""Training: the pixel stages learn the zones, and their held-out relief trains what splits it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import objects as native
from fernery.datasets.mask_pairs import Pair
from fernery.datasets.object_maps import Numbers, ObjectPair
from fernery.io.images import Pixels
from fernery.io.volumes import Volume
from fernery.objects.candidates import Candidates, find_candidates
from fernery.objects.copies import deal_with_copies, make_copies
from fernery.objects.guesses import Painted, guess_objects
from fernery.objects.judge import fit_judge, held_out_score
from fernery.objects.settings import Settings
from fernery.objects.zones import (
    STROKE_ZONES,
    VOID,
    ZONES,
    ZonedPair,
    survey_sizes,
    zoned_pairs,
    zones_archive,
)
from fernery.parallel import ordered_map
from fernery.training.pixels.examples import draw_examples
from fernery.training.pixels.held_out import View
from fernery.training.pixels.recipe import Recipe, train_stages

_THRESHOLDS = (0.5, 0.35, 0.65)
_RELIGHTING = 0.4  # as a logarithm; one picture's objects differ in brightness by as much
_LARGEST = 8  # times the largest in training, which bounds the work in a sheet of touching objects
_SMALLEST = (0.5, 0.75, 1, 1.5)  # times the smallest in training
_AROUND_STROKES = 32  # pixels' widths along z, in which the objects of a volume are guessed
_FIRST_LOOK = Recipe(n_trees=12, stages=1, prior=False)


def train_on_objects(
    objects: Sequence[ObjectPair], settings: Settings, seed: int, n_jobs: int | None
) -> tuple[Archive, tuple[float, float]]:
    """The model, and its held-out score with the standard error."""
    (recipe, normalise, min_size), (objects, sizes) = settings, survey_sizes(objects, n_jobs)
    step = recipe.step or sizes.step
    copies = [] if objects[0].slices else make_copies(objects, seed, n_jobs)
    zoned = ordered_map(
        partial(zoned_pairs, step, sizes.small), [*objects, *(copy.objects for copy in copies)], n_jobs
    )
    pairs = [pair for own in zoned for pair in own]
    examples = draw_examples(pairs, VOID, recipe.max_examples, seed, n_jobs, normalise=normalise)
    relighting = _RELIGHTING if examples.scaler.normalises else None
    recipe = replace(recipe, step=step, any_turn=True, relighting=relighting)
    trained = train_stages(
        examples, recipe, seed, n_jobs, deal_with_copies(examples, copies) if copies else None
    )

    meanings = [ZONES[key] for key in examples.mask_classes.keys.tolist()]
    zones = [zones_archive(meanings, threshold) for threshold in _THRESHOLDS]
    largest = min(_LARGEST * int(sizes.areas.max()), 2**31 - 1)
    found = list(trained.data.map_columns(partial(_try_zones, zones, largest), "finding candidates"))
    if not any(len(trial.parents) for crop in found for trial in crop):
        raise ValueError(
            f"{pairs[0].image_name}: nothing that the maps mark could be learned from the images"
        )
    least = np.quantile(sizes.areas, 0.01, method="lower")
    smallest = [min_size] if min_size else [max(1, round(share * least)) for share in _SMALLEST]
    judge = fit_judge(list(zip(*found, strict=True)), smallest, largest, seed, n_jobs)

    archive = trained.archive
    archive.put_section("zones", zones[judge.trial])
    archive.put_section("objects", judge.archive)
    firsts = [crop for crop in trained.data.crops if crop.number == crop.column]
    is_original = [crop.source < len(pairs) - len(copies) for crop in firsts]
    return archive, held_out_score(judge.held_out[is_original])


def _try_zones(zones: Sequence[Archive], largest: int, views: Iterator[View]) -> list[Candidates]:
    crops, reliefs = zip(*((view.crop, [_relief(own, view) for own in zones]) for view in views), strict=True)
    pair, (x0, y0, x1, y1) = crops[0].pair, crops[0].region
    assert isinstance(pair, ZonedPair)
    truth = pair.objects.read_slices()[1][pair.z : pair.z + len(crops), y0:y1, x0:x1]
    return [
        find_candidates(np.concatenate(slices), truth, pair.objects.spacing, largest, crops[0].number)
        for slices in zip(*reliefs, strict=True)
    ]


def _relief(zones: Archive, view: View) -> NDArray[np.uint8]:
    assert view.earlier is not None
    return native.relief(view.scene, view.earlier, zones)


def train_on_strokes(pairs: Sequence[Pair], settings: Settings, seed: int, n_jobs: int | None) -> Archive:
    """Stages of their own learn the strokes, and the objects guessed from those are learned as maps are."""
    _check_strokes(pairs)
    examples = draw_examples(
        pairs, None, settings.pixels.max_examples, seed, n_jobs, normalise=settings.normalise
    )
    keys, data = examples.mask_classes.keys.tolist(), train_stages(examples, _FIRST_LOOK, seed, n_jobs).data
    look = partial(_look, zones_archive([STROKE_ZONES[key] for key in keys], 0), examples.classes)
    # All the trees look, since a crop's own strokes say most about it.
    gap = examples.gap or 1
    looked = data.by_all_trees().map_columns(look, "guessing objects", max(2, round(_AROUND_STROKES / gap)))
    firsts, images, painted = zip(*looked, strict=True)
    maps = guess_objects(painted, (gap, 1, 1), has_borders=len(keys) == len(STROKE_ZONES))
    if not any(own.any() for own in maps):
        raise ValueError(f"{pairs[0].mask_name}: the strokes on objects look like those on the background")
    guessed = list(map(_guessed, firsts, images, maps))
    return train_on_objects(guessed, settings._replace(normalise=examples.scaler.normalises), seed, n_jobs)[0]


def _check_strokes(pairs: Sequence[Pair]) -> None:
    painted, rule = set(), "paint 1 on the background, 2 on objects, and if you wish 3 on their borders"
    for pair in pairs:
        mask = pair.read_mask()
        values = set(mask.runs()[2].tolist()) - {0}
        if mask.is_rgb or not values <= STROKE_ZONES.keys():
            found = "colours" if mask.is_rgb else f"the value {min(values - STROKE_ZONES.keys())}"
            raise ValueError(f"{pair.mask_name}: the strokes have {found}; {rule}")
        painted |= values
    if lacking := {1, 2} - painted:
        raise ValueError(
            f"{pairs[0].mask_name}: no stroke in the whole set has the value {min(lacking)}; {rule}"
        )


def _look(
    zones: Archive, classes: NDArray[np.int32], views: Iterator[View]
) -> tuple[Pair, list[Pixels], Painted]:
    """A column's first pair, the pixels of its slices, and its relief."""
    pairs, slices, reliefs, paint = [], [], [], []
    for z, view in enumerate(views):
        crop = view.crop
        (x0, y0, x1, y1), (x, y) = crop.region, crop.pixels[classes[crop.examples] == 1].T
        pairs.append(crop.pair)
        slices.append(view.column.read(crop.pair.z)[y0:y1, x0:x1].copy())
        reliefs.append(_relief(zones, view))
        paint.append((z * (y1 - y0) + y.astype(np.int64)) * (x1 - x0) + x)
    return pairs[0], slices, Painted(np.concatenate(reliefs), np.concatenate(paint))


def _guessed(first: Pair, slices: list[Pixels], numbers: Numbers) -> ObjectPair:
    volume = None if first.volume is None else Volume(slices, first.volume.name, first.volume.spacing)
    pairs = [
        first._replace(image=pixels, mask=own, is_strokes=False, volume=volume, z=z)
        for z, (pixels, own) in enumerate(zip(slices, numbers, strict=True))
    ]
    return ObjectPair(pairs[0], () if volume is None else pairs)
