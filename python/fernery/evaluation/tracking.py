"""How well a long-term tracker did, where the target may be absent and the tracker may say so."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from fernery.boxes import box_iou

__all__ = ["TrackingScores", "tracking_scores"]


@dataclass(frozen=True)
class TrackingScores:
    """Scores from 0 to 1, over the frames of one video."""

    precision: float
    """The share of the reported boxes that are right."""
    recall: float
    """The share of the frames with a target that have a right box."""
    f_measure: float
    """Their harmonic mean."""
    mean_overlap: float
    """The mean intersection over union in the frames with a target. One without a box counts 0."""


def tracking_scores(
    found: Iterable[Any], truth: Iterable[ArrayLike | None], overlap: float = 0.5
) -> TrackingScores:
    """Scores a `Sighting` or a box for each frame, as Kalal, Mikolajczyk and Matas (2012) do.

    A box is right if its intersection over union with the true one is at least `overlap`. In either list,
    None or a box of NaN means that there is no target. A share of no frames is 1.
    """
    answers, targets = list(found), list(truth)
    if len(answers) != len(targets):
        raise ValueError(f"there are answers for {len(answers)} frames, but true boxes for {len(targets)}")
    right = reported = present = 0
    overlaps = 0.0
    for answer, target in zip(answers, targets, strict=True):
        box = getattr(answer, "box", answer)
        reported += _is_box(box)
        present += _is_box(target)
        if _is_box(box) and _is_box(target):
            shared = box_iou(box, target).item()
            right += shared >= overlap
            overlaps += shared
    return TrackingScores(
        _share(right, reported),
        _share(right, present),
        _share(2 * right, reported + present),
        _share(overlaps, present),
    )


def _is_box(box: ArrayLike | None) -> TypeGuard[ArrayLike]:
    return box is not None and not np.isnan(np.asarray(box, float)).any()


def _share(part: float, whole: int) -> float:
    return part / whole if whole else 1.0
