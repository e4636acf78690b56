"""Which images show one specimen: those that the user groups, and copies and repeated shots among the rest.

One shot of a specimen would vouch for another that is held out. No fixed likeness finds them, as classes
differ in how alike their images are. So a squared distance is taken as a share of what is usual for its two
images within their class, and the class is clustered by single linkage on those shares. A specimen is a
cluster that is both tight and well apart from the rest.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from fernery.classify.labelled_set import Labelling
from fernery.labels import specimens_of
from fernery.training.descriptions import Descriptions
from fernery.training.folds import Rows
from fernery.training.quantising import Floats
from fernery.training.ridge import gram

Examples = TypeVar("Examples", bound=Labelling)

_USUAL_QUANTILE = 0.75
"""Of an image's distances. It stays among other specimens even where a class has only two."""
_LOOSEST, _GAP = 0.75, 0.8
"""A specimen's longest link is at most the first share, and at most the second of its link to the rest."""
_REPEATED_SHARE, _TIGHT = 0.6, 0.45
"""Unless the first share of a class is in clusters, loose ones are chance: links must be under the second."""
_APART, _COPY_GAP = 0.6, 0.3
"""Specimens that are linked by more than the first stay apart. A cluster that is nearer the rest than that
may lie in a continuum of poses, and needs the second gap."""
_EXCERPT, _RUN = 8192, 32
"""Values of each part that are enough to tell how alike two images are, and how many lie together."""


def with_copies(examples: Examples, kernel_among: Callable[[Rows], Floats]) -> Examples:
    """Joins the specimens that are alike. `kernel_among` gives the Gram matrix of some rows.

    Two groups that the user gave are never joined.
    """
    return joined(examples, lambda rows: _clusters(kernel_among(rows)))


def joined(examples: Examples, clusters_among: Callable[[Rows], Rows]) -> Examples:
    """`clusters_among` gives, for each of some rows of one class, the place of the first in its cluster."""
    partners = np.arange(len(examples.labels))
    for label in np.unique(examples.labels[examples.groups < 0]):
        rows = np.flatnonzero(examples.labels == label)
        rows = rows[np.argsort(examples.groups[rows] < 0, kind="stable")]  # a grouped image leads a cluster
        if len(rows) > 2:
            partners[rows] = np.where(examples.groups[rows] < 0, rows[clusters_among(rows)], rows)
    return linked(examples, partners)


def linked(examples: Examples, partners: Rows) -> Examples:
    """Joins each image's specimen with that of the image in the row that `partners` gives for it."""
    count = len(partners)
    links = np.tile(np.arange(count), 2), np.concatenate([specimens_of(examples.specimens), partners])
    graph = coo_array((np.ones(2 * count), links), shape=(count, count))
    return replace(examples, specimens=connected_components(graph, directed=False)[1])


def _clusters(kernel: Floats) -> Rows:
    """For each of one class's images, the first of its specimen."""
    squares = kernel.diagonal()
    shares = shares_of_usual((squares[:, None] + squares - 2 * kernel).clip(0), float(squares.mean()))
    merges = linkage(squareform(shares, checks=False))

    firsts = _cut(merges, _LOOSEST)
    is_repeated = np.mean(np.bincount(firsts)[firsts] > 1) >= _REPEATED_SHARE
    return firsts if is_repeated else _cut(merges, _TIGHT)


def shares_of_usual(distances: Floats, mean_square: float) -> Floats:
    """Each squared distance over what is usual for its two images."""
    place = 1 + int(np.ceil(_USUAL_QUANTILE * (len(distances) - 2)))
    # Where most of a class is one image over again, all its shares are near 1: it is simply that uniform.
    least = 1e-4 * mean_square + 1e-20
    usual = np.sqrt(np.partition(distances, place, axis=1)[:, place] + least)
    return np.asarray((distances + least) / np.outer(usual, usual))


def _cut(merges: Floats, loosest: float) -> Rows:
    count = len(merges) + 1
    firsts, members = np.arange(count), {row: [row] for row in range(count)}
    for node, (left, right, outer, _) in enumerate(merges, count):
        for child in int(left), int(right):
            inner = merges[child - count, 2] if child >= count else np.inf
            if inner <= min(loosest, outer * (_GAP if outer >= _APART else _COPY_GAP)):
                own = members[child]
                if inner <= _APART or (firsts[own] == own).all():
                    firsts[own] = min(own)
        members[node] = members.pop(int(left)) + members.pop(int(right))
    return firsts


def excerpt(rows: Descriptions) -> Descriptions:
    """Runs of values from all over each part, scaled to keep the rows' products on average."""
    parts, rng = np.array(rows.parts), np.random.default_rng(0)
    lengths = np.minimum(parts, _EXCERPT)

    def columns(part: int) -> Rows:
        if part <= _EXCERPT:
            return np.arange(part)
        runs = np.sort(rng.permutation(part // _RUN)[: _EXCERPT // _RUN])
        return (runs[:, None] * _RUN + np.arange(_RUN)).ravel()

    chosen = np.concatenate(
        [end - part + columns(part) for part, end in zip(parts, parts.cumsum(), strict=True)]
    )
    scales = (rows.scales * np.sqrt(parts / lengths)).astype(np.float32)
    return Descriptions(rows.bytes.take(chosen, axis=1), scales, lengths.tolist())


def with_described_copies(examples: Examples, excerpts: Descriptions, weights: Floats) -> Examples:
    """`with_copies`, from the `excerpt` of the examples' descriptions."""

    def kernel_among(rows: Rows) -> Floats:
        own = excerpts.take(rows)
        return gram(own, own, weights, examples.n_jobs)

    return with_copies(examples, kernel_among)
