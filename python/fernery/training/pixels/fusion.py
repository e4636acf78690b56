"""Weighing several kinds of evidence for each class against one another, on held-out pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_ROUNDS = 8
_PULL = 2e-3  # towards the first kind alone, so that a few easy pixels cannot send the weights far


class Fusion(NamedTuple):
    """probabilities = softmax(evidence @ weights + biases), and their weighted mean log loss."""

    weights: NDArray[np.float64]
    biases: NDArray[np.float64]
    loss: float


def fit_fusion(
    evidence: NDArray[np.float32],
    classes: NDArray[np.int32],
    importance: NDArray[np.float32],
    start: Fusion | None = None,
) -> Fusion:
    """Multinomial regression by Newton's method, on kinds × classes × pixels of evidence.

    No weight is negative: held-out pixels that contradict some evidence show that it is worthless, not that
    its opposite is true. A class that no pixel has takes no part, and gets no bias.
    """
    kinds, present = len(evidence), np.bincount(classes, minlength=evidence.shape[1]) > 0
    evidence, truth = evidence[:, present], np.flatnonzero(present)[:, None] == classes
    shares = importance / importance.sum()
    origin = np.eye(1, kinds + len(truth))[0]
    pull = _PULL * np.concatenate([np.ones(kinds), np.full(len(truth), 2 / len(truth))])
    least = np.repeat([0, -np.inf], [kinds, len(truth)])

    def judge(values: NDArray[np.float64]) -> tuple[float, float, NDArray[np.float32]]:
        single = values.astype(np.float32)
        scores = np.tensordot(single[:kinds], evidence, 1) + single[kinds:, None]
        scores -= scores.max(axis=0)
        odds = np.exp(scores.clip(-40))
        totals = odds.sum(axis=0)
        loss = float(shares @ (np.log(totals) - (scores * truth).sum(axis=0)))
        return loss + float(pull @ (values - origin) ** 2) / 2, loss, odds / totals

    values = origin if start is None else np.concatenate([start.weights, start.biases[present]])
    cost, loss, probabilities = judge(values)
    for _ in range(_ROUNDS):
        gradient, hessian = _derivatives(evidence, truth, shares, probabilities)
        gradient += pull * (values - origin)
        # A weight that is at 0 and pushed below it sits this round out.
        free = (values > least) | (gradient < 0)
        step = np.zeros_like(values)
        step[free] = np.linalg.solve((hessian + np.diag(pull))[np.ix_(free, free)], gradient[free])
        if step @ gradient < 1e-4 * cost:
            break
        for length in 0.5 ** np.arange(8):
            moved = np.maximum(values - length * step, least)
            if (tried := judge(moved))[0] < cost:
                values, (cost, loss, probabilities) = moved, tried
                break
    biases = np.zeros(len(present))
    biases[present] = values[kinds:]
    return Fusion(values[:kinds], biases, loss)


def _derivatives(
    evidence: NDArray[np.float32],
    truth: NDArray[np.bool_],
    shares: NDArray[np.float32],
    probabilities: NDArray[np.float32],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The loss's gradient and Hessian, by the weights and then the biases."""
    errors, masses = (probabilities - truth) * shares, probabilities * shares
    centred = evidence - (evidence * probabilities).sum(axis=1, keepdims=True)
    weighted = centred * masses
    flat = centred.reshape(len(evidence), -1)
    mixed = weighted.sum(axis=2)
    by_biases = np.diag(masses.sum(axis=1)) - masses @ probabilities.T
    hessian = np.block([[weighted.reshape(flat.shape) @ flat.T, mixed], [mixed.T, by_biases]])
    gradient = np.concatenate([flat @ errors.ravel(), errors.sum(axis=1)])
    return gradient.astype(np.float64), hessian.astype(np.float64)
