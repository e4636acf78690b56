"""Linear maps as the core stores them, with their weights in bytes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery.features.rounding import round_to_bytes

Floats = NDArray[np.floating[Any]]


def linear_map(weights: Floats, biases: Floats, parts: Sequence[int]) -> Archive:
    """The core's LinearMap: the weights as bytes, with a scale for each output and part."""
    whole, scales = np.empty(weights.shape, np.int8), np.empty((len(weights), len(parts)), np.float32)
    ends = np.cumsum(parts)
    for output, row in enumerate(weights):
        for part, (start, end) in enumerate(zip(ends - parts, ends, strict=True)):
            whole[output, start:end], scales[output, part] = round_to_bytes(row[start:end], least=127e-20)
    archive = Archive()
    archive["weights"], archive["scales"], archive["biases"] = whole, scales, biases.astype(np.float32)
    return archive


def stored_weights(archive: Archive, parts: Sequence[int]) -> Iterator[Floats]:
    """Each output's weights, from what `linear_map` stored."""
    for whole, scales in zip(archive["weights"], archive["scales"], strict=True):
        yield whole * np.repeat(scales, parts)
