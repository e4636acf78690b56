"""Label maps as files."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fernery.datasets.mask_classes import MaskClasses, usual_void
from fernery.datasets.masks import unpack
from fernery.io.outputs import replacing


def file_type(mask_classes: MaskClasses) -> np.dtype[Any]:
    """The narrowest type that holds the classes, which is the one that most programs can open."""
    if mask_classes.form == "colours":
        return np.dtype(np.uint8)
    types = (np.uint8, np.uint16, np.int32, np.int64)
    return next(np.dtype(t) for t in types if np.array_equal(mask_classes.keys.astype(t), mask_classes.keys))


def blank_label(mask_classes: MaskClasses) -> NDArray[Any]:
    """For a frame with no result: the void, or else 255 if that is no class, or else 0."""
    key = usual_void(mask_classes.form) if mask_classes.void is None else mask_classes.void
    blank = np.array(0 if key in mask_classes.keys else key)
    return unpack(blank) if mask_classes.form == "colours" else blank.astype(file_type(mask_classes))


def write_png(path: str | os.PathLike[str], labels: NDArray[Any], mask_classes: MaskClasses) -> None:
    """Writes a label map as the training masks were written."""
    picture = Image.fromarray(labels)
    if mask_classes.form == "palette" and labels.dtype == np.uint8:
        palette = np.zeros((256, 3), np.uint8)
        palette[mask_classes.keys] = mask_classes.colours
        picture.putpalette(palette.tobytes())
    with replacing(path) as draft:
        picture.save(draft, compress_level=3)
