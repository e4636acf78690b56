"""The boxes, labels and flags that a caller gives, checked and laid out as one table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery.datasets.box_list import UNNAMED
from fernery.labels import encode_labels


@dataclass
class Annotations:
    """A row for each box, in the order of the images."""

    starts: NDArray[np.intp]  # each image's first row, and one past the last
    boxes: NDArray[np.float64]
    labels: NDArray[np.int32]  # positions in `classes`
    ignored: NDArray[np.bool_]
    classes: NDArray[Any]

    def rows(self, image: int) -> slice:
        return slice(self.starts[image], self.starts[image + 1])

    def owners(self) -> NDArray[np.intp]:
        """Each row's image."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def annotate(
    count: int, boxes: Iterable[ArrayLike], labels: Iterable[Any] | None, ignore: Iterable[Any] | None
) -> Annotations:
    """The annotations of `count` images. Each argument has an entry for each image."""
    corners = [_corners(entry, i) for i, entry in enumerate(_per_image("boxes", boxes, count))]
    sizes = [len(entry) for entry in corners]
    classes, indices = encode_labels(_per_box("labels", labels, sizes, UNNAMED))
    flags = np.array(_per_box("ignore", ignore, sizes, False))
    if not np.isin(flags, (0, 1)).all():
        raise ValueError("ignore must hold True or False for each box")
    table = np.concatenate([np.empty((0, 4)), *corners])
    return Annotations(np.cumsum([0, *sizes]), table, indices, flags.astype(bool), classes)


def _per_image(name: str, entries: Iterable[Any], count: int) -> list[Any]:
    if not isinstance(entries, Iterable) or isinstance(entries, str):
        raise ValueError(f"{name} must be a list with an entry for each image, not {entries!r}")
    listed = list(entries)
    if len(listed) != count:
        raise ValueError(f"there are {count} images but {len(listed)} entries in {name}")
    return listed


def _corners(entry: ArrayLike | None, index: int) -> NDArray[np.float64]:
    try:
        corners = np.asarray([] if entry is None else entry, float)
    except (TypeError, ValueError):
        raise ValueError(f"boxes[{index}] is not an (n, 4) array of numbers") from None
    if corners.size and (corners.ndim not in (1, 2) or corners.shape[-1] != 4):
        raise ValueError(f"boxes[{index}] must have the shape (n, 4), not {corners.shape}")
    corners = corners.reshape(-1, 4)
    bad = ~(np.abs(corners) < 1e9).all(axis=1) | (corners[:, 2:] < corners[:, :2]).any(axis=1)
    if bad.any():
        raise ValueError(
            f"boxes[{index}] holds {corners[bad][0].tolist()}; "
            "a box is (x0, y0, x1, y1), finite, with x0 < x1 and y0 < y1"
        )
    return corners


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
