"""One image's objects, in whichever form they were saved, as a map that numbers them from 1."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import objects as native
from fernery.datasets.mask_pairs import Pair, by_volume, pair_up
from fernery.datasets.masks import Mask, read_mask
from fernery.datasets.outlines import number_objects, read_outlines
from fernery.datasets.shapes import Polygon
from fernery.errors import naming
from fernery.io.images import ImageLike, Images, Pixels, image_list, pages_of, read_image
from fernery.io.volumes import Spacing, refuse_volumes, volume_list

Numbers = NDArray[np.int32]

_HIGHEST_NUMBER = 2**24
_PIECES_OF_AN_OBJECT = 2  # at most, on average; with more, the values are classes or colours used again


@dataclass(frozen=True)
class Outlines:
    """The polygons of each object's pieces, as (n, 2) values of x and y. `name` is for messages."""

    name: str
    objects: Sequence[Sequence[Polygon]]


@dataclass(frozen=True)
class _StoredArray:
    name: str
    page: int | None = None

    def open(self) -> NDArray[Any]:
        try:
            return np.lib.format.open_memmap(self.name, mode="r")
        except ValueError:
            raise ValueError(
                f"{self.name}: it is no plain array, and pickled objects are never loaded; "
                "if it is Cellpose's, save its masks as PNG or TIFF"
            ) from None


Objects = Iterable[ImageLike | Outlines] | NDArray[Any]


class ObjectPair(NamedTuple):
    """One picture and its objects, neither decoded. For a volume, `pair` is the first of its `slices`."""

    pair: Pair
    slices: Sequence[Pair] = ()

    @property
    def spacing(self) -> Spacing:
        """In pixels' widths."""
        return (self.pair.volume.gap or 1) if self.pair.volume is not None else 1, 1, 1

    def read_slices(self) -> tuple[list[Pixels], Numbers]:
        """Its slices and their Z×Y×X map. A picture is one slice."""
        if not self.slices:
            pixels, numbers = self.read()
            return [pixels], numbers[None]
        images, masks = zip(*(pair.read() for pair in self.slices), strict=True)
        for pair, image in zip(self.slices, images, strict=True):
            if image.shape != images[0].shape:
                raise ValueError(
                    f"{pair.image_name}: its shape is {image.shape}, but the first's is {images[0].shape}"
                )
        return list(images), numbered(replace(masks[0], pixels=np.stack([mask.pixels for mask in masks])))

    def no_object(self, pairs: int) -> ValueError:
        """The error for a set of so many pairs that has none."""
        return ValueError(f"{self.pair.mask_name}: it has no object{', nor has any other' * (pairs > 1)}")

    def read(self) -> tuple[Pixels, Numbers]:
        pair = self.pair
        source: object = pair.mask
        with naming(pair.image_name):
            pixels = read_image(pair.image)
        if isinstance(source, Outlines):
            numbers = number_objects(source.objects, pixels.shape)
            if 2 * np.count_nonzero(np.bincount(numbers.ravel())[1:]) < len(source.objects):
                height, width = numbers.shape
                raise ValueError(
                    f"{source.name}: most outlines enclose nothing of {pair.image_name}, "
                    f"which is {width} x {height} pixels"
                )
            return pixels, numbers
        if isinstance(source, _StoredArray):
            mask = read_mask(
                np.array(source.open()[... if source.page is None else source.page]), source.name
            )
        else:
            mask = pair.read_mask()
        return pixels, numbered(mask.fitted_to(pair.image, pixels.shape))


