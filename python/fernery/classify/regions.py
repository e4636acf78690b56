"""Learns where the objects are from class labels alone, and trains the core's RegionSearch on the regions.

A model rates its own training windows highest, and would never move them. So each image's region is always
chosen by a model that did not see that image, as in multi-fold multiple-instance learning (Cinbis, Verbeek
and Schmid, CVPR 2014). The whole-image classifier makes a first choice among a few windows; then the cheap
ranker, trained on those regions, chooses among all of them, for a few rounds.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import classify as native
from fernery._core.describe import SMALL_ZERO, LinearMap
from fernery.classify.block_solver import solve_in_blocks
from fernery.classify.cue_weights import choose_weights
from fernery.classify.labelled_set import LabelledSet
from fernery.classify.ranker import fit_rankers
from fernery.io.images import Pixels
from fernery.training.descriptions import Descriptions
from fernery.training.folds import Rows
from fernery.training.quantising import Floats
from fernery.training.ridge import RidgeClassifier

_FOLDS, _ROUNDS, _LEAST_UNSEEN = 4, 5, 120
_NO_ROWS = np.empty(0, np.intp)
# With guessed regions, more objectness makes them swell round by round.
_OBJECTNESS, _OBJECTNESS_WHILE_GUESSING = 0.5, 0.3
_FIRST_WINDOWS = np.array(
    [
        (x, y, x + width, y + height)
        for width, height, across, down in (
            (0.4, 0.5, 4, 3),
            (0.6, 0.66, 3, 2),
            (0.8, 0.85, 2, 2),
            (1, 1, 1, 1),
        )
        for x in np.linspace(0, 1 - width, across)
        for y in np.linspace(0, 1 - height, down)
    ]
)
# The paper's augmentation. Its shift of 20 pixels is about this share of an object's side.
_COPIES, _SHIFT, _SCALE, _TURN = 10, 1 / 15, 0.2, np.radians(5)


class LearnedSearch(NamedTuple):
    archive: Archive
    """The core's RegionSearch."""
    regions: Floats
    """In pixels."""
    scores: NDArray[np.float32]
    """Of each image, from a search that was not trained on it."""
    unseen: NDArray[np.bool_]
    """The images whose labels had no part in that search's regions either."""


def learn_search(
    examples: LabelledSet,
    remainder: LabelledSet,
    whole: RidgeClassifier,
    boxes: Floats | None,
    augment: bool,
) -> LearnedSearch:
    """The remainder's regions are chosen by the ranker that the examples taught, and train the scorer too.

    `boxes`, like the regions that it returns, has the examples' and then the remainder's.
    """
    learner, count = _Learner(examples, whole, augment), len(examples.labels)
    folds = examples.folds(_FOLDS)
    regions = (
        learner.find_regions(folds, _NO_ROWS) if boxes is None else _grown(boxes[:count] / learner.sizes)
    )
    *rankers, full_ranker = learner.rankers(
        regions, folds, [*([f] for f in range(len(folds))), []], _OBJECTNESS
    )
    in_pixels = np.vstack([regions * learner.sizes, np.empty((len(remainder.labels), 4))])
    more_rows = _block_rows(
        remainder, full_ranker, None if boxes is None else boxes[count:], augment, in_pixels[count:]
    )
    scorer, final, _ = solve_in_blocks(
        examples, learner.scorer(regions, np.arange(count)), remainder, more_rows
    )

    # Guessed regions were chosen to resemble the other images of their class, held-out ones included, which
    # flatters those. So for enough images to estimate accuracy on, the guessing is repeated without them.
    scores, unseen = np.empty(examples.targets.shape, np.float32), np.full(len(regions), boxes is not None)
    for number, fold in enumerate(folds):
        others = [*folds[:number], *folds[number + 1 :]]
        if others and unseen.sum() < min(_LEAST_UNSEEN, len(unseen)):
            blind = learner.find_regions(others, fold)
            (ranker,) = learner.rankers(blind, others, [[]], _OBJECTNESS)
            search = _search(ranker, learner.scorer(blind, np.concatenate(others), scorer).linear_map())
            unseen[fold] = True
        else:
            search = _search(rankers[number], scorer.linear_map(without=fold))
        scores[fold] = learner.scores(search, fold)
    return LearnedSearch(
        _search(full_ranker, final.linear_map()),
        in_pixels if boxes is None else boxes,
        scores,
        unseen | (len(folds) == 1),
    )


def _block_rows(
    examples: LabelledSet, archive: Archive, boxes: Floats | None, augment: bool, found: Floats
) -> Iterator[Descriptions]:
    """Each image's region, described. `archive` is the ranker, and `found` gets the regions in pixels."""
    describer = examples.describer
    ranker = native.WindowRanker(archive, native.counted_words(describer.native))

    def describe(image: int) -> Descriptions:
        pixels = examples.pixels(image)
        size = np.tile(pixels.shape[1::-1], 2)
        if boxes is None:
            counts = native.integral_counts(describer.native, pixels, describer.pixel_range)
            region = np.array(ranker.region(counts, examples.labels[image]))
        else:
            (region,) = _grown(boxes[[image]] / size)
        found[image] = region * size
        return _describe_region(examples, image, pixels, region, augment)

    return examples.each(describe, "describing regions")


