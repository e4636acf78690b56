"""Scales held-out scores so that their softmax is as confident as it is right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def fit_sharpness(scores: NDArray[np.floating[Any]], labels: NDArray[np.integer]) -> float:
    """The likeliest factor inside a softmax."""
    return _fit(scores, labels)[0]


def held_out_loss(scores: NDArray[np.floating[Any]], labels: NDArray[np.integer]) -> float:
    """The mean cross-entropy at that factor: a steadier way to compare scores than their accuracy."""
    return _fit(scores, labels)[1]


def _fit(scores: NDArray[np.floating[Any]], labels: NDArray[np.integer]) -> tuple[float, float]:
    count, classes = scores.shape
    # Targets are softened, after Platt, so that the factor stays finite where every answer is right.
    targets = (count * (labels[:, None] == np.arange(classes)) + 1 / classes) / (count + 1)

    def loss(log_sharpness: float) -> float:
        return -float((targets * log_softmax(np.exp(log_sharpness) * scores, axis=1)).sum() / count)

    found = minimize_scalar(loss, bounds=(-4, 4), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(found.x)), float(found.fun)
