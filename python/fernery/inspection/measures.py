"""Learning what good parts look like, for each part of a description.

Each learner takes that part of every image and some groups of the images. It yields the core's measure as
learned without each group in turn, and last as learned from them all.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import spotrf, strtri
from scipy.ndimage import gaussian_filter

from fernery._core import Archive
from fernery._core import inspect as _native
from fernery._core.describe import SMALL_ZERO
from fernery.features.rounding import round_to_bytes

Part = Sequence[NDArray[np.uint8]]
Groups = Sequence[NDArray[np.intp]]
Floats = NDArray[np.float32]

_LEAST_TILE, _MOST_TILES = 4, 400
_NEIGHBOURLY = 0.15  # the weight, in a tile's Gaussian, of the blocks of a tile beside it
_RIDGE = 0.03  # added to every variance, as a share of their mean
_LENGTH = _native.BLOCK_LENGTH


def tile_gaussians(blocks: Part, groups: Groups) -> Iterator[Archive]:
    rows, columns = blocks[0].shape[:2]
    side = max(_LEAST_TILE, int(np.ceil(np.sqrt(rows * columns / _MOST_TILES))))
    each = [_with_neighbours(_moments([blocks[i] for i in group], side)) for group in groups]
    for moments in _all_but_each(each):
        archive = _whitening(moments)
        archive["tile"] = np.int32(side)
        yield archive


def nearest_examples(blocks: Part, groups: Groups) -> Iterator[Archive]:
    for left_out in range(len(groups) + 1):
        kept = [blocks[i] for at, group in enumerate(groups) if at != left_out for i in group]
        archive = Archive()
        archive["examples"], archive["neighbours"] = np.array(kept), np.int32(max(2, len(kept) // 10))
        yield archive


def usual_ranges(planes: Part, groups: Groups, slack: float = 1) -> Iterator[Archive]:
    shape = (len(groups) + 1, *planes[0].shape)
    usuals, deviations = np.empty(shape, np.uint8), np.empty(shape, np.float32)
    for plane in range(shape[1]):
        own = [np.array([planes[i][plane] for i in group]) - np.float32(128) for group in groups]
        sums = _all_but_each([np.array([each.sum(axis=0), (each * each).sum(axis=0)]) for each in own])
        for at, count in enumerate(_all_but_each([len(group) for group in groups])):
            means, squares = next(sums) / count
            usual, deviations[at, plane] = usual_and_deviation(means, squares, slack)
            usuals[at, plane] = np.rint(usual + 128).clip(0, 255)
    for usual, deviation in zip(usuals, deviations, strict=True):
        archive = Archive()
        archive["usual"] = usual
        archive["spreads"] = np.rint(deviation + deviation.mean()).clip(0, 255).astype(np.uint8)
        yield archive


def usual_and_deviation(means: Floats, squares: Floats, slack: float = 1) -> tuple[Floats, Floats]:
    """From cells' means and mean squares: the mean, blurred by `slack`, and a smooth deviation from it."""
    usual = gaussian_filter(means, slack)
    variances = (squares - 2 * usual * means + usual**2).clip(0)
    return usual, np.sqrt(gaussian_filter(variances, 1.5))


def _all_but_each(sums: Sequence[Any]) -> Iterator[Any]:
    total = sum(sums[1:], start=sums[0])
    yield from (total - own for own in sums)
    yield total


def _moments(blocks: Part, side: int) -> Floats:
    """Each tile's Σ x xᵀ, where x is a block with a 1 after it: so the sums and the count come too."""
    rows, columns = blocks[0].shape[:2]
    down, across = -(-rows // side), -(-columns // side)
    moments = np.empty((down, across, _LENGTH + 1, _LENGTH + 1), np.float32)
    for band in range(down):
        cells = np.array([each[band * side : (band + 1) * side] for each in blocks]).reshape(
            -1, columns, _LENGTH
        )
        values = np.zeros((across * side, len(cells), _LENGTH + 1), np.float32)
        np.subtract(cells.swapaxes(0, 1), np.float32(SMALL_ZERO), out=values[:columns, :, :-1])
        values[:columns, :, -1] = 1
        tiles = values.reshape(across, -1, _LENGTH + 1)
        moments[band] = tiles.swapaxes(1, 2) @ tiles
    return moments


def _with_neighbours(moments: Floats) -> Floats:
    for view in (moments, moments.swapaxes(0, 1)):
        shares = _NEIGHBOURLY * view
        view[1:] += shares[:-1]
        view[:-1] += shares[1:]
    return moments


def _whitening(moments: Floats) -> Archive:
    """Distances keep the blocks' own units: a tile's Gaussian sets its shape, and not its size."""
    counts = moments[..., -1:, -1:]
    means = moments[..., :-1, -1:] / counts
    covariances = moments[..., :-1, :-1] / counts
    covariances -= means * means.swapaxes(-1, -2)
    variances = np.einsum("...ii->...i", covariances)
    variances += 0.1  # that of rounding to bytes
    sizes = variances.mean(axis=-1, keepdims=True)
    variances += _RIDGE * sizes
    for matrix in covariances.reshape(-1, _LENGTH, _LENGTH):
        matrix[:] = strtri(spotrf(matrix.T, lower=True, overwrite_a=True)[0], lower=True, overwrite_c=True)[0]
    whole, steps = round_to_bytes(covariances)
    scales = steps * np.sqrt(sizes)
    archive = Archive()
    archive["whitening"], archive["scales"] = whole, scales
    archive["offsets"] = -scales * (whole.astype(np.float32) @ means)[..., 0]
    return archive
