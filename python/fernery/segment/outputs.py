"""Label maps as files."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fernery.datasets.mask_classes import MaskClasses
from fernery.io.outputs import replacing


def file_type(mask_classes: MaskClasses) -> np.dtype[Any]:
    """The narrowest type that holds the classes, which is the one that most programs can open."""
    if mask_classes.form == "colours":
        return np.dtype(np.uint8)
    types = (np.uint8, np.uint16, np.int32, np.int64)
    return next(np.dtype(t) for t in types if np.array_equal(mask_classes.keys.astype(t), mask_classes.keys))


def write_png(path: str | os.PathLike[str], labels: NDArray[Any], mask_classes: MaskClasses) -> None:
    """Writes a label map as the training masks were written."""
    picture = Image.fromarray(labels)
    if mask_classes.form == "palette" and labels.dtype == np.uint8:
        palette = np.zeros((256, 3), np.uint8)
        palette[mask_classes.keys] = mask_classes.colours
        picture.putpalette(palette.tobytes())
    with replacing(path) as draft:
        picture.save(draft, compress_level=3)
