"""Boxes in the eight views of a picture, and which views each class is learned in."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery.training.views import MIRRORED, viewed_offsets


@dataclass(frozen=True)
class Poses:
    views: NDArray[np.bool_]
    """Classes × VIEWS: whether an object in that view is still of its class."""
    turns: NDArray[np.bool_]
    """For each class, whether it is looked for in turned windows."""
    cut_off: float
    """The share of the copies that a false edge of the picture cuts."""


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
