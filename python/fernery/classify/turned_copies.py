"""Mirrored and quarter-turned copies, as augmenting a set on disk leaves them.

An upright description takes such a copy for another image, yet learns enough from it to vouch for the
original. Thumbnails are compared instead, in the view that brings each pair closest.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fernery.classify.specimens import Examples, joined, shares_of_usual
from fernery.io.images import ImageLike
from fernery.training.copies import COPY_SHARE, distances_in_views, thumbnails_of
from fernery.training.folds import Rows


def with_turned_copies(examples: Examples, images: Sequence[ImageLike], only: Rows | None = None) -> Examples:
    """Joins such copies to their originals. `only` has the examples' places, if they are not all `images`."""
    if (examples.groups >= 0).all():
        return examples
    thumbnails = thumbnails_of(images, examples.n_jobs, only)
    return joined(examples, lambda rows: _originals(thumbnails[rows]))


def _originals(thumbnails: NDArray[np.float32]) -> Rows:
    """A copy is far nearer than is usual, and far nearer than it is unturned."""
    each = distances_in_views(thumbnails, thumbnails)
    unturned = nearest = next(each)
    for distances in each:
        nearest = np.minimum(nearest, distances)
    copies = (shares_of_usual(nearest, 1) < COPY_SHARE) & (nearest < COPY_SHARE * unturned)
    return np.asarray((copies | np.eye(len(copies), dtype=bool)).argmax(axis=1))
