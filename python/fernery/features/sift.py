"""Dense SIFT."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fernery._core import PixelRange, describe
from fernery.arguments import whole
from fernery.errors import naming
from fernery.io.images import ImageLike, image_name, read_image

__all__ = ["dense_sift"]


def dense_sift(
    image: ImageLike, step: int = 4, bin_sizes: Iterable[int] = (4, 6, 8, 10)
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """SIFT descriptors (Lowe, 2004) every `step` pixels, at each bin size in turn, row by row.

    The grid, the layout and the flat window are those of VLFeat's fast dense SIFT. Before each bin size the
    image is smoothed by a sixth of it. A colour image gives each channel's descriptor, end to end. Pixel
    values may be on any scale.

    Returns (descriptors, centres). Descriptors are (n, 128 × channels), each 128 with a norm of 1, or 0 where
    the image is flat. Centres are (n, 2) as x, y, with pixel centres at whole numbers. A descriptor spans
    three bin sizes and one pixel, so a smaller image has none.
    """
    sizes = list(bin_sizes) if isinstance(bin_sizes, Iterable) else [bin_sizes]
    step, sizes = whole("step", step, 1), [whole("a bin size", size, 1) for size in sizes]
    with naming(image_name(image, argument="image")):
        pixels, own_range = read_image(image), PixelRange()
        own_range.include(pixels)
    return describe.dense_sift(pixels, own_range.scaling(pixels), step, sizes)
