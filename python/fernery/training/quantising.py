"""Rounding learned weights to the bytes that the core multiplies."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive

Floats = NDArray[np.floating[Any]]


def linear_map(weights: Floats, biases: Floats, parts: Sequence[int]) -> Archive:
    """The core's LinearMap: the weights as bytes, with a scale for each output and part."""
    whole, scales = np.empty(weights.shape, np.int8), np.empty((len(weights), len(parts)), np.float32)
    ends = np.cumsum(parts)
    for output, row in enumerate(weights):
        for part, (start, end) in enumerate(zip(ends - parts, ends, strict=True)):
            scales[output, part] = max(np.abs(row[start:end]).max() / 127, 1e-20)
            whole[output, start:end] = np.rint(row[start:end] / scales[output, part])
    archive = Archive()
    archive["weights"], archive["scales"], archive["biases"] = whole, scales, biases.astype(np.float32)
    return archive


def stored_weights(archive: Archive, parts: Sequence[int]) -> Iterator[Floats]:
    """Each output's weights, from what `linear_map` stored."""
    for whole, scales in zip(archive["weights"], archive["scales"], strict=True):
        yield whole * np.repeat(scales, parts)
