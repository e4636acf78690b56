"""How well scores part defects from good parts, and maps part their pixels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["area_under_roc"]


def area_under_roc(good: ArrayLike, defective: ArrayLike) -> float:
    """The chance that a defect scores above a good part, with a tie counted as half."""
    ranked, scores = np.sort(np.ravel(good)), np.ravel(defective)
    if len(ranked) == 0 or len(scores) == 0:
        raise ValueError("a score needs both good and defective images")
    return float(
        np.mean([np.searchsorted(ranked, scores, "left"), np.searchsorted(ranked, scores, "right")])
        / len(ranked)
    )


def count_pixels(heat: NDArray[np.float32], mask: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Histograms of a map outside and inside a mask, in steps of under 1%. Those of many maps add up."""
    bins = np.abs(heat).view(np.int32) >> 16  # the bits of a float that is not negative rise with it
    return np.bincount((bins + (mask.astype(np.int32) << 15)).ravel(), minlength=2**16).reshape(2, -1)


def pixel_area_under_roc(counts: NDArray[np.int64]) -> float:
    """From the sum of `count_pixels`, which must hold pixels of both kinds."""
    good, defective = counts / counts.sum(axis=1, keepdims=True)
    return float(defective @ (good.cumsum() - good / 2))
