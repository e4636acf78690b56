"""k-means on bytes, by the core's exact search, so that a seed gives the same words on every processor."""

import numpy as np
from numpy.typing import NDArray

from fernery._core.describe import nearest_words

_DRAWN_A_WORD = 20


def k_means(
    points: NDArray[np.uint8], words: int, rng: np.random.Generator, rounds: int = 12
) -> tuple[NDArray[np.float32], NDArray[np.uint16]]:
    """(the words' means, each point's word), starting from distinct points, repeated if they are too few.

    The points' values run from 0 to 127, and their length is a multiple of 4.
    """
    distinct = np.unique(points[rng.permutation(len(points))[: _DRAWN_A_WORD * words]], axis=0)
    means = np.resize(rng.permutation(distinct), (words, points.shape[1])).astype(np.float32)
    values = points.astype(np.float32)
    for _ in range(rounds):
        nearest = nearest_words(np.rint(means).astype(np.uint8), points)
        sums, counts = word_sums(values, nearest, words)
        np.divide(sums, counts, out=means, where=counts > 0)
    return means, nearest


def word_sums(
    values: NDArray[np.float32], nearest: NDArray[np.uint16], words: int
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """(the sum of each word's rows of `values`, a column of how many it has)."""
    from scipy.sparse import csc_array

    count = len(values)
    members = csc_array((np.ones(count, np.float32), nearest, np.arange(count + 1)), shape=(words, count))
    return members @ values, np.bincount(nearest, minlength=words)[:, None].astype(np.float32)
