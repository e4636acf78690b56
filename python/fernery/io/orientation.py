"""EXIF orientation: from pixels and boxes as a file stores them to the upright picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

EXIF_TAG = 0x0112

# For each orientation: whether to swap the axes, and then whether to reverse x and y.
_STEPS = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_NOTHING = (False, False, False)


def swaps_axes(orientation: int) -> bool:
    return _STEPS.get(orientation, _NOTHING)[0]


def turn_pixels(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """The upright picture."""
    if orientation not in _STEPS:
        return pixels
    swap, reverse_x, reverse_y = _STEPS[orientation]
    if pixels.dtype == np.uint8 and pixels.shape[2:] == (3,):  # a photo, which OpenCV turns many times faster
        import cv2

        turned = cv2.transpose(pixels) if swap else pixels
        return (
            cv2.flip(turned, int(reverse_x) - 2 * (reverse_x and reverse_y))
            if reverse_x or reverse_y
            else turned
        )
    turned = pixels.swapaxes(0, 1) if swap else pixels
    return np.ascontiguousarray(turned[:: -1 if reverse_y else 1, :: -1 if reverse_x else 1])


def turn_boxes(boxes: NDArray[Any], orientation: int, shape: tuple[int, ...]) -> NDArray[Any]:
    """(n, 4) boxes on the stored pixels, moved to the upright picture, which has the given shape."""
    swap, reverse_x, reverse_y = _STEPS.get(orientation, _NOTHING)
    turned = boxes[:, [1, 0, 3, 2]] if swap else boxes.copy()
    if reverse_x:
        turned[:, [0, 2]] = shape[1] - turned[:, [2, 0]]
    if reverse_y:
        turned[:, [1, 3]] = shape[0] - turned[:, [3, 1]]
    return turned
