"""The boxes, labels and flags that a caller gives, checked and laid out as one table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery.boxes import boxes_around, clockwise, corners_of
from fernery.datasets.box_list import UNNAMED
from fernery.io.images import ImageLike, upright_boxes
from fernery.labels import encode_labels


@dataclass
class Annotations:
    """A row for each box, in the order of the images."""

    starts: NDArray[np.intp]  # each image's first row, and one past the last
    boxes: NDArray[np.float64]
    labels: NDArray[np.int32]  # positions in `classes`
    ignored: NDArray[np.bool_]
    classes: NDArray[Any]
    corners: NDArray[np.float64] | None  # clockwise, if any were given; `boxes` are then around them
    angles: NDArray[np.float64]  # by which the boxes are turned: 0, until a detector fits them to the corners

    def rows(self, image: int) -> slice:
        return slice(self.starts[image], self.starts[image + 1])

    def shapes(self) -> NDArray[np.float64]:
        """The corners, or the boxes if there are none."""
        return self.boxes if self.corners is None else self.corners

    def places(self) -> NDArray[np.float64]:
        """(n, 5): each box and its angle."""
        return np.column_stack([self.boxes, self.angles])

    def of_images(self, images: NDArray[np.intp], *, turned: bool) -> "Annotations":
        """Those of some images, given in rising order. They have corners if they are to be `turned`."""
        rows, starts = np.isin(self.owners(), images), np.cumsum([0, *np.diff(self.starts)[images]])
        boxes, angles = self.boxes[rows], self.angles[rows]
        corners = corners_of(boxes, angles) if turned and self.corners is not None else None
        return Annotations(
            starts, boxes, self.labels[rows], self.ignored[rows], self.classes, corners, angles
        )

    def owners(self) -> NDArray[np.intp]:
        """Each row's image."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def annotate(
    count: int, boxes: Iterable[ArrayLike], labels: Iterable[Any] | None, ignore: Iterable[Any] | None
) -> Annotations:
    """The annotations of `count` images. Each argument has an entry for each image."""
    shapes = [_shapes(entry, i) for i, entry in enumerate(_per_image("boxes", boxes, count))]
    sizes = [len(entry) for entry in shapes]
    classes, indices = encode_labels(_per_box("labels", labels, sizes, UNNAMED))
    flags = np.array(_per_box("ignore", ignore, sizes, False))
    if not np.isin(flags, (0, 1)).all():
        raise ValueError("ignore must hold True or False for each box")
    table = np.concatenate([np.empty((0, 4)), *(boxes_around(s) if s.ndim == 3 else s for s in shapes)])
    corners = None
    if any(entry.ndim == 3 for entry in shapes):
        corners = np.concatenate([entry if entry.ndim == 3 else corners_of(entry) for entry in shapes])
    starts = np.cumsum([0, *sizes])
    return Annotations(starts, table, indices, flags.astype(bool), classes, corners, np.zeros(len(table)))


def upright_shapes(shapes: NDArray[Any], image: ImageLike, size: tuple[int, ...]) -> NDArray[np.float64]:
    """`upright_boxes` for an image's boxes or corners."""
    if shapes.ndim == 2:
        return upright_boxes(shapes, image, size).astype(float)
    # A turned box's corners may lie outside the picture, so the centres alone show which way up it was.
    centres = np.tile(shapes.mean(axis=1), 2)
    points = upright_boxes(np.tile(shapes.reshape(-1, 2), 2), image, size, deciding=centres)
    return clockwise(points[:, :2].reshape(shapes.shape).astype(float))


def _per_image(name: str, entries: Iterable[Any], count: int) -> list[Any]:
    if not isinstance(entries, Iterable) or isinstance(entries, str):
        raise ValueError(f"{name} must be a list with an entry for each image, not {entries!r}")
    listed = list(entries)
    if len(listed) != count:
        raise ValueError(f"there are {count} images but {len(listed)} entries in {name}")
    return listed


def _shapes(entry: ArrayLike | None, index: int) -> NDArray[np.float64]:
    """(n, 4) boxes, or (n, 4, 2) corners."""
    try:
        corners = np.asarray([] if entry is None else entry, float)
    except (TypeError, ValueError):
        raise ValueError(f"boxes[{index}] is not an (n, 4) array of numbers") from None
    if corners.shape[1:] == (4, 2):
        _check_corners(corners, index)
        return clockwise(corners)
    if corners.size and (corners.ndim not in (1, 2) or corners.shape[-1] != 4):
        raise ValueError(f"boxes[{index}] must have the shape (n, 4) or (n, 4, 2), not {corners.shape}")
    corners = corners.reshape(-1, 4)
    bad = ~(np.abs(corners) < 1e9).all(axis=1) | (corners[:, 2:] < corners[:, :2]).any(axis=1)
    if bad.any():
        raise ValueError(
            f"boxes[{index}] holds {corners[bad][0].tolist()}; "
            "a box is (x0, y0, x1, y1), finite, with x0 < x1 and y0 < y1"
        )
    return corners


def _check_corners(corners: NDArray[np.float64], index: int) -> None:
    bad = ~(np.abs(corners) < 1e9).all(axis=(1, 2))
    if not bad.any():
        sides = (np.roll(corners, -1, axis=1) - corners) @ (1, 1j)
        bends = (np.roll(sides, -1, axis=1) * sides.conj()).imag
        bad = ((bends > 0).sum(axis=1) == 2) & ((bends < 0).sum(axis=1) == 2)
    if bad.any():
        raise ValueError(
            f"boxes[{index}] holds {corners[bad][0].tolist()}; "
            "corners must be finite, and in order around a box"
        )


def _per_box(name: str, entries: Iterable[Any] | None, sizes: Sequence[int], default: object) -> list[Any]:
    """A value for each box. An image's entry is a list of them, or one value for all its boxes."""
    if entries is None:
        return [default] * sum(sizes)
    values: list[Any] = []
    for index, (entry, size) in enumerate(zip(_per_image(name, entries, len(sizes)), sizes, strict=True)):
        own = list(entry) if np.ndim(entry) > 0 else [entry] * size
        if len(own) != size:
            raise ValueError(f"boxes[{index}] has {size} boxes but {name}[{index}] has {len(own)} entries")
        values += own
    return values
