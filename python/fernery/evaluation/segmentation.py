"""How well label maps match the true ones, over the labelled pixels of a whole set."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery.evaluation.objects import shared_areas

__all__ = ["SegmentationScores", "segmentation_scores"]

Overlaps = NDArray[np.int64]
"""Rows of a true value, a predicted value, and how many pixels have both."""


@dataclass(frozen=True)
class SegmentationScores:
    """Scores from 0 to 1. The means are over the classes that the true maps hold."""

    classes: NDArray[np.int64]
    confusion: NDArray[Any]
    """Pixels, with a row for each true class and a column for each predicted one."""
    image_accuracy: NDArray[np.float64]
    """Of each image; NaN for one with no labelled pixel."""

    @property
    def accuracy(self) -> float:
        """The share of all labelled pixels that are right, also called global accuracy."""
        return float(self.confusion.trace() / self.confusion.sum())

    @property
    def class_accuracy(self) -> NDArray[np.float64]:
        """The share of each class's pixels that are right; NaN for a class that is only predicted."""
        return self._hits_over(self.confusion.sum(axis=1))

    @property
    def iou(self) -> NDArray[np.float64]:
        """Each class's intersection over union; NaN for a class that is only predicted."""
        table = self.confusion
        return self._hits_over(table.sum(axis=0) + table.sum(axis=1) - table.diagonal())

    @property
    def mean_class_accuracy(self) -> float:
        """The mean of `class_accuracy`, so that a large class counts no more."""
        return float(np.nanmean(self.class_accuracy))

    @property
    def mean_iou(self) -> float:
        """The mean of `iou`."""
        return float(np.nanmean(self.iou))

    def _hits_over(self, totals: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.where(
            self.confusion.any(axis=1), self.confusion.diagonal() / np.where(totals, totals, 1), np.nan
        )

    @classmethod
    def from_overlaps(cls, overlaps: Sequence[Overlaps], void: Collection[int]) -> Self:
        """The scores from each image's `count_overlaps`, without the pixels whose truth is in `void`."""
        kept = [rows[~np.isin(rows[:, 0], list(void))] for rows in overlaps]
        if not any(map(len, kept)):
            raise ValueError("the masks have no labelled pixels")
        rows = np.concatenate(kept)
        classes = np.unique(rows[:, :2])
        confusion = np.zeros((len(classes), len(classes)), np.int64)
        np.add.at(confusion, tuple(np.searchsorted(classes, rows[:, :2]).T), rows[:, 2])
        right = [r[r[:, 0] == r[:, 1], 2].sum() / r[:, 2].sum() if len(r) else np.nan for r in kept]
        return cls(classes, confusion, np.array(right))


def count_overlaps(predicted: NDArray[Any], truth: NDArray[Any]) -> Overlaps:
    if predicted.shape != truth.shape or truth.ndim != 2:
        raise ValueError(f"label maps must be H×W and alike, not {predicted.shape} and {truth.shape}")
    return np.stack(shared_areas(truth, predicted), axis=1).astype(np.int64)


def segmentation_scores(
    truth: Iterable[ArrayLike], predicted: Iterable[ArrayLike], *, void: int | None = None
) -> SegmentationScores:
    """Scores H×W maps of whole numbers against the true ones, leaving out pixels whose truth is `void`."""
    overlaps = [count_overlaps(np.asarray(p), np.asarray(t)) for t, p in zip(truth, predicted, strict=True)]
    return SegmentationScores.from_overlaps(overlaps, () if void is None else (void,))
