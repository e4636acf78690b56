"""Box refinement: ridge regression from a window's cells to the true box."""

from typing import Any

import numpy as np

from fernery.detect.positives import Positives
from fernery.features.rounding import round_to_bytes
from fernery.training.ridge import solve_ridge

_RIDGE = 0.3  # times the mean variance of a feature, for each window


def fit_refiner(positives: Positives) -> dict[str, Any]:
    """A shape's refiner arrays. To keep the solve small, a large window's features are sums of 2×2 cells."""
    windows, changes, objects = positives.loose, positives.changes, positives.objects
    count, rows, planes, columns = windows.shape
    step = 2 if rows * planes * columns > 1500 else 1
    kept = windows[:, : rows // step * step, :, : columns // step * step]
    sums = sum(kept[:, y::step, :, x::step].astype(np.uint16) for y in range(step) for x in range(step))
    features = np.reshape(sums, (count, -1)).astype(np.float32)
    mean, usual = features.mean(axis=0), changes.mean(axis=0)
    features -= mean
    targets = (changes - usual).astype(np.float32)
    # Copies of one object share its labelling error, so fewer objects call for a stronger penalty.
    penalty = _RIDGE * count * (features.var(axis=0).mean() + 1) * max(1, (1000 / objects) ** 0.5)
    few = count < features.shape[1]
    gram = features @ features.T if few else features.T @ features
    solution = solve_ridge(gram, targets if few else features.T @ targets, penalty)
    weights = (features.T @ solution if few else solution).T

    rounded, gains = round_to_bytes(weights)
    spread = np.zeros((4, rows, planes, columns), np.int8)
    spread[:, : kept.shape[1], :, : kept.shape[3]] = (
        rounded.reshape(4, rows // step, planes, -1).repeat(step, axis=1).repeat(step, axis=3)
    )
    offsets = usual - gains * (rounded.astype(np.float32) @ mean)
    return {"refiner": spread, "refiner_gains": np.float32(gains), "refiner_offsets": np.float32(offsets)}
