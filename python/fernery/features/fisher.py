"""Fisher vectors: learning the projection and the words that the core encodes with."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, describe
from fernery.arguments import whole
from fernery.features.k_means import k_means, word_sums
from fernery.features.rounding import BYTE_TOP, round_to_bytes
from fernery.parallel import one_library_thread

__all__ = ["FisherEncoder"]

_DIMENSION_MULTIPLE, _LENGTH_MULTIPLE = 16, 4
_MOST_SAMPLES = 60_000
# Projected values must fit a byte: the widest axis gets at most the first deviation, and the mean axis the
# second.
_WIDEST_DEVIATION, _MEAN_DEVIATION = 24, 16


def learn_encoder(sample: NDArray[np.uint8], words: int, dimensions: int, seed: int) -> Archive:
    """The core's FisherEncoder for descriptors like these, whose values run from 0 to 127."""
    archive = _learn_projection(sample, dimensions)
    points = describe.Projection(archive).apply(sample)
    archive["means"], archive["deviations"] = _learn_words(points, words, np.random.default_rng(seed))
    return archive


def _learn_projection(sample: NDArray[np.uint8], dimensions: int) -> Archive:
    """Principal axes, half whitened: more lifts noise, and less lets a few axes choose the words."""
    mean = sample.mean(axis=0)
    centred = sample - mean.astype(np.float32)
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(sample))
    kept = min(dimensions, len(variances))
    variances = np.pad(variances[::-1][:kept], (0, dimensions - kept)).clip(0) + 0.05
    axes = np.pad(axes.T[::-1][:kept], ((0, dimensions - kept), (0, 0)))
    axes[:, ~centred.any(axis=0)] = 0  # what training never varied, such as colour in a grey set, is ignored

    deviations = variances**0.25
    deviations *= min(_WIDEST_DEVIATION / deviations[0], _MEAN_DEVIATION / np.sqrt(np.mean(deviations**2)))
    whole_axes, steps = round_to_bytes(axes, least=1e-6)
    scales = steps * np.minimum(deviations / np.sqrt(variances), 4)
    archive = Archive()
    archive["axes"], archive["axis_scales"] = whole_axes, scales.astype(np.float32)
    archive["axis_offsets"] = (describe.SMALL_ZERO - scales * (whole_axes @ mean)).astype(np.float32)
    return archive


def _learn_words(
    points: NDArray[np.uint8], words: int, rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """(means, deviations)."""
    means, nearest = k_means(points, words, rng)
    squares, counts = word_sums((points - means[nearest]) ** 2, nearest, words)
    # A word of near-identical points, such as that of flat patches, would magnify the least difference.
    variances = squares / counts.clip(1) + 0.05 * squares.sum(axis=0) / len(points) + 0.1
    return means, np.sqrt(variances).astype(np.float32)


class FisherEncoder:
    """Turns an image's local descriptors, such as those of `dense_sift`, into one Fisher vector.

    It departs from Perronnin, Sánchez and Mensink (ECCV 2010) for speed and accuracy. Descriptors are rounded
    to 128 levels and projected to `dimensions` principal axes. Each goes to its nearest of `words` k-means
    centres alone. Values are raised to the power ¾, and each word's block is divided by its norm to that
    power.
    """

    def __init__(self, words: int = 128, dimensions: int = 64, *, random_state: int = 0) -> None:
        self.words, self.dimensions, self.random_state = words, dimensions, random_state

    def fit(self, descriptors: ArrayLike) -> Self:
        """Learns from an (n, length) sample of descriptors, of which it uses at most 60,000."""
        whole("words", self.words, 1, 4096)
        whole("dimensions", self.dimensions, 1, 256)
        sample = _as_rows(descriptors)
        if sample.size == 0:
            raise ValueError("descriptors is empty, so there is nothing to learn from")
        sample = sample[np.random.default_rng(self.random_state).permutation(len(sample))[:_MOST_SAMPLES]]
        self.length_ = sample.shape[1]
        self._low, self._span = float(sample.min()), float(np.ptp(sample)) or 1.0
        self._kept = min(self.dimensions, self.length_)
        padded = -(-self._kept // _DIMENSION_MULTIPLE) * _DIMENSION_MULTIPLE
        with one_library_thread():
            self._archive = learn_encoder(self._to_bytes(sample), self.words, padded, self.random_state)
        return self

    def encode(
        self, descriptors: ArrayLike, positions: ArrayLike | None = None, *, cells: int = 1
    ) -> NDArray[np.float32]:
        """A vector of norm 1, as (words, cells × cells, 2 orders, dimensions); zeros for no descriptors.

        With `cells` above 1 it needs `positions`: (n, 2) as x, y from 0 to 1 across the image. A descriptor
        is then shared bilinearly among the nearest cells of the grid.
        """
        if not hasattr(self, "_archive"):
            raise ValueError("this FisherEncoder is not fitted yet; call fit first")
        rows = _as_rows(descriptors)
        if rows.shape[1] != self.length_:
            raise ValueError(f"descriptors must have {self.length_} values each, not {rows.shape[1]}")
        whole("cells", cells, 1)
        if positions is None and cells != 1:
            raise ValueError("more than one cell needs the descriptors' positions")
        at = np.full((len(rows), 2), 0.5) if positions is None else np.asarray(positions, np.float32)
        if at.shape != (len(rows), 2) or not ((at >= 0) & (at <= 1)).all():
            raise ValueError(f"positions must be {len(rows)} rows of x, y, each from 0 to 1")
        values, _ = describe.FisherEncoder(self._archive).encode(
            self._to_bytes(rows), at[:, 0], at[:, 1], cells, 0
        )
        blocks = values.reshape(self.words * cells * cells * 2, -1)[:, : self._kept]
        vector = blocks.ravel().astype(np.float32) - describe.SMALL_ZERO
        return vector / np.float32(np.linalg.norm(vector) or 1)

    def _to_bytes(self, rows: NDArray[np.float32]) -> NDArray[np.uint8]:
        levels = np.rint((rows - self._low) * (BYTE_TOP / self._span)).clip(0, BYTE_TOP).astype(np.uint8)
        return np.pad(levels, ((0, 0), (0, -rows.shape[1] % _LENGTH_MULTIPLE)))


def _as_rows(descriptors: Any) -> NDArray[np.float32]:
    rows = np.asarray(descriptors, np.float32)
    if rows.ndim != 2:
        raise ValueError(f"descriptors must have the shape (n, length), not {rows.shape}")
    if not np.isfinite(rows).all():
        raise ValueError("descriptors has NaN or infinite values")
    return rows
