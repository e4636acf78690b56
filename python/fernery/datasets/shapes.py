"""The polygons of turned boxes and outlines, as (n, 2) arrays of x and y."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery.boxes import boxes_around

Polygon = NDArray[np.float64]


def polygon(points: Any, least: int = 3) -> Polygon:
    """From pairs, or from x and y in turn."""
    try:
        pairs = np.array(points, float).reshape(-1, 2)
    except (TypeError, ValueError):
        pairs = np.empty((0, 2))
    if len(pairs) < least or not np.isfinite(pairs).all():
        raise ValueError(f"a shape needs {least} or more points, not {str(points)[:80]}")
    return pairs


def box_around(points: Polygon) -> list[float]:
    return list(boxes_around(points[None])[0].tolist())


def corners_of(box: Sequence[float]) -> Polygon:
    """Clockwise from the top left."""
    x0, y0, x1, y1 = box
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], float)


def ellipse(centre: ArrayLike, radii: ArrayLike) -> Polygon:
    angles = np.radians(np.arange(0, 360, 5))
    return np.asarray(np.column_stack([np.cos(angles), np.sin(angles)]) * radii + centre, float)


def turned(points: Polygon, degrees: float, pivot: Polygon | None = None) -> Polygon:
    """Clockwise on the screen, about their middle unless a pivot is given."""
    pivot = points.mean(axis=0) if pivot is None else pivot
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray((points - pivot) @ np.array([[cos, sin], [-sin, cos]]) + pivot, float)


def clockwise(corners: Polygon) -> Polygon:
    """Four corners in clockwise order on the screen. Their first side stays the first."""
    x, y = (corners - corners.mean(axis=0)).T
    angles = np.arctan2(y, x)
    order = np.argsort((angles - angles[0]) % (2 * np.pi), kind="stable")
    return corners[np.roll(order, 1) if order[3] == 1 else order]


def smallest_rectangle(points: Polygon) -> Polygon:
    import cv2

    return np.asarray(cv2.boxPoints(cv2.minAreaRect(points.astype(np.float32))), float)
