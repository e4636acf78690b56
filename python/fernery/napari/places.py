"""Where a stroke would teach most: a patch that is uncertain all over, away from what is painted."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

Place = tuple[int, int, int]
"""A page, y and x."""

_CELL, _PATCH, _CLEARANCE = 4, 5, 6  # in pixels; and then in cells


def best_place(
    uncertainty: NDArray[np.uint8], strokes: NDArray[np.uint8], pages: Iterable[int], seen: Sequence[Place]
) -> Place | None:
    """Both arrays are pages × H × W. Places near those `seen` are passed over."""
    height, width = uncertainty.shape[1:]
    size, best, highest = (-(-width // _CELL), -(-height // _CELL)), None, 0.0
    for page in pages:
        cells = cv2.resize(uncertainty[page], size, interpolation=cv2.INTER_AREA).astype(np.float32)
        scores = cv2.blur(cells, (_PATCH, _PATCH), borderType=cv2.BORDER_CONSTANT)
        taken = np.zeros(size[::-1], np.uint8)
        taken[tuple(axis // _CELL for axis in np.nonzero(strokes[page]))] = 1
        for _, y, x in (place for place in seen if place[0] == page):
            taken[y // _CELL, x // _CELL] = 1
        scores[cv2.dilate(taken, np.ones((2 * _CLEARANCE + 1,) * 2, np.uint8)) > 0] = 0
        row, column = divmod(int(scores.argmax()), size[0])
        if scores[row, column] > highest:
            highest = float(scores[row, column])
            best = page, (2 * row + 1) * height // (2 * size[1]), (2 * column + 1) * width // (2 * size[0])
    return best
