"""Boxes as (x0, y0, x1, y1) in pixels, with x1 and y1 exclusive, and turned ones by corners."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import detect


def box_iou(boxes: ArrayLike, others: ArrayLike, crowd: ArrayLike = False) -> NDArray[np.float64]:
    """The (n, m) intersections over union. For others that are crowds, the union is the box itself."""
    a, b = np.asarray(boxes, float).reshape(-1, 1, 4), np.asarray(others, float).reshape(-1, 4)
    shared = np.maximum(np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2]), 0).prod(axis=2)
    own, other = (a[..., 2:] - a[..., :2]).prod(axis=2), (b[:, 2:] - b[:, :2]).prod(axis=1)
    return _over_union(shared, own, other, crowd)


def corners_of(boxes: ArrayLike, angles: ArrayLike = 0) -> NDArray[np.float64]:
    """(n, 4, 2): each box's corners, clockwise from its top left, after a clockwise turn about its centre."""
    corners = np.asarray(boxes, float).reshape(-1, 4).take([[0, 1], [2, 1], [2, 3], [0, 3]], axis=1)
    return turned(corners, np.reshape(angles, (-1, 1)))


def turned(
    points: NDArray[Any], degrees: ArrayLike, pivot: NDArray[Any] | None = None
) -> NDArray[np.float64]:
    """(..., n, 2) points after a clockwise turn on the screen, about their middle unless a pivot is given."""
    offsets = points - (points.mean(axis=-2, keepdims=True) if pivot is None else pivot)
    moves = (offsets[..., 0] + 1j * offsets[..., 1]) * (np.exp(1j * np.radians(degrees)) - 1)
    return np.asarray(points + np.stack([moves.real, moves.imag], axis=-1))


def clockwise(corners: NDArray[Any]) -> NDArray[np.float64]:
    """(..., 4, 2) corners in clockwise order on the screen. Their first side stays the first."""
    offsets = corners - corners.mean(axis=-2, keepdims=True)
    angles = np.arctan2(offsets[..., 1], offsets[..., 0])
    order = np.argsort((angles - angles[..., :1]) % (2 * np.pi), kind="stable")
    order = np.where(order[..., 3:] == 1, np.roll(order, 1, axis=-1), order)
    return np.take_along_axis(corners, order[..., None], axis=-2)


def boxes_around(corners: NDArray[Any]) -> NDArray[np.float64]:
    """The least upright box that holds each shape's corners."""
    return np.hstack([corners.min(axis=1), corners.max(axis=1)], dtype=float)


def turned_boxes(corners: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(boxes, angles) for `corners_of`: the rectangle around each four corners, along their sides."""
    points = corners[..., 0] + 1j * corners[..., 1]
    sides = np.roll(points, -1, axis=1) - points
    turns = np.exp(1j * np.angle((sides * (1, -1j, -1, 1j)).sum(axis=1)))
    level = points / turns[:, None]
    boxes = boxes_around(np.stack([level.real, level.imag], axis=2))
    centres = (boxes[:, :2] + boxes[:, 2:]) @ (0.5, 0.5j)
    shifts = centres * turns - centres
    return boxes + np.tile(np.column_stack([shifts.real, shifts.imag]), 2), np.angle(turns, deg=True)


def clockwise_areas(corners: NDArray[Any]) -> NDArray[np.float64]:
    """Of (n, 4, 2) corners; negative where they run the other way."""
    (ax, ay), (bx, by) = (corners[:, 2] - corners[:, 0]).T, (corners[:, 3] - corners[:, 1]).T
    return np.asarray((ax * by - ay * bx) / 2, float)


def corner_iou(corners: ArrayLike, others: ArrayLike, crowd: ArrayLike = False) -> NDArray[np.float64]:
    """`box_iou` for convex shapes, each given by four corners that run clockwise."""
    a, b = (np.asarray(shapes, float).reshape(-1, 4, 2) for shapes in (corners, others))
    shared = box_iou(boxes_around(a), boxes_around(b))
    rows, columns = np.nonzero(shared)
    shared[rows, columns] = detect.shared_areas(a[rows].reshape(-1, 8), b[columns].reshape(-1, 8))
    return _over_union(shared, clockwise_areas(a)[:, None], clockwise_areas(b), crowd)


def _over_union(
    shared: NDArray[Any], own: NDArray[Any], other: NDArray[Any], crowd: ArrayLike
) -> NDArray[np.float64]:
    return np.asarray(shared / np.maximum(np.where(crowd, own, own + other - shared), 1e-12))
