"""Rounding learned weights to the signed bytes that the core multiplies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BYTE_TOP = 127


def round_to_bytes(
    weights: NDArray[np.floating[Any]], least: float = 1e-12
) -> tuple[NDArray[np.int8], NDArray[np.floating[Any]]]:
    """(whole, steps), such that each row of the weights is about its row of `whole` times its step.

    A row's largest weight becomes ±127, unless it is smaller than `least`.
    """
    steps = np.abs(weights).max(axis=-1, initial=least) / BYTE_TOP
    return np.rint(weights / steps[..., None]).astype(np.int8), steps
