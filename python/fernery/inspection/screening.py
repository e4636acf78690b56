"""Dealing the good images into folds, and finding those among them that are not good."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np
from numpy.typing import NDArray

from fernery._core import inspect as _native
from fernery.inspection.held_out import Description, HeldOut, hold_out
from fernery.inspection.settings import LEAST_IMAGES
from fernery.inspection.thresholds import suspect_limit

Rows = NDArray[np.intp]

_DOUBTED = 0.1  # the share of the images that screening can find defective


def deal(described: Sequence[Description], levels: int) -> tuple[Rows, Rows]:
    """(the images in the order in which folds take them, each image's place in that order).

    Each is followed by the nearest of the rest, so that the few images of a variant fall in different folds.
    Copies of an image share one place, as they would vouch for one another.
    """
    seen: dict[bytes, int] = {}
    originals = [seen.setdefault(sha256(parts[0].data).digest(), i) for i, (_, parts) in enumerate(described)]
    if len(seen) < LEAST_IMAGES:
        originals = list(range(len(described)))
    apart, (*rest, last) = _squared_distances(described, levels), sorted(set(originals))
    order = [last]
    while rest:
        order.append(rest.pop(int(apart[order[-1], rest].argmin())))
    return np.array(order), np.array([order.index(original) for original in originals])


def screen(
    describer: _native.Describer, described: Sequence[Description], n_jobs: int | None
) -> tuple[HeldOut, NDArray[np.bool_]]:
    """(what the images that look good teach, which those are).

    Defective images hide one another. So the few that score worst, or that have fewest like them, are all set
    aside before any is judged.
    """
    trusted = np.ones(len(described), bool)
    held, count = hold_out(describer, described, trusted, n_jobs), int(np.ceil(_DOUBTED * len(described)))
    isolation = np.sqrt(np.sort(_squared_distances(described, describer.levels()))[:, count])
    doubts = np.max([each / (np.median(each) + 1e-3) for each in (held.scores(), isolation)], axis=0)
    doubted = np.argsort(-doubts, kind="stable")[:count]
    trusted[doubted] = False
    scores = hold_out(describer, described, trusted, n_jobs).scores()
    trusted[doubted] = scores[doubted] <= suspect_limit(scores)
    return (held if trusted.all() else hold_out(describer, described, trusted, n_jobs)), trusted


def _squared_distances(described: Sequence[Description], levels: int) -> NDArray[np.float64]:
    """Between whole images, by their last level's blocks. They are exact, at any thread count."""
    values = np.array([parts[levels - 1].ravel() for _, parts in described], float)
    products = values @ values.T
    distances: NDArray[np.float64] = products.diagonal() + products.diagonal()[:, None] - 2 * products
    return distances
