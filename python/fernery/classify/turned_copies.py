"""Mirrored and quarter-turned copies, as augmenting a set on disk leaves them.

An upright description takes such a copy for another image, yet learns enough from it to vouch for the
original. Thumbnails are compared instead, in the view that brings each pair closest.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fernery.classify.specimens import Examples, joined, shares_of_usual
from fernery.io.images import ImageLike, Pixels, map_images
from fernery.parallel import one_library_thread
from fernery.training.folds import Rows

_SIDE, _DECODED_PIXELS = 16, 96**2
_COPY = 0.03
"""A copy's distance is under this share both of the usual one and of the pair's own, unturned."""


def with_turned_copies(examples: Examples, images: Sequence[ImageLike], only: Rows | None = None) -> Examples:
    """Joins such copies to their originals. `only` has the examples' places, if they are not all `images`."""
    if (examples.groups >= 0).all():
        return examples
    made = map_images(
        _thumbnail, images, n_jobs=examples.n_jobs, stage="comparing", only=only, least_pixels=_DECODED_PIXELS
    )
    thumbnails = np.array(list(made))
    with one_library_thread():
        return joined(examples, lambda rows: _originals(thumbnails[rows]))


def _thumbnail(pixels: Pixels, _: tuple[int, ...]) -> NDArray[np.float32]:
    """Of the middle channel, with a mean of 0 and a length of 1 unless it is blank."""
    planes = np.atleast_3d(pixels)
    plane = Image.fromarray(planes[..., planes.shape[2] // 2].astype(np.float32))
    small = np.asarray(plane.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), np.float64)
    small = small - small.mean()
    return np.asarray(small / (np.linalg.norm(small) or 1), np.float32)


def _originals(thumbnails: NDArray[np.float32]) -> Rows:
    flat = thumbnails.reshape(len(thumbnails), -1)
    squares = np.square(flat).sum(axis=1)
    views = (
        np.rot90(side, turns, (1, 2)) for side in (thumbnails, thumbnails[:, ::-1]) for turns in range(4)
    )
    each = ((squares[:, None] + squares - 2 * flat @ view.reshape(flat.shape).T).clip(0) for view in views)
    unturned = nearest = next(each)
    for distances in each:
        nearest = np.minimum(nearest, distances)
    copies = (shares_of_usual(nearest, 1) < _COPY) & (nearest < _COPY * unturned)
    return np.asarray((copies | np.eye(len(flat), dtype=bool)).argmax(axis=1))
