"""The polygons of turned boxes and outlines, as (n, 2) arrays of x and y."""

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


def ellipse(centre: ArrayLike, radii: ArrayLike) -> Polygon:
    angles = np.radians(np.arange(0, 360, 5))
    return np.asarray(np.column_stack([np.cos(angles), np.sin(angles)]) * radii + centre, float)


def smallest_rectangle(points: Polygon) -> Polygon:
    import cv2

    return np.asarray(cv2.boxPoints(cv2.minAreaRect(points.astype(np.float32))), float)