def _grown(regions: Floats) -> Floats:
    """No smaller than the smallest window that is searched, or no window would resemble them."""
    windows = np.array(native.search_windows())
    sides = np.maximum(regions[:, 2:] - regions[:, :2], (windows[:, 2:] - windows[:, :2]).min(axis=0))
    corners = np.clip((regions[:, :2] + regions[:, 2:] - sides) / 2, 0, 1 - sides)
    return np.hstack([corners, corners + sides])


def _search(ranker: Archive, scorer: Archive) -> Archive:
    archive = Archive()
    archive.put_section("ranker", ranker)
    archive.put_section("scorer", scorer)
    return archive


class _Learner:
    """The steps, over what they share. Regions are in shares of the image's sides, a row for every image."""

    def __init__(self, examples: LabelledSet, whole: RidgeClassifier, augment: bool) -> None:
        self._examples, self._describer, self._whole, self._augment = (
            examples,
            examples.describer,
            whole,
            augment,
        )

        def count(image: int) -> tuple[NDArray[np.uint16], tuple[int, ...]]:
            pixels = examples.pixels(image)
            return native.integral_counts(
                self._describer.native, pixels, self._describer.pixel_range
            ), pixels.shape[1::-1]

        counts, sizes = zip(*examples.each(count, "counting words"), strict=True)
        self.sizes = np.tile(sizes, 2)
        self._counts = counts
        self.rankers = partial(fit_rankers, examples, counts)

    def find_regions(self, folds: Sequence[Rows], hidden: Rows) -> Floats:
        """For the images of the folds, with no help from the hidden ones."""
        regions = np.zeros(self.sizes.shape)
        for fold in folds:
            scorer = LinearMap(
                self._whole.linear_map(without=np.concatenate([fold, hidden])), self._whole.rows.parts
            )
            regions[fold] = list(
                self._examples.each(partial(self._first_choice, scorer), "finding regions", fold)
            )
        for _ in range(_ROUNDS if len(folds) > 1 else 0):
            archives = self.rankers(
                regions, folds, [[f] for f in range(len(folds))], _OBJECTNESS_WHILE_GUESSING
            )
            for fold, archive in zip(folds, archives, strict=True):
                ranker = native.WindowRanker(archive, native.counted_words(self._describer.native))
                regions[fold] = list(
                    self._examples.each(partial(self._next_choice, ranker), "finding regions", fold)
                )
        return regions

    def _first_choice(self, scorer: LinearMap, image: int) -> Floats:
        scores = scorer.apply(self._describer(self._examples.pixels(image), _FIRST_WINDOWS))
        return np.array(_FIRST_WINDOWS[scores[:, self._examples.labels[image]].argmax()])

    def _next_choice(self, ranker: native.WindowRanker, image: int) -> Sequence[float]:
        return ranker.region(self._counts[image], self._examples.labels[image])

    def scorer(self, regions: Floats, images: Rows, like: RidgeClassifier | None = None) -> RidgeClassifier:
        """The full model, on these images' regions. It needs every image, or to be `like` another."""
        examples = self._examples
        pieces = examples.each(
            lambda i: _describe_region(examples, i, examples.pixels(i), regions[i], self._augment),
            "describing regions",
            images,
        )
        rows = Descriptions.collect(pieces, len(images), self._whole.rows.parts)
        targets, n_jobs = examples.targets[images], examples.n_jobs
        if like is None:
            return RidgeClassifier(
                rows,
                choose_weights(examples, rows, self._describer.priors, self._describer.least_spreads),
                targets,
                n_jobs,
            )
        return RidgeClassifier(rows, like.weights, targets, n_jobs, like.start, like.regulariser)

    def scores(self, archive: Archive, images: Rows) -> list[NDArray[np.float32]]:
        describer, search = self._describer, native.RegionSearch(archive, self._describer.native)

        def score(image: int) -> NDArray[np.float32]:
            return search.scores(describer.native, self._examples.pixels(image), describer.pixel_range)

        return list(self._examples.each(score, "searching", images))


def _describe_region(
    examples: LabelledSet, image: int, pixels: Pixels, region: Floats, augment: bool
) -> Descriptions:
    """With `augment`, the mean over the region and its copies, so that they are held out together."""
    if not augment:
        return examples.describer(pixels, region[None])
    rng, size = np.random.default_rng([examples.seed, image]), region[2:] - region[:2]
    centres = region[:2] + size * rng.uniform(0.5 - _SHIFT, 0.5 + _SHIFT, (_COPIES, 2))
    halves = size * rng.uniform(1 - _SCALE, 1 + _SCALE, (_COPIES, 1)) / 2
    copies = np.column_stack([centres - halves, centres + halves, rng.uniform(-_TURN, _TURN, _COPIES)])
    values, _, parts = examples.describer(pixels, np.vstack([[*region, 0], copies]))
    mean = ((values.sum(axis=0, dtype=np.uint16) + len(values) // 2) // len(values)).astype(np.uint8)
    squares = np.add.reduceat(np.square(mean.astype(np.float32) - SMALL_ZERO), np.cumsum(parts) - parts)
    return Descriptions(
        mean[None], np.where(squares > 0, squares.clip(1) ** -0.5, 0)[None].astype(np.float32), parts
    )
