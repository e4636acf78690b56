"""Volumes as users give them (TIFF stacks, arrays, lists of slices), read a slice at a time."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery.arguments import number
from fernery.errors import naming
from fernery.io import decoding
from fernery.io.images import (
    ImageLike,
    Images,
    Page,
    Pixels,
    image_list,
    image_name,
    map_pages,
    pages_of,
    read_image,
)
from fernery.parallel import ordered_map

Spacing = tuple[float, float, float]
"""The size of a voxel along z, y and x."""

_MOST_COLOURS = 4
_MOST_GAP = 1000
_REMEDY = "if it is a Z×Y×X volume, train with volumes=True"


@dataclass(frozen=True, eq=False)
class Volume:
    """One time point. `slices` is an array, or a sequence of images; neither is read until it is needed."""

    slices: Any
    name: str
    spacing: Spacing | None = None
    unit: str | None = None
    is_picture: bool = False
    """Whether it was given as one picture, so that its results have no Z axis."""

    def __len__(self) -> int:
        return int(self.slices.shape[0]) if hasattr(self.slices, "shape") else len(self.slices)

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        height, width = self.read(0).shape[:2]
        return len(self), height, width

    @property
    def gap(self) -> float:
        """The distance between slices in pixels' widths, or 0 if it is not known."""
        if self.spacing is None:
            return 0
        z, y, x = self.spacing
        return min(_MOST_GAP, max(1 / _MOST_GAP, z / math.sqrt(y * x)))

    def read(self, z: int) -> Pixels:
        with naming(self.name):
            return read_image(self.slices[z])

    def slice_name(self, z: int) -> str:
        is_file = isinstance(self.slices, list) and isinstance(self.slices[z], str | os.PathLike | Page)
        if is_file or self.is_picture:
            return image_name(self.slices[z]) if is_file else self.name
        return f"{self.name} (slice {z + 1})"


def checked_spacing(spacing: Any, volumes: bool) -> Spacing | None:
    if spacing is None:
        return None
    if not volumes:
        raise ValueError("spacing applies only to volumes; set volumes=True, or --volumes")
    if not isinstance(spacing, Sequence | np.ndarray) or isinstance(spacing, str) or len(spacing) != 3:
        raise ValueError(
            f"spacing must be a voxel's size along z, y and x, such as (5, 1, 1), not {spacing!r}"
        )
    z, y, x = (number("each size in spacing", size, 1e-15, 1e15) for size in spacing)
    return z, y, x


def spacing_for(gap: float | None, volumes: Any, spacing: Any) -> Spacing | None:
    """Checks the settings of a fitted model, whose `gap` is None if it is of pictures."""
    if volumes and gap is None:
        raise ValueError("the model was trained on pictures; train it again with volumes=True, or --volumes")
    return checked_spacing(spacing, gap is not None)


def volume_list(images: Images, argument: str = "images") -> Sequence[Any]:
    """As `image_list`. An array is a batch, or a run of time points, if it is N×Z×Y×X or N×Z×Y×X×C."""
    shape: Sequence[int] = getattr(images, "shape", ())
    if len(shape) == 3 or (len(shape) == 4 and shape[3] <= _MOST_COLOURS):
        raise ValueError(f"{argument} must be a list, not a single volume; for one volume, pass [volume]")
    return image_list(images, argument)


def volumes_of(
    image: Any, name: str, spacing: Spacing | None = None, channels: int | None = None
) -> list[Volume]:
    """A Volume for each time point. `spacing` is for an image that does not state its own.

    An array of four axes is Z×Y×X×C, unless `channels` is given and its last axis cannot be those: then it is
    T×Z×Y×X. Anything with a `shape` that gives a slice when indexed will do, such as a memory map.
    """
    if isinstance(image, Volume):
        return [image if image.spacing else replace(image, spacing=spacing)]
    if isinstance(image, str | os.PathLike):
        with naming(name):
            return _of_file(image, name, spacing)
    if isinstance(image, list | tuple) and image:
        return [Volume(list(image), name, spacing)]
    shape = tuple(getattr(image, "shape", ()))
    if len(shape) < 3 or (len(shape) == 3 and shape[2] == 3):
        return [Volume([image], name, spacing, is_picture=True)]
    if len(shape) > 5 or 0 in shape:
        raise ValueError(
            f"{name}: a volume must have the shape Z×Y×X or Z×Y×X×C and some voxels, not {shape}"
        )
    if len(shape) == 5 or (len(shape) == 4 and channels is not None and channels != shape[3] > _MOST_COLOURS):
        return [Volume(image[t], _at_time(name, t, shape[0]), spacing) for t in range(shape[0])]
    return [Volume(image, name, spacing)]


