"""The candidates in the held-out relief of the training images, and how well each fits a true object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fernery._core import objects as native
from fernery.datasets.object_maps import Numbers
from fernery.evaluation.objects import shared_areas
from fernery.io.volumes import Spacing

LEAST_RISE = 2  # of 255; a lower hill is rounding
_BLOCK = 128  # pixels; the candidates of one are held out together


class Candidates(NamedTuple):
    parents: NDArray[np.int32]
    traits: NDArray[np.float32]
    ious: NDArray[np.float64]  # with the true object that each fits best
    blocks: NDArray[np.int64]
    best_ious: NDArray[np.float64]  # of each true object

    @property
    def areas(self) -> NDArray[np.float32]:
        return self.traits[:, 0]


def find_candidates(
    relief: NDArray[np.uint8], truth: Numbers, spacing: Spacing, largest: int, crop: int = 0
) -> Candidates:
    """`relief` is Z×Y×X×3. The number of its `crop` sets its blocks apart from others'."""
    hills, parents, traits, centres = native.candidates(relief, spacing, LEAST_RISE, largest)
    hill, number, shared = shared_areas(hills, truth)
    true_areas, both = np.bincount(number, shared), (hill > 0) & (number > 0)
    # Each overlap of a hill is one of every candidate that holds the hill.
    rows = [np.stack([hill[both] - 1, number[both], shared[both]])]
    while rows[-1].size:
        held = rows[-1][:, parents[rows[-1][0]] >= 0]
        rows.append(np.vstack([parents[held[0]], held[1:]]))
    candidate, number, shared = np.concatenate(rows, axis=1)
    table = (
        sparse.coo_array((shared, (candidate, number)), (len(parents) + 1, len(true_areas))).tocsr().tocoo()
    )
    overlaps = table.data / (traits[table.row, 0] + true_areas[table.col] - table.data)
    ious, best_ious = np.zeros(len(parents)), np.zeros(len(true_areas))
    np.maximum.at(ious, table.row, overlaps)
    np.maximum.at(best_ious, table.col, overlaps)
    blocks = np.ravel_multi_index(tuple(centres.T // _BLOCK), np.array(truth.shape) // _BLOCK + 1)
    return Candidates(parents, traits, ious, blocks + (crop << 32), best_ious[1:][true_areas[1:] > 0])


def joined(parts: Sequence[Candidates]) -> Candidates:
    """Those of several images as one, with their parents renumbered."""
    firsts = np.cumsum([0, *(len(part.parents) for part in parts)])
    moved = [
        part._replace(parents=np.where(part.parents < 0, -1, part.parents + first))
        for part, first in zip(parts, firsts, strict=False)
    ]
    return Candidates(*map(np.concatenate, zip(*moved, strict=True)))
