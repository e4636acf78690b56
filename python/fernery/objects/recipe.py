"""Training: the pixel stages learn the zones, and their held-out relief trains what splits it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import objects as native
from fernery.datasets.mask_pairs import Pair
from fernery.datasets.object_maps import ObjectPair
from fernery.io.images import Pixels
from fernery.objects.candidates import Candidates, find_candidates
from fernery.objects.copies import deal_with_copies, make_copies
from fernery.objects.guesses import Painted, guess_objects
from fernery.objects.judge import fit_judge, held_out_score
from fernery.objects.settings import Settings
from fernery.objects.zones import FLAT, STROKE_ZONES, VOID, ZONES, ZonedPair, survey_sizes, zones_archive
from fernery.training.pixels.examples import draw_examples
from fernery.training.pixels.held_out import Cascade, View
from fernery.training.pixels.recipe import Recipe, train_stages

_THRESHOLDS = (0.5, 0.35, 0.65)
_RELIGHTING = 0.4  # as a logarithm; one picture's objects differ in brightness by as much
_LARGEST = 8  # times the largest in training, which bounds the work in a sheet of touching objects
_SMALLEST = (0.5, 0.75, 1, 1.5)  # times the smallest in training
_FIRST_LOOK = Recipe(n_trees=12, stages=1, prior=False)


def train_on_objects(
    objects: Sequence[ObjectPair], settings: Settings, seed: int, n_jobs: int | None
) -> tuple[Archive, tuple[float, float]]:
    """The model, and its held-out score with the standard error."""
    (recipe, normalise, min_size), sizes = settings, survey_sizes(objects, n_jobs)
    step = recipe.step or sizes.step
    copies = make_copies(objects, seed, n_jobs)
    pairs = [ZonedPair.of(pair, step, sizes.small) for pair in (*objects, *(copy.objects for copy in copies))]
    examples = draw_examples(pairs, VOID, recipe.max_examples, seed, n_jobs, normalise=normalise)
    relighting = _RELIGHTING if examples.scaler.normalises else None
    recipe = replace(recipe, step=step, any_turn=True, relighting=relighting)
    trained = train_stages(examples, recipe, seed, n_jobs, deal_with_copies(examples, copies))

    meanings = [ZONES[key] for key in examples.mask_classes.keys.tolist()]
    zones = [zones_archive(meanings, threshold) for threshold in _THRESHOLDS]
    largest = min(_LARGEST * int(sizes.areas.max()), 2**31 - 1)
    found = [own for _, own in trained.data.map(partial(_try_zones, zones, largest), "finding candidates")]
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
    is_original = [crop.source < len(objects) for crop in trained.data.crops]
    return archive, held_out_score(judge.held_out[is_original])


def _try_zones(zones: Sequence[Archive], largest: int, view: View) -> list[Candidates]:
    pair, (x0, y0, x1, y1) = view.crop.pair, view.crop.region
    assert isinstance(pair, ZonedPair)
    truth = pair.objects.read()[1][None, y0:y1, x0:x1]
    return [find_candidates(_relief(own, view), truth, FLAT, largest, view.crop.number) for own in zones]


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
    look = partial(
        _look, zones_archive([STROKE_ZONES[key] for key in keys], 0), data.cascade, examples.classes
    )
    pictures, painted = zip(*(own for _, own in data.map(look, "guessing objects")), strict=True)
    maps = guess_objects(painted, FLAT, has_borders=len(keys) == len(STROKE_ZONES))
    if not any(own.any() for own in maps):
        raise ValueError(f"{pairs[0].mask_name}: the strokes on objects look like those on the background")
    guessed = [
        ObjectPair(crop.pair._replace(image=pixels, mask=own[0], is_strokes=False))
        for crop, pixels, own in zip(data.crops, pictures, maps, strict=True)
    ]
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


def _look(zones: Archive, cascade: Cascade, classes: NDArray[np.int32], view: View) -> tuple[Pixels, Painted]:
    """A crop's pixels, and its relief by all the trees, since its own strokes say most about it."""
    whole = cascade.view(view.image, view.crop, view.notes._replace(folds=np.empty((0, 0), np.int8), kept={}))
    (x0, y0, x1, y1), (x, y) = view.crop.region, view.crop.pixels[classes[view.crop.examples] == 1].T
    return view.image[y0:y1, x0:x1].copy(), Painted(_relief(zones, whole), y.astype(np.int64) * (x1 - x0) + x)
