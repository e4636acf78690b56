"""Copies of a picture, perhaps mirrored, quarter-turned, relit or saved again, as augmenting leaves them.

One that is trained on would vouch for another that is held out. They are known by their thumbnails, in the
view that brings a pair closest, and by their grain, which another shot of the same scene would not share.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fernery.io.images import ImageLike, Pixels, map_images
from fernery.parallel import one_library_thread
from fernery.training.folds import Rows
from fernery.training.views import VIEWS, viewed

_SIDE, _DECODED_PIXELS = 16, 96**2
_LEAST_APART, _MOST_APART = 2e-6, 0.02
"""Bounds on a copy's squared distance: rounding, and a correlation of 0.99."""
COPY_SHARE = 0.03
"""Of the usual distance between a set's pictures. A fixed camera's are all alike, and yet are no copies."""
_SAMPLE = 8
_MIDDLE, _SAME_GRAIN = 96, 0.5


class Copies(NamedTuple):
    originals: Rows
    """For each image, the first that shows the same picture."""
    views: Rows
    """In which it looks as that one does."""

    @property
    def is_original(self) -> NDArray[np.bool_]:
        return np.asarray(self.originals == np.arange(len(self.originals)))


def find_copies(images: Sequence[ImageLike], keys: Sequence[Hashable], n_jobs: int | None) -> Copies:
    """A key says what no view changes in an image's labels, such as their areas; None is like no other.

    Only images with equal keys are compared, so in most sets none is decoded.
    """
    copies, by_key = Copies(np.arange(len(keys)), np.zeros(len(keys), np.intp)), defaultdict(list)
    for number, key in enumerate(keys):
        by_key[key].append(number)
    alike = [np.array(own) for key, own in by_key.items() if key is not None and len(own) > 1]
    if not alike:
        return copies
    sample = thumbnails_of(images, n_jobs, np.random.default_rng(0).permutation(len(keys))[:_SAMPLE])
    for rows in alike:
        small, middles = zip(*map_images(_look, images, n_jobs=n_jobs, only=rows), strict=True)
        thumbnails, left = np.array(small), np.arange(len(rows))
        while len(left) > 1:
            first, left = left[0], left[1:]
            usual = np.quantile(next(distances_in_views(thumbnails[[first]], sample)), 0.75)
            distances = np.concatenate(list(distances_in_views(thumbnails[[first]], thumbnails[left])))
            for view, at in np.argwhere(distances < np.clip(COPY_SHARE * usual, _LEAST_APART, _MOST_APART)):
                row, middle = rows[left[at]], viewed(middles[left[at]][None], view)[0]
                if copies.originals[row] == row and _share_grain(middles[first], middle):
                    copies.originals[row], copies.views[row] = rows[first], view
            left = left[copies.is_original[rows[left]]]
    return copies


def _look(pixels: Pixels) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The thumbnail, and the pixels in the middle, where every view leaves them."""
    planes = np.atleast_3d(pixels)
    middle = tuple(slice(rim := max(0, (side - _MIDDLE) // 2), side - rim) for side in planes.shape[:2])
    return _thumbnail(pixels), planes[middle][..., planes.shape[2] // 2].astype(np.float32)


def _share_grain(one: NDArray[np.float32], other: NDArray[np.float32]) -> bool:
    """Whether most pixels differ from their neighbours in the same direction."""
    if one.shape != other.shape:
        return False
    agreement = np.sign(np.diff(one)) * np.sign(np.diff(other))
    return bool(agreement.sum() >= _SAME_GRAIN * np.abs(agreement).sum())


def thumbnails_of(images: Sequence[ImageLike], n_jobs: int | None, only: Rows | None) -> NDArray[np.float32]:
    """Of the middle channel, with a mean of 0 and a length of 1 unless it is blank."""
    made = map_images(
        _thumbnail, images, n_jobs=n_jobs, stage="comparing", only=only, least_pixels=_DECODED_PIXELS
    )
    return np.array(list(made))


def _thumbnail(pixels: Pixels, *_size: object) -> NDArray[np.float32]:
    planes = np.atleast_3d(pixels)
    plane = Image.fromarray(planes[..., planes.shape[2] // 2].astype(np.float32))
    small = np.asarray(plane.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), np.float64)
    small = small - small.mean()
    return np.asarray(small / (np.linalg.norm(small) or 1), np.float32)


def distances_in_views(
    thumbnails: NDArray[np.float32], others: NDArray[np.float32]
) -> Iterator[NDArray[np.float32]]:
    """Thumbnails × others squared distances, for each view of the others in turn."""
    flat = thumbnails.reshape(len(thumbnails), -1)
    squares = np.square(flat).sum(axis=1)[:, None] + np.square(others.reshape(len(others), -1)).sum(axis=1)
    for view in range(VIEWS):
        with one_library_thread():
            products = flat @ viewed(others, view).reshape(len(others), -1).T
        yield (squares - 2 * products).clip(0)
