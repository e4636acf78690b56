"""Scores for detections: average precision as COCO defines it, and the log-average miss rate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery.boxes import box_iou, corner_iou, corners_of
from fernery.datasets.annotations import Annotations, annotate

__all__ = ["DetectionCurve", "DetectionScores", "box_iou", "corner_iou", "detection_scores"]

_IOUS = np.linspace(0.5, 0.95, 10)
_FALSE, _EXCUSED = -1, -2  # in place of the row of the box that a detection matches
_BLOCK = 1 << 22  # overlaps held at once


class ScoredBoxes(Protocol):
    """What is scored of one image's `Detections`. It may have `corners` too."""

    @property
    def boxes(self) -> NDArray[Any]: ...
    @property
    def scores(self) -> NDArray[Any]: ...
    @property
    def labels(self) -> NDArray[Any]: ...


@dataclass(frozen=True)
class DetectionCurve:
    """One class's detections at IoU 0.5, best first. Each array has an entry for each of them."""

    objects: int
    scores: NDArray[np.float32]
    recall: NDArray[np.float64]
    precision: NDArray[np.float64]
    false_per_image: NDArray[np.float64]

    @classmethod
    def of(cls, hits: NDArray[np.bool_], scores: NDArray[Any], objects: int, images: int) -> "DetectionCurve":
        """From whether each detection, best first, is right."""
        true, false = np.cumsum(hits), np.cumsum(~hits)
        return cls(objects, scores, true / objects, true / (true + false), false / images)

    @property
    def average_precision(self) -> float:
        """The mean, over 101 recalls, of the best precision at that recall or more."""
        envelope = np.append(np.maximum.accumulate(self.precision[::-1])[::-1], 0)
        return float(envelope[np.searchsorted(self.recall, np.linspace(0, 1, 101))].mean())

    @property
    def log_average_miss_rate(self) -> float:
        """The geometric mean of the miss rate at nine points from 0.01 to 1 false detections an image."""
        reached = np.searchsorted(self.false_per_image, np.logspace(-2, 0, 9), side="right")
        return float(np.exp(np.log(np.maximum(1 - np.append(0, self.recall)[reached], 1e-10)).mean()))

    def at(self, threshold: float) -> tuple[float, float]:
        """(precision, recall) of the detections that score at least the threshold."""
        kept = int((self.scores >= threshold).sum())
        return (float(self.precision[kept - 1]), float(self.recall[kept - 1])) if kept else (1.0, 0.0)


@dataclass(frozen=True)
class DetectionScores:
    """Means are over the classes that have objects, and all scores run from 0 to 1."""

    curves: dict[Any, DetectionCurve]
    ap: float
    """Average precision, averaged over IoU thresholds from 0.5 to 0.95."""
    false: list[NDArray[np.bool_]]
    """For each image, which detections are false at IoU 0.5."""
    best_scores: list[NDArray[np.float32]]
    """For each image, the score with which each box was found: 0 if it was missed, NaN if it is ignored."""

    @property
    def ap50(self) -> float:
        """Average precision at IoU 0.5."""
        return float(np.mean([curve.average_precision for curve in self.curves.values()]))

    @property
    def log_average_miss_rate(self) -> float:
        """The mean of the curves' own; lower is better."""
        return float(np.mean([curve.log_average_miss_rate for curve in self.curves.values()]))


