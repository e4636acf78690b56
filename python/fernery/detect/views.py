"""The eight views of a picture: view v is mirrored if v >= 4, and then turned clockwise by v quarters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

VIEWS, MIRRORED = 8, 4


@dataclass(frozen=True)
class Poses:
    views: NDArray[np.bool_]
    """Classes × VIEWS: whether an object in that view is still of its class."""
    turns: NDArray[np.bool_]
    """For each class, whether it is looked for in turned windows."""
    cut_off: float
    """The share of the copies that a false edge of the picture cuts."""


def viewed(patches: NDArray[Any], view: int) -> NDArray[Any]:
    """Count × height × width (× channels) values in a view, without a copy."""
    return np.rot90(patches[:, :, ::-1] if view >= MIRRORED else patches, -view, (1, 2))


def viewed_offsets(offsets: NDArray[Any], view: int) -> NDArray[Any]:
    """Where (x, y) offsets from a picture's centre point to in a view."""
    x, y = offsets[..., 0] * (-1 if view >= MIRRORED else 1), offsets[..., 1]
    for _ in range(view % 4):
        x, y = -y, x
    return np.stack([x, y], axis=-1)


def viewed_places(places: NDArray[Any], size: tuple[int, ...], view: int) -> NDArray[np.float64]:
    """Boxes with their angles, in a view of a picture that has this width and height."""
    order = slice(None, None, -1 if view % 2 else 1)
    centres = viewed_offsets((places[:, :2] + places[:, 2:4] - size) / 2, view) + np.divide(size[order], 2)
    halves = (places[:, 2:4] - places[:, :2])[:, order] / 2
    return np.column_stack(
        [centres - halves, centres + halves, places[:, 4] * (-1 if view >= MIRRORED else 1)]
    )


def undoing(view: int) -> int:
    return view if view >= MIRRORED else -view % 4


def viewed_changes(changes: NDArray[Any], view: int) -> NDArray[Any]:
    """The same as `viewed_offsets`, for rows of `box_changes`."""
    growth = changes[:, 3:1:-1] if view % 2 else changes[:, 2:4]
    turn = -changes[:, 4:] if view >= MIRRORED else changes[:, 4:]
    return np.hstack([viewed_offsets(changes[:, :2], view), growth, turn])
