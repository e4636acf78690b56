"""Which classes may be learned from mirrored copies too. A left arrow must not teach a right arrow."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fernery import _core
from fernery._core import gradients
from fernery.detect.examples import WindowSource
from fernery.detect.shapes import Boxes, Shape
from fernery.io.images import Pixels, map_images
from fernery.parallel import one_library_thread

_EXAMPLES = 20  # of each shape
_SIDE, _CELL = 32, 8
_AS_NEAR = 1.3  # times the squared distance between the members of a class


def mirrored_classes(data: WindowSource, shapes: Sequence[Shape], choice: bool | None) -> NDArray[np.bool_]:
    """For each class, the choice if there is one.

    Otherwise a class is mirrored unless its mirror images look like another class: clearly more than like
    itself, and about as much as its members look like each other.
    """
    mirrored = np.full(len(data.truth.classes), choice is None or bool(choice))
    if choice is not None or len({shape.label for shape in shapes}) < 2:
        return mirrored
    rows = np.sort(np.concatenate([s.members[:: 1 + len(s.members) // _EXAMPLES] for s in shapes]))
    images, starts = np.unique(data.truth.owners()[rows], return_index=True)
    boxes = np.split(data.truth.boxes[rows], starts[1:])
    described = map_images(_describe, [data.images[i] for i in images], boxes, n_jobs=data.n_jobs)
    plain, flipped = np.concatenate(list(described)).swapaxes(0, 1)
    labels = data.truth.labels[rows]
    with one_library_thread():
        for label in np.unique(labels):
            own = labels == label
            mates = np.where(np.eye(own.sum(), dtype=bool), np.inf, 2 - 2 * plain[own] @ plain[own].T).min(
                axis=1
            )
            distances = 2 - 2 * flipped[own] @ plain.T
            itself, others = (np.median(distances[:, side].min(axis=1)) for side in (own, ~own))
            mirrored[label] = not (
                _AS_NEAR * others < itself and others <= _AS_NEAR * np.median(mates) + 1e-4
            )
    return mirrored


def _describe(pixels: Pixels, boxes: Boxes) -> NDArray[np.float32]:
    """(n, 2, d): each box's HOG and its mirror image's, of length 1."""
    descriptors = []
    for box in boxes:
        patch = np.dstack(_core.resample(pixels, tuple(box), _SIDE, _SIDE))
        patch = (patch - patch.min()) / (np.ptp(patch) or 1)
        descriptors.append([gradients.hog(view, _CELL).ravel() for view in (patch, patch[:, ::-1])])
    return np.asarray(descriptors / (np.linalg.norm(descriptors, axis=2, keepdims=True) + 1e-9), np.float32)
