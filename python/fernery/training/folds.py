"""Dealing a labelled set into folds and samples in which every class has its share."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]


def balanced_folds(
    labels: NDArray[np.integer], most: int, seed: int = 0, specimens: NDArray[np.integer] | None = None
) -> list[Rows]:
    """Up to `most` folds, to which each class's rows are dealt in turn. A specimen's rows go together.

    Leaving out a single row makes its class the rarest, so its own score falls; a learner on top would read
    the label from that fall. Leaving out a row of every class at once does not.
    """
    numbers = np.arange(len(labels)) if specimens is None else specimens
    _, firsts, owners = np.unique(numbers, return_index=True, return_inverse=True)
    dealt = labels[firsts]
    order = np.lexsort((np.random.default_rng(seed).random(len(dealt)), dealt))
    turns = (np.argsort(order) - np.searchsorted(dealt[order], dealt)) % most
    return [np.flatnonzero(turns[owners] == turn) for turn in range(turns.max() + 1)]


def balanced_sample(
    labels: NDArray[np.integer], most_rows: int, most_classes: int, seed: int
) -> tuple[Rows, Rows]:
    """(some rows of some classes, equally many where there are enough; their labels, renumbered from 0)."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.unique(labels))[:most_classes]
    members = [
        rng.permutation(np.flatnonzero(labels == label))[: most_rows // len(classes)] for label in classes
    ]
    rows = np.sort(np.concatenate(members))
    return rows, np.unique(labels[rows], return_inverse=True)[1]
