"""Objects outlined on their picture."""

import numpy as np
from numpy.typing import NDArray

from fernery.io.drawing import class_colour, to_display
from fernery.io.images import ImageLike

_COLOURS = np.array([class_colour(index) for index in range(60)], np.uint8)


def draw_objects(image: ImageLike, numbers: NDArray[np.int32]) -> NDArray[np.uint8]:
    """An RGB copy in which each object's outermost pixels have a colour that its neighbours seldom share."""
    shown, rims = to_display(image), rims_of(numbers)
    shown[rims] = _COLOURS[numbers[rims] % len(_COLOURS)]
    return shown


def rims_of(numbers: NDArray[np.int32]) -> NDArray[np.bool_]:
    rims = np.zeros(numbers.shape, bool)
    for own, values in ((rims, numbers), (rims.T, numbers.T)):
        differ = values[1:] != values[:-1]
        own[1:] |= differ
        own[:-1] |= differ
    return rims & (numbers > 0)
