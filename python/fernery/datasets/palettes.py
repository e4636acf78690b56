"""What a mask file says beyond its values: its palette, its transparency, and whether it is lossy."""

import os
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fernery.io import decoding
from fernery.io.images import ImageLike, Page
from fernery.io.orientation import turn_pixels


class Picture(NamedTuple):
    palette: NDArray[np.uint8] | None = None  # 256 × 3
    opaque: NDArray[Any] | None = None
    is_lossy: bool = False


def describe_picture(mask: ImageLike) -> Picture:
    """An array has nothing to add. The pages of a TIFF share the first one's palette."""
    if isinstance(mask, Page):
        mask = mask.path
    if isinstance(mask, Image.Image):
        return _describe(mask)
    if not isinstance(mask, str | os.PathLike):
        return Picture()
    with decoding.open_picture(mask) as picture:
        return Picture() if picture is None else _describe(picture)


def _describe(picture: Image.Image) -> Picture:
    opaque = None
    if picture.mode in ("P", "RGBA", "LA") and picture.has_transparency_data:
        alpha = np.asarray(picture.convert("RGBA").getchannel("A"))
        opaque = turn_pixels(alpha, decoding.picture_orientation(picture)) > 0
    if picture.mode == "P":
        colours = np.array(picture.getpalette() or [], np.uint8).reshape(-1, 3)
        return Picture(np.pad(colours, ((0, 256 - len(colours)), (0, 0))), opaque)
    return Picture(None, opaque, is_lossy=picture.format in ("JPEG", "MPO"))
