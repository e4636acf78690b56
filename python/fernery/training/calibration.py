"""Scales held-out scores so that their softmax is as confident as it is right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def fit_sharpness(
    scores: NDArray[np.floating[Any]], labels: NDArray[np.integer], specimens: int | None = None
) -> float:
    """The likeliest factor inside a softmax. `specimens` is how many rows are independent, if not all are."""
    return _fit(scores, labels, specimens or len(labels))[0]


def held_out_loss(scores: NDArray[np.floating[Any]], labels: NDArray[np.integer]) -> float:
    """The mean cross-entropy at that factor: a steadier way to compare scores than their accuracy."""
    return _fit(scores, labels, len(labels))[1]


def _fit(
    scores: NDArray[np.floating[Any]], labels: NDArray[np.integer], specimens: int
) -> tuple[float, float]:
    count, classes = scores.shape
    # Targets are softened, after Platt, so that the factor stays finite where every answer is right.
    targets = (specimens * (labels[:, None] == np.arange(classes)) + 1 / classes) / (specimens + 1)

    def loss(log_sharpness: float) -> float:
        sharpness = float(np.exp(log_sharpness))
        # The last term keeps it low where the scores say nothing, and any factor would fit them.
        return -float((targets * log_softmax(sharpness * scores, axis=1)).sum() / count) + 1e-4 * sharpness

    found = minimize_scalar(loss, bounds=(-4, 4), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(found.x)), float(found.fun)
