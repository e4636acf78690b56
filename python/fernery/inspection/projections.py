"""The projection that shortens each level's blocks."""

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import inspect as _native
from fernery._core.describe import SMALL_ZERO
from fernery.features.rounding import round_to_bytes

_CELLS = 9
_BRIGHTNESS, _COLOUR = 1.5, 4.0  # what a step of each weighs, against a step of an edge
_REACH = 56  # of the sample's farthest block, which leaves a little room in a small byte


def learn_projection(blocks: NDArray[np.uint8], channels: int) -> Archive:
    """The core's Projection, from a sample of whole blocks: principal axes, half whitened.

    The first axes are each channel's mean over the block, whatever its variance: good parts that never vary
    in colour have no principal axis along which a stain would show.
    """
    length = blocks.shape[1] // _CELLS
    own = slice(_native.EDGE_PLANES, _native.EDGE_PLANES + channels)
    in_cell, grey = np.eye(length), np.full((channels, channels), 1 / channels)
    in_cell[own, own] = _BRIGHTNESS / np.sqrt(channels) * grey + _COLOUR * (np.eye(channels) - grey)
    weights = np.kron(np.eye(_CELLS), in_cell)
    mean = blocks.mean(axis=0)
    centred = blocks - mean.astype(np.float32)
    covariance = weights @ (centred.T @ centred) @ weights / len(blocks)

    tones = np.linalg.eigh(grey)[1].T  # brightness, and the differences between channels
    fixed = np.tile(tones @ np.eye(length)[own], _CELLS) / np.sqrt(_CELLS)
    rest = np.eye(len(weights)) - fixed.T @ fixed
    principal = np.linalg.eigh(rest @ covariance @ rest)[1].T[::-1]
    axes = np.vstack([fixed, principal])[: _native.BLOCK_LENGTH]
    variances = ((axes @ covariance) * axes).sum(axis=1)
    axes = axes @ weights / np.maximum(variances, max(variances[-1], 1))[:, None] ** 0.25

    whole, steps = round_to_bytes(axes)
    farthest = np.abs(centred @ axes.T.astype(np.float32)).max(axis=1)
    scales = steps * _REACH / max(np.quantile(farthest, 0.995), 16)
    archive = Archive()
    archive["axes"], archive["axis_scales"] = whole, scales.astype(np.float32)
    archive["axis_offsets"] = (SMALL_ZERO - scales * (whole @ mean)).astype(np.float32)
    return archive
