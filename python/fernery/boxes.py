"""Boxes as (x0, y0, x1, y1) in pixels, with x1 and y1 exclusive."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def box_iou(boxes: ArrayLike, others: ArrayLike, crowd: ArrayLike = False) -> NDArray[np.float64]:
    """The (n, m) intersections over union. For others that are crowds, the union is the box itself."""
    a, b = np.asarray(boxes, float).reshape(-1, 1, 4), np.asarray(others, float).reshape(-1, 4)
    shared = np.maximum(np.minimum(a[..., 2:], b[:, 2:]) - np.maximum(a[..., :2], b[:, :2]), 0).prod(axis=2)
    own, other = (a[..., 2:] - a[..., :2]).prod(axis=2), (b[:, 2:] - b[:, :2]).prod(axis=1)
    return np.asarray(shared / np.maximum(np.where(crowd, own, own + other - shared), 1e-12))
