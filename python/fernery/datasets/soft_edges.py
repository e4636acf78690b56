"""A mask of two levels whose edges were softened by JPEG, smooth resizing or a soft brush."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_GAP = 32  # between the levels of whole numbers; nearer ones are indices, whose blends mean nothing
_SAME = 0.04  # of the gap: a level's own noise
_OFF_LINE = 0.5  # of the gap: how far JPEG takes a blend of two colours from the line between them
_REACH = 16  # pixels from an edge that a blend may lie, which is the side of JPEG's largest block
_SLOPE = 4  # pixels in which the middle of a soft edge must reach a quarter of the gap either way
_PLATEAU = 5  # pixels square of one value, which no blend fills


def two_levels(
    places: NDArray[Any], looks: NDArray[Any], is_lossy: bool
) -> tuple[NDArray[np.bool_], int, int] | None:
    """Which pixels have the second level, and each level's row in `looks`; or None if there are more levels.

    `looks` are the mask's distinct values or colours, a row each, and `places` gives each pixel's row.
    """
    import cv2

    counts, is_float = np.bincount(places.ravel(), minlength=len(looks)), looks.dtype.kind == "f"
    first = int(counts.argmax())
    offsets = looks.astype(float) - looks[first]
    distances = np.linalg.norm(offsets, axis=1)
    second = int((counts * (distances > distances.max() / 2)).argmax())
    if (gap := distances[second]) < (0.5 if is_float and distances.max() < 2 else _LEAST_GAP):
        return None
    shares = offsets @ offsets[second] / gap**2
    is_second = shares > 0.5
    error = np.linalg.norm(offsets - is_second[:, None] * offsets[second], axis=1) / gap
    off_line = np.linalg.norm(offsets - shares[:, None] * offsets[second], axis=1) / gap
    if (
        off_line.max() > _OFF_LINE
        or not counts[is_second & (error < _SAME)].sum() > 0.1 * counts[is_second].sum()
    ):
        return None

    def near(pixels: NDArray[Any], reach: int) -> NDArray[np.bool_]:
        return cv2.dilate(pixels.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0

    chosen, blended = is_second[places], (error > _SAME)[places]
    if (blended & ~(near(chosen, _REACH) & near(~chosen, _REACH))).any():
        return None
    # A thin third class is wider than a soft edge's middle, or in a JPEG far more common than its flanks.
    from_middle = np.abs(shares - 0.5)
    sloping = near((shares < 0.25)[places], _SLOPE) & near((shares > 0.75)[places], _SLOPE)
    middle, flanks = counts[from_middle < 0.15].sum(), counts[np.abs(from_middle - 0.25) < 0.1].sum()
    is_wide = ((from_middle < 0.15)[places] & ~sloping).sum() > 0.1 * middle
    if is_wide or (is_lossy and middle > 4 * flanks + _PLATEAU**2):
        return None
    # A wide one lies level, where a soft edge slopes.
    levels, square = shares.astype(np.float32)[places], np.ones((_PLATEAU,) * 2, np.uint8)
    is_level = cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, square) <= (_SAME if is_lossy else 0)
    return None if (blended & is_level & (error > 2 * _SAME)[places]).any() else (chosen, first, second)
