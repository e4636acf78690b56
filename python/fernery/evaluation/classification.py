"""Scores for a classifier. Every rate is a share from 0 to 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery.labels import plain_labels

__all__ = ["ClassificationScores", "calibration_error", "classification_scores", "mean_class_rate"]


@dataclass(frozen=True)
class ClassificationScores:
    """A confusion matrix, with a row for each true class and a column for each predicted one."""

    classes: NDArray[Any]
    confusion: NDArray[np.int64]

    @property
    def accuracy(self) -> float:
        """The share of all images that got their label."""
        return float(np.trace(self.confusion) / self.confusion.sum())

    @property
    def class_rates(self) -> NDArray[np.float64]:
        """The share of each class's images that got their label (its recall); NaN if it has none."""
        return self._diagonal_over(self.confusion.sum(axis=1))

    @property
    def precisions(self) -> NDArray[np.float64]:
        """The share of the images given each label that deserved it; NaN if none was."""
        return self._diagonal_over(self.confusion.sum(axis=0))

    @property
    def mean_class_rate(self) -> float:
        """The mean of the rates of the classes that have images, so that a large class counts no more."""
        return float(np.nanmean(self.class_rates))

    def _diagonal_over(self, totals: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.asarray(self.confusion.diagonal() / np.where(totals > 0, totals, np.nan))


def classification_scores(truth: ArrayLike, predicted: ArrayLike) -> ClassificationScores:
    """The confusion matrix and its rates, over the classes that occur in either list."""
    true, given = np.asarray(plain_labels(truth)), np.asarray(plain_labels(predicted))
    if true.ndim != 1 or true.shape != given.shape or not true.size:
        raise ValueError(
            f"truth and predicted must be lists of one length, not {true.shape} and {given.shape}"
        )
    classes, indices = np.unique(np.concatenate([true, given]), return_inverse=True)
    cells = indices[: len(true)] * len(classes) + indices[len(true) :]
    return ClassificationScores(
        classes, np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1)
    )


def mean_class_rate(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean per-class recognition rate, also known as balanced accuracy."""
    return classification_scores(truth, predicted).mean_class_rate


def rate_interval(
    rate: float, labels: NDArray[np.integer], specimens: NDArray[np.integer]
) -> tuple[float, float]:
    """Wilson's 95% interval for a mean per-class rate, where one specimen's images count as one trial.

    The specimens weigh unequally in the rate, so their number is Kish's effective one.
    """
    weights = np.bincount(specimens, 1 / np.bincount(labels)[labels])
    pull = 1.96**2 * (weights @ weights) / weights.sum() ** 2
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
    low, high = ((rate + pull / 2 + np.array([-half, half])) / (1 + pull)).clip([0, rate], [rate, 1])
    return float(low), float(high)


def calibration_error(probabilities: ArrayLike, right: ArrayLike, bins: int = 15) -> float:
    """The expected calibration error of the top class: 0 if answers given with 80% are right 80% of the time.

    `probabilities` is (n, classes) and `right` says which top classes were right. Answers go into equal bins
    by probability, and the gaps between each bin's mean probability and accuracy are averaged by its size.
    """
    confidence, hits = np.max(probabilities, axis=1), np.asarray(right, float)
    gaps, _ = np.histogram(np.clip(confidence, 0, 1), bins, (0, 1), weights=confidence - hits)
    return float(np.abs(gaps).sum() / len(hits))
