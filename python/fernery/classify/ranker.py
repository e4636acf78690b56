"""Trains the core's WindowRanker: ridge regression from word counts to a window's overlap with the object."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core.classify import count_pyramids, search_windows
from fernery._core.describe import SMALL_ZERO
from fernery.boxes import box_iou
from fernery.classify.labelled_set import LabelledSet
from fernery.parallel import one_library_thread
from fernery.training.folds import Rows
from fernery.training.quantising import Floats, linear_map
from fernery.training.ridge import solve_ridge

_WINDOWS = np.array(search_windows(), np.float32)
_NEAR, _NEAREST, _ANYWHERE = 3, 16, 8
"""An image gives its best window, a few of the next best, and some from anywhere."""
_LEAST_OVERLAP = 0.3
"""A window that overlaps the object less is background."""
_REGULARISER = 3
_IMAGES_A_STEP = 128


def fit_rankers(
    examples: LabelledSet,
    counts: Sequence[NDArray[np.uint16]],
    regions: Floats,
    groups: Sequence[Rows],
    left_out: Sequence[Sequence[int]],
    objectness: float,
) -> list[Archive]:
    """A ranker for each entry of `left_out`, which lists the groups of images that it must not learn from.

    `objectness` is how much a window on an object of any class counts for every class. It lets the classes
    share what objects look like, which few images of one class cannot teach.
    """
    sums = list(
        examples.each(
            lambda g: _normal_equations(examples, counts, regions, groups[g], objectness),
            "ranking",
            range(len(groups)),
        )
    )

    def solve(number: int) -> Archive:
        total = sum(
            (part for g, part in enumerate(sums) if g not in left_out[number]), np.zeros_like(sums[0])
        )
        length = len(total)
        weights = solve_ridge(total[:, :length].T, total[:, length:], _REGULARISER)
        return linear_map(weights[:-1].T, weights[-1], [length - 1])

    with one_library_thread():
        return list(examples.each(solve, "ranking", range(len(left_out))))


def _normal_equations(
    examples: LabelledSet,
    counts: Sequence[NDArray[np.uint16]],
    regions: Floats,
    group: Rows,
    objectness: float,
) -> NDArray[np.float32]:
    """[XᵀX, XᵀY] over the windows drawn from a group of images; X ends in a column of ones."""
    total = np.float32(0)
    for start in range(0, len(group), _IMAGES_A_STEP):
        drawn = [
            _draw(examples, counts[i], regions[i], i, objectness)
            for i in group[start : start + _IMAGES_A_STEP]
        ]
        features, targets = (np.concatenate(column) for column in zip(*drawn, strict=True))
        with one_library_thread():
            total = total + np.hstack([features.T @ features, features.T @ targets])
    return np.asarray(total)


def _draw(
    examples: LabelledSet, integral: NDArray[np.uint16], region: Floats, image: int, objectness: float
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    rng = np.random.default_rng([examples.seed, image])
    overlaps = box_iou(region, _WINDOWS)[0]
    nearest = np.argsort(-overlaps, kind="stable")[:_NEAREST]
    chosen = [
        nearest[0],
        *rng.choice(nearest[1:], _NEAR, replace=False),
        *rng.choice(len(_WINDOWS), _ANYWHERE),
    ]
    values, scales, _ = count_pyramids(integral, chosen)
    features = np.pad((values.astype(np.float32) - SMALL_ZERO) * scales, ((0, 0), (0, 1)), constant_values=1)
    merits = np.maximum(overlaps[chosen] - _LEAST_OVERLAP, 0) / (1 - _LEAST_OVERLAP)
    shares = objectness + (np.arange(examples.n_classes) == examples.labels[image])
    return features, np.outer(merits, shares).astype(np.float32)
