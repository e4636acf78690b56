"""Label maps as files and as pictures."""

import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fernery.datasets.mask_classes import MaskClasses
from fernery.io.drawing import to_display
from fernery.io.images import ImageLike
from fernery.io.outputs import replacing


def _file_type(mask_classes: MaskClasses) -> np.dtype[Any]:
    """The narrowest type that holds the classes, which is the one that most programs can open."""
    if mask_classes.form == "colours":
        return np.dtype(np.uint8)
    types = (np.uint8, np.uint16, np.int32, np.int64)
    return next(np.dtype(t) for t in types if np.array_equal(mask_classes.keys.astype(t), mask_classes.keys))


def mask_suffix(mask_classes: MaskClasses, pages: int) -> str:
    return ".png" if pages == 1 and _file_type(mask_classes).itemsize <= 2 else ".tif"


def write_mask(
    path: str | os.PathLike[str], pages: Iterable[NDArray[Any]], mask_classes: MaskClasses
) -> None:
    """Writes label maps as the training masks were written: one as a PNG, or any number as a TIFF."""
    maps = (page.astype(_file_type(mask_classes), copy=False) for page in pages)
    if Path(path).suffix != ".png":
        write_stack(path, maps, rgb=mask_classes.form == "colours")
        return
    (labels,) = maps
    picture = Image.fromarray(labels)
    if mask_classes.form == "palette" and labels.dtype == np.uint8:
        palette = np.zeros((256, 3), np.uint8)
        palette[mask_classes.keys] = mask_classes.colours
        picture.putpalette(palette.tobytes())
    with replacing(path) as draft:
        picture.save(draft, compress_level=3)


def write_stack(path: str | os.PathLike[str], pages: Iterable[NDArray[Any]], *, rgb: bool = False) -> None:
    """Writes H×W or H×W×C arrays as the pages of a TIFF, holding one at a time."""
    import tifffile

    rest = iter(pages)
    first = next(rest)
    is_float = first.dtype.kind == "f"
    with replacing(path) as draft, tifffile.TiffWriter(draft, bigtiff=is_float) as tiff:
        for page in chain([first], rest):
            tiff.write(
                page,
                photometric="rgb" if rgb else "minisblack",
                planarconfig="contig" if page.ndim == 3 else None,
                compression=None if is_float else "zlib",
                metadata=None,
                maxworkers=1,
            )


def draw_overlay(image: ImageLike, indices: NDArray[Any], colours: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The image half covered by each pixel's class colour. An index of -1 leaves a pixel as it is."""
    shown = to_display(image)
    for row, classes in zip(shown, indices, strict=True):
        np.copyto(row, row // 2 + colours[classes] // 2, where=(classes >= 0)[:, None])
    return shown
