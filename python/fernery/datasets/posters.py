"""Generated posters, and photographs of them whose true pose is known."""

import cv2
import numpy as np
from numpy.typing import NDArray


def poster(seed: int, width: int = 320, height: int = 240) -> NDArray[np.uint8]:
    """An RGB picture of overlapping discs, triangles and letters of many sizes."""
    random = np.random.default_rng(seed)
    picture = np.full((height, width, 3), 230, np.uint8)
    for size in np.geomspace(min(width, height) / 3, 4, width * height // 300):
        centre, colour = random.uniform((0, 0), (width, height)), random.integers(0, 256, 3).tolist()
        at, shape = (int(centre[0]), int(centre[1])), random.integers(3)
        if shape == 0:
            cv2.circle(picture, at, int(size / 2), colour, -1, cv2.LINE_AA)
        elif shape == 1:
            corners = (centre + random.uniform(-size, size, (3, 2))).astype(np.int32)
            cv2.fillConvexPoly(picture, corners, colour, cv2.LINE_AA)
        else:
            letter = chr(ord("A") + random.integers(26))
            cv2.putText(picture, letter, at, cv2.FONT_HERSHEY_SIMPLEX, size / 16, colour, 2, cv2.LINE_AA)
    return picture


def camera(
    reference: NDArray[np.uint8],
    centre: tuple[float, float],
    zoom: float = 1,
    turn: float = 0,
    tilt: float = 0,
    axis: float = 0,
) -> NDArray[np.float64]:
    """The homography of a view from twice the reference's size away. It tilts about `axis`, in degrees."""

    def rotation(degrees: float) -> NDArray[np.float64]:
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    def shift(x: float, y: float) -> NDArray[np.float64]:
        return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)

    height, width = reference.shape[:2]
    cos, sin = rotation(tilt)[:2, 0]
    lean = np.array([[zoom, 0, 0], [0, zoom * cos, 0], [0, sin / (2 * max(width, height)), 1]])
    view = shift(*centre) @ rotation(turn - axis) @ lean @ rotation(axis) @ shift(-width / 2, -height / 2)
    return np.asarray(view / view[2, 2])


def photograph(
    reference: NDArray[np.uint8], homography: NDArray[np.float64], background: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """The reference in front of a background. Drawing at twice the size limits aliasing."""
    doubled = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ homography
    scene = cv2.resize(background, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    cv2.warpPerspective(reference, doubled, scene.shape[1::-1], scene, borderMode=cv2.BORDER_TRANSPARENT)
    return np.asarray(cv2.resize(scene, background.shape[1::-1], interpolation=cv2.INTER_AREA), np.uint8)


def corner_error(found: NDArray[np.float64], truth: NDArray[np.float64], size: tuple[int, int]) -> float:
    """The mean distance between where two homographies put the corners of a reference of (width, height)."""
    corners = np.array([[[0, 0], [1, 0], [1, 1], [0, 1]]], float) * size
    errors = cv2.perspectiveTransform(corners, found) - cv2.perspectiveTransform(corners, truth)
    return float(np.linalg.norm(errors, axis=2).mean())