def pair_objects(
    images: Images, objects: Objects, *, volumes: bool = False, spacing: Spacing | None = None
) -> list[ObjectPair]:
    """An ObjectPair for each image, page of a TIFF stack, or volume."""
    listed: Any = volume_list if volumes else image_list
    pictures, entries = listed(images), listed(objects, "objects")
    if len(pictures) != len(entries) or not pictures:
        raise ValueError(f"there are {len(pictures)} images for {len(entries)} maps of objects")
    if volumes:
        slices = pair_up(
            pictures, [_volume_map(entry) for entry in entries], None, volumes=True, spacing=spacing
        )
        named = [
            pair._replace(mask_name=re.sub(r"^masks(?=\[\d+\] )", "objects", pair.mask_name))
            for pair in slices
        ]
        return [ObjectPair(own[0], own) for own in by_volume(named)]
    refuse_volumes(
        [e if isinstance(i, np.ndarray) else None for i, e in zip(pictures, entries, strict=True)],
        1,
        "objects",
    )
    rows = [row for given in zip(pictures, entries, strict=True) for row in _opened(*given)]
    pairs = []
    for pair in pair_up([image for image, _ in rows], [entry for _, entry in rows], None):
        source: object = pair.mask
        name = source.name if isinstance(source, Outlines | _StoredArray) else pair.mask_name
        name = re.sub(r"^masks(?=\[\d+\]$)", "objects", name)
        pairs.append(ObjectPair(pair._replace(mask_name=name)))
    return pairs


def _volume_map(entry: Any) -> Any:
    name = (
        entry.name
        if isinstance(entry, Outlines)
        else os.fspath(entry)
        if isinstance(entry, str | os.PathLike)
        else ""
    )
    suffix = Path(name).suffix.lower()
    if isinstance(entry, Outlines) or suffix in (".zip", ".roi", ".json"):
        raise ValueError(
            f"{name}: outlines do not say which are of one object, so a volume needs a numbered map"
        )
    return _StoredArray(name).open() if suffix == ".npy" else entry


def _opened(image: ImageLike, entry: Any) -> list[tuple[ImageLike, Any]]:
    """Rows of a page and its objects, if those are in a file that is no picture."""
    name = os.fspath(entry) if isinstance(entry, str | os.PathLike) else ""
    suffix = Path(name).suffix.lower()
    if suffix not in (".zip", ".roi", ".json", ".npy") and not isinstance(entry, Outlines):
        return [(image, entry)]
    pages = pages_of(image)
    found: Sequence[object] = [entry]
    if suffix == ".npy":
        array = _StoredArray(name).open()
        is_stack = len(pages) > 1 and array.ndim == 3
        found = [_StoredArray(name, page) for page in (range(len(array)) if is_stack else [None])]
    elif suffix == ".json":
        found = [Outlines(name, own) for own in read_outlines(name).outlines]
    elif suffix:
        from fernery.datasets.imagej_rois import read_rois

        found = [Outlines(name, own) for own in read_rois(name, image)]
    if len(found) != len(pages):
        raise ValueError(
            f"{name or entry.name}: it is for {len(found)} picture(s), but its image has {len(pages)}"
        )
    return list(zip(pages, found, strict=True))


def numbered(mask: Mask) -> Numbers:
    """A mask's own numbers, or those of its connected parts where a value cannot mean one object.

    Colours, and numbers that are too high to index a table, are replaced by their ranks.
    """
    _, lengths, run_values = mask.runs()
    values, which = np.unique(run_values, return_inverse=True)
    if mask.is_lossy and len(values) > 2:
        raise ValueError(f"{mask.name}: JPEG has smeared the objects' numbers; save the map as PNG or TIFF")
    if values[0] < 0:
        raise ValueError(
            f"{mask.name}: objects are numbered from 1 on a ground of 0, but it holds {values[0]}"
        )
    if values[0] == 0 or len(values) == 1:
        ground = 0
    elif mask.is_rgb:
        ground = values[np.bincount(which, lengths).argmax()]
    else:
        ground = values[0] if len(values) == 2 else 0
    is_object = values != ground
    own = np.cumsum(is_object) if mask.is_rgb or values[-1] > _HIGHEST_NUMBER else values
    numbers = np.repeat((own * is_object).astype(np.int32)[which], lengths).reshape(mask.pixels.shape)
    return split_if_reused(numbers.reshape(-1, *numbers.shape[-2:]), int(is_object.sum())).reshape(
        numbers.shape
    )


def split_if_reused(numbers: Numbers, count: int) -> Numbers:
    """A Z×Y×X map of `count` numbers as it is, or its connected parts if it has too few for its objects."""
    parts = native.parts(numbers)
    return parts if parts.max() > count == 1 or parts.max() > _PIECES_OF_AN_OBJECT * count else numbers
