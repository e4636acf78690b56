"""Histograms of oriented gradients (Felzenszwalb, Girshick, McAllester and Ramanan, PAMI 2010)."""

import numpy as np
from numpy.typing import NDArray

from fernery._core import gradients
from fernery.io.images import ImageLike, read_image

__all__ = ["hog"]


def hog(image: ImageLike, cell: int = 8) -> NDArray[np.float32]:
    """The 31-value HOG of an image at its own size: (height // cell, width // cell, 31).

    A cell has 18 directions, from the x axis toward the y axis, then 9 orientations, then the gradient's
    strength against each of the four blocks that hold it. Each pixel takes its strongest channel's gradient.
    The paper drops the outer cells; here they are kept. Floats are taken to run from 0 to 1.
    """
    pixels = read_image(image)
    height, width = pixels.shape[:2]
    cells = gradients.hog(pixels, cell)
    if not cells.size:
        raise ValueError(
            f"the image is {width} x {height} pixels, which is under one cell of {cell} x {cell}"
        )
    return cells
