"""A file's pixels in memory, with the axes and the scale to show them in."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fernery._core import usual_extent
from fernery.io.images import Pixels, read_pages
from fernery.io.outputs import FilePath
from fernery.io.tiff import geometry
from fernery.io.volumes import Volume, volumes_of


@dataclass(frozen=True, eq=False)
class Stack:
    """All the pages of a picture or a TIFF stack, as `read_stack` gives them."""

    path: Path
    pages: Pixels
    """N×H×W or N×H×W×C, in the file's order."""
    axes: str
    shape: tuple[int, ...]
    """Of a map with a value for each pixel, as are the `axes` and the `scale`."""
    scale: tuple[float, ...]
    unit: str | None
    limits: list[tuple[float, float]]
    """The black and the white of each channel."""

    @property
    def is_rgb(self) -> bool:
        """Whether it has three channels of bytes."""
        return self.pages.dtype == np.uint8 and self.pages.shape[3:] == (3,)

    @cached_property
    def volumes(self) -> list[tuple[list[int], Volume]]:
        """For each time point, the numbers of its pages, and the volume that the file's path stands for."""
        if len(self.pages) == 1:
            return [([0], Volume([self.pages[0]], str(self.path)))]
        found = volumes_of(self.path, str(self.path))
        runs = [[page.index for page in volume.slices] for volume in found]
        return [
            (run, replace(volume, slices=[self.pages[number] for number in run]))
            for run, volume in zip(runs, found, strict=True)
        ]


def read_stack(path: FilePath) -> Stack:
    """A file's pages in one array, with what a viewer needs: its axes, pixel size, unit and contrast."""
    pages, layout = list(read_pages(path)), geometry(path)
    if len({page.shape for page in pages}) > 1:
        raise ValueError(f"{path}: its pages differ in size; save them as separate files")
    axes, outer = layout.axes, layout.shape[:-2]
    if math.prod(outer) != len(pages):
        axes, outer = "IYX", (len(pages),)
    x, y = layout.pixel_size or (1, 1)
    sizes = {"X": x, "Y": y, "Z": layout.spacing or x, "I": layout.spacing or x}
    middle = np.atleast_3d(pages[len(pages) // 2])
    extents = [usual_extent(middle[..., channel]) for channel in range(middle.shape[2])]
    return Stack(
        Path(path),
        np.stack(pages),
        axes,
        (*outer, *middle.shape[:2]),
        tuple(sizes.get(axis, 1) for axis in axes),
        layout.unit if layout.pixel_size else None,
        [(low, high if high > low else low + max(1, abs(low))) for low, high in extents],
    )