def detection_scores(
    detections: Sequence[ScoredBoxes],
    boxes: Iterable[ArrayLike],
    labels: Iterable[Any] | None = None,
    *,
    difficult: Iterable[Any] | None = None,
    crowd: Iterable[Any] | None = None,
) -> DetectionScores:
    """Compares each image's detections, best made with `threshold=0`, with its true boxes.

    Each detection, best first, takes the free box of its class that it overlaps most. One that matches only a
    difficult box or lies in a crowd is not counted. Without `labels`, classes are not compared. The scores
    are those of pycocotools, without its limit of 100 detections an image. Where the truth has (n, 4, 2)
    corners, overlaps are those of turned boxes.
    """
    boxes, labels = list(boxes), None if labels is None else list(labels)
    truth = annotate(len(detections), boxes, labels, difficult)
    crowds = annotate(len(detections), boxes, None, crowd).ignored
    truth.ignored |= crowds
    if truth.ignored.all():
        raise ValueError("there are no true boxes to score against")
    # Labels are compared as texts, since a file's are texts whatever the detector's were.
    numbers = {name: number for number, name in enumerate(truth.classes.astype(str).tolist())}
    claimed = [
        np.array(
            [
                0 if labels is None else numbers.get(name, -1)
                for name in np.asarray(found.labels, str).tolist()
            ],
            int,
        )
        for found in detections
    ]
    matches = [_match(found, claimed[i], truth, crowds, truth.rows(i)) for i, found in enumerate(detections)]
    rows, classes = np.concatenate(matches), np.concatenate(claimed)
    scores = np.concatenate([np.asarray(found.scores) for found in detections])
    order = np.argsort(-scores, kind="stable")

    curves, precisions = {}, []
    for label in np.unique(truth.labels[~truth.ignored]):
        own, objects = order[classes[order] == label], int(((truth.labels == label) & ~truth.ignored).sum())
        by_iou = [_curve(column, scores[own], objects, len(detections)) for column in rows[own].T]
        curves[truth.classes.tolist()[label]] = by_iou[0]
        precisions += [curve.average_precision for curve in by_iou]
    best = np.where(truth.ignored, np.nan, 0).astype(np.float32)
    best[rows[rows[:, 0] >= 0, 0]] = scores[rows[:, 0] >= 0]
    false = [match[:, 0] == _FALSE for match in matches]
    return DetectionScores(curves, float(np.mean(precisions)), false, np.split(best, truth.starts[1:-1]))


def detection_outcomes(
    detections: Sequence[ScoredBoxes], truth: Annotations
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For each detection in turn: (whether it is right at IoU 0.5, whether it counts).

    Their labels are positions in the truth's classes, and its ignored boxes are taken for crowds.
    """
    matches = [
        _match(found, found.labels, truth, truth.ignored, truth.rows(i)) for i, found in enumerate(detections)
    ]
    rows = np.concatenate(matches)[:, 0]
    return rows >= 0, rows != _EXCUSED


def _match(
    found: ScoredBoxes, claimed: NDArray[Any], truth: Annotations, crowds: NDArray[np.bool_], rows: slice
) -> NDArray[Any]:
    """For each detection and IoU threshold, the row of the box that it matches."""
    matches = np.full((len(claimed), len(_IOUS)), _FALSE)
    boxes, ignored, crowds = truth.shapes()[rows], truth.ignored[rows], crowds[rows]
    shapes, overlap = np.asarray(found.boxes), box_iou if truth.corners is None else corner_iou
    if truth.corners is not None:
        corners = getattr(found, "corners", None)
        shapes = corners_of(shapes) if corners is None else np.asarray(corners)
    free = np.ones((len(_IOUS), len(boxes)), bool)
    order = np.argsort(-np.asarray(found.scores), kind="stable")
    for block in np.array_split(order, 1 + len(order) * len(boxes) // _BLOCK):
        overlaps = overlap(shapes[block], boxes, crowds) * (claimed[block, None] == truth.labels[rows])
        for at in np.flatnonzero((overlaps >= _IOUS[0]).any(axis=1)):
            near = np.flatnonzero(overlaps[at] >= _IOUS[0])[::-1]  # of equals, COCO takes the last
            merit = (overlaps[at, near] + ~ignored[near]) * (
                free[:, near] & (overlaps[at, near] >= _IOUS[:, None])
            )
            levels = np.flatnonzero(merit.any(axis=1))
            taken = near[merit[levels].argmax(axis=1)]
            free[levels, taken] = crowds[taken]
            matches[block[at], levels] = np.where(ignored[taken], _EXCUSED, rows.start + taken)
    return matches


def _curve(rows: NDArray[Any], scores: NDArray[np.float32], objects: int, images: int) -> DetectionCurve:
    counted = rows != _EXCUSED
    return DetectionCurve.of(rows[counted] >= 0, scores[counted], objects, images)