def _of_file(path: str | os.PathLike[str], name: str, spacing: Spacing | None) -> list[Volume]:
    pages, unit = pages_in_volumes(path), None
    if not Path(path).is_file() or not decoding.is_tiff(path):
        return [Volume(pages, name, spacing, is_picture=len(pages) == 1)]
    from fernery.io.tiff import geometry

    found = geometry(path)
    if found.pixel_size or found.spacing:
        x, y = found.pixel_size or (1, 1)
        if z := found.spacing or (None if spacing else found.implied_spacing):
            spacing, unit = (z, y, x), found.unit or "unit"
        elif spacing:  # it gives the voxel's shape, and the file its size
            spacing, unit = (spacing[0] * x / spacing[2], y, x), found.unit or "unit"
    if len(found.shape) == 2:
        return [Volume(pages, name, spacing, unit, is_picture=len(pages) == 1)]
    axes = found.axes[:-2]
    if (depth := max(axes.find("Z"), -1 if "Z" in axes else axes.rfind("I"))) < 0:
        raise ValueError(
            f"its axes are {found.axes}, so its pages are not slices; if they are, save it with a Z axis"
        )
    numbers = np.moveaxis(np.arange(len(pages)).reshape(found.shape[:-2]), depth, -1)
    rows = numbers.reshape(-1, found.shape[depth]).tolist()
    return [
        Volume([pages[n] for n in row], _at_time(name, t, len(rows)), spacing, unit)
        for t, row in enumerate(rows)
    ]


def pages_in_volumes(path: str | os.PathLike[str]) -> list[ImageLike]:
    """`pages_of` a file of volumes. tifffile stores three or four slices as one page of colours."""
    pages = pages_of(path)
    return pages if len(pages) > 1 else pages_of(path, slices=True)


def _at_time(name: str, number: int, count: int) -> str:
    return name if count == 1 else f"{name} (volume {number + 1})"


def refuse_volumes(images: Iterable[Any], channels: int | None, argument: str = "images") -> None:
    """For a model of pictures with so many channels, or any number: says what to do with a volume's array."""
    for index, image in enumerate(images):
        shape: Sequence[int] = getattr(image, "shape", ())
        if len(shape) > 3 or (
            len(shape) == 3 and channels not in (None, shape[2]) and shape[2] > _MOST_COLOURS
        ):
            wanted = "H×W or H×W×C" if channels is None else f"that of a picture with {channels} channel(s)"
            raise ValueError(f"{argument}[{index}]: the shape {shape} is not {wanted}; {_REMEDY}")


def map_images_or_volumes(
    work: Callable[[Pixels | Volume], NDArray[Any]],
    images: Images,
    volumes: bool,
    spacing: Spacing | None,
    channels: int,
    n_jobs: int | None,
) -> list[NDArray[Any]]:
    """work(pixels) by `map_pages`; or work(volume), with a first axis where there are time points."""
    if not volumes:
        refuse_volumes(listed := image_list(images), channels)
        return map_pages(work, listed, n_jobs)
    found = [
        volumes_of(image, image_name(image, index), spacing, channels)
        for index, image in enumerate(volume_list(images))
    ]
    flat = [volume for own in found for volume in own]
    results = iter(list(ordered_map(partial(_on_volume, work), flat, n_jobs, "predicting")))
    return [np.stack([next(results) for _ in own]) if len(own) > 1 else next(results) for own in found]


def _on_volume(work: Callable[[Volume], NDArray[Any]], volume: Volume) -> NDArray[Any]:
    with naming(volume.name):
        result = work(volume)
    return np.asarray(result[0]) if volume.is_picture else result
