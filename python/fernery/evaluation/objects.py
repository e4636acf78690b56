"""Scores for maps that number each object. A found object matches a true one if their IoU is above 0.5."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["ObjectScores", "object_scores"]

Counts = NDArray[np.int64]

LEAST_IOU = 0.5


def shared_areas(first: NDArray[Any], second: NDArray[Any]) -> tuple[Counts, Counts, Counts]:
    """Each pair of values that two maps of one shape have at some place, and at how many places.

    It works on runs of equal pixels, which in such maps are few.
    """
    if first.shape != second.shape:
        raise ValueError(f"the maps' shapes differ: {first.shape} and {second.shape}")
    a, b = first.ravel(), second.ravel()
    starts = np.concatenate([[0], np.flatnonzero((a[1:] != a[:-1]) | (b[1:] != b[:-1])) + 1])
    (left, rows), (right, columns) = (np.unique(own[starts], return_inverse=True) for own in (a, b))
    cells, which = np.unique(rows * len(right) + columns, return_inverse=True)
    areas = np.bincount(which, np.diff(starts, append=a.size)).astype(np.int64)
    return left[cells // len(right)], right[cells % len(right)], areas


class Matching(NamedTuple):
    """What became of one image's objects, by their numbers. Each true object is in one of the first four."""

    matched: Counts
    merged: Counts
    """Most of each lies in a found object that holds most of another too."""
    split: Counts
    """Each holds most of two or more found objects."""
    missed: Counts
    false: Counts
    """The found objects that neither match, merge nor split true ones."""
    found: int
    ious: NDArray[np.float64]
    """Of the matches."""

    @property
    def true(self) -> int:
        return sum(map(len, self[:4]))

    @property
    def errors(self) -> int:
        """False positives and false negatives."""
        return self.true + self.found - 2 * len(self.matched)


def match_objects(truth: ArrayLike, found: ArrayLike) -> Matching:
    """Of two maps with any number of axes."""
    true_numbers, found_numbers, shared = shared_areas(np.asarray(truth), np.asarray(found))
    (trues, t), (founds, f) = (np.unique(own, return_inverse=True) for own in (true_numbers, found_numbers))
    true_areas, found_areas = np.bincount(t, shared)[t], np.bincount(f, shared)[f]
    both = (true_numbers != 0) & (found_numbers != 0)
    ious = shared / (true_areas + found_areas - shared)
    match = both & (ious > LEAST_IOU)
    swallowed, piece = both & (2 * shared > true_areas), both & (2 * shared > found_areas)
    merging = swallowed & (np.bincount(f, swallowed)[f] > 1)
    splitting = piece & (np.bincount(t, piece)[t] > 1)
    left, fates = trues[trues != 0], []
    for pairs in (match, merging, splitting):
        fates.append(np.intersect1d(left, true_numbers[pairs]))
        left = np.setdiff1d(left, fates[-1])
    explained = match | merging | (splitting & np.isin(true_numbers, fates[2]))
    false = np.setdiff1d(founds[founds != 0], found_numbers[explained])
    return Matching(fates[0], fates[1], fates[2], left, false, int(np.count_nonzero(founds)), ious[match])


@dataclass(frozen=True)
class ObjectScores:
    """Scores from 0 to 1 over a set. `images` has a Matching for each; the counts are totals."""

    images: list[Matching]

    def count(self, fate: str) -> int:
        """How many objects were "matched", "merged", "split", "missed" or "false"."""
        return sum(len(getattr(image, fate)) for image in self.images)

    @property
    def true_counts(self) -> Counts:
        """Of each image."""
        return np.array([image.true for image in self.images])

    @property
    def found_counts(self) -> Counts:
        """Of each image."""
        return np.array([image.found for image in self.images])

    @property
    def score(self) -> float:
        """TP / (TP + FP + FN), which Cellpose calls average precision and StarDist accuracy."""
        return _share(self.count("matched"), self.count("matched") + sum(own.errors for own in self.images))

    @property
    def f1(self) -> float:
        """The harmonic mean of precision and recall."""
        return 2 * self.score / (1 + self.score)

    @property
    def precision(self) -> float:
        """The share of the found objects that match."""
        return _share(self.count("matched"), int(self.found_counts.sum()))

    @property
    def recall(self) -> float:
        """The share of the true objects that are matched."""
        return _share(self.count("matched"), int(self.true_counts.sum()))

    @property
    def count_error(self) -> float:
        """The mean of each image's error as a share of its count. An image with no object counts as one."""
        return float(np.mean(np.abs(self.found_counts - self.true_counts) / np.maximum(self.true_counts, 1)))

    @property
    def mean_iou(self) -> float:
        """Of the matches."""
        return _share(sum(float(image.ious.sum()) for image in self.images), self.count("matched"))


def _share(part: float, whole: int) -> float:
    return part / whole if whole else float("nan")


def object_scores(truth: Iterable[ArrayLike], predicted: Iterable[ArrayLike]) -> ObjectScores:
    """Compares maps in which each object has a number of its own, and the background 0."""
    return ObjectScores([match_objects(*maps) for maps in zip(truth, predicted, strict=True)])
