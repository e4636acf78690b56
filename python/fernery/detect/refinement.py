"""Box refinement: ridge regression from a window's cells to the true box."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery.detect.draft import Windows
from fernery.detect.shapes import Boxes
from fernery.features.rounding import round_to_bytes
from fernery.training.ridge import solve_ridge
from fernery.training.views import MIRRORED, viewed_offsets

_RIDGE = 0.3  # times the mean variance of a feature, for each window


@dataclass(frozen=True)
class Framings:
    """Windows that frame their objects loosely."""

    windows: Windows
    changes: NDArray[np.float64]  # from each one's frame to its true box
    views: NDArray[np.intp]


def box_changes(frames: Boxes, boxes: Boxes, degrees: ArrayLike) -> NDArray[np.float64]:
    """From each frame to its box: the shift in sides, the log of their growth, and the turn in radians."""
    sides = frames[:, 2:] - frames[:, :2]
    shifts = (boxes[:, :2] + boxes[:, 2:] - frames[:, :2] - frames[:, 2:]) / 2
    turns = np.broadcast_to(np.radians(degrees), len(frames))
    return np.column_stack([shifts / sides, np.log((boxes[:, 2:] - boxes[:, :2]) / sides), turns])


def fit_refiner(job: tuple[Framings, int, bool]) -> dict[str, Any]:
    """A shape's refiner arrays, from its framings, the number of their objects, and whether it turns."""
    framings, objects, turns = job
    fits = [_fit(framings.windows, framings.changes[:, : 5 if turns else 4], objects)]
    if turns:
        # A mirror image has no first side: an arrow's would be its tail.
        plain = framings.views < MIRRORED
        plain |= not plain.any()
        headings = np.array([viewed_offsets(np.array([1, 0]), view) for view in framings.views[plain]])
        fits.append(_fit(framings.windows[plain], headings, objects))
    weights, gains, offsets = map(np.concatenate, zip(*fits, strict=True))
    return {"refiner": weights, "refiner_gains": np.float32(gains), "refiner_offsets": np.float32(offsets)}


def _fit(windows: Windows, wanted: NDArray[Any], objects: int) -> tuple[NDArray[Any], ...]:
    """(weights, gains, offsets). To keep the solve small, a large window's features are sums of 2×2 cells."""
    count, rows, planes, columns = windows.shape
    step = 2 if rows * planes * columns > 1500 else 1
    kept = windows[:, : rows // step * step, :, : columns // step * step]
    sums = sum(kept[:, y::step, :, x::step].astype(np.uint16) for y in range(step) for x in range(step))
    features = np.reshape(sums, (count, -1)).astype(np.float32)
    mean, usual = features.mean(axis=0), wanted.mean(axis=0)
    features -= mean
    targets = (wanted - usual).astype(np.float32)
    # Copies of one object share its labelling error, so fewer objects call for a stronger penalty.
    penalty = _RIDGE * count * (features.var(axis=0).mean() + 1) * max(1, (1000 / objects) ** 0.5)
    few = count < features.shape[1]
    gram = features @ features.T if few else features.T @ features
    solution = solve_ridge(gram, targets if few else features.T @ targets, penalty)
    weights = (features.T @ solution if few else solution).T

    rounded, gains = round_to_bytes(weights)
    spread = np.zeros((len(usual), rows, planes, columns), np.int8)
    spread[:, : kept.shape[1], :, : kept.shape[3]] = (
        rounded.reshape(len(usual), rows // step, planes, -1).repeat(step, axis=1).repeat(step, axis=3)
    )
    offsets = usual - gains * (rounded.astype(np.float32) @ mean)
    return spread, gains, offsets
