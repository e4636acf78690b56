"""Matching images with their masks, page by page."""

import math
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fernery.datasets.drawn_masks import DrawnMask
from fernery.datasets.masks import Mask, read_mask
from fernery.errors import naming
from fernery.io.images import (
    ImageLike,
    Images,
    Page,
    Pixels,
    image_list,
    image_name,
    pages_of,
    paired_pages,
    read_image,
)
from fernery.io.volumes import Spacing, Volume, refuse_volumes, volume_list, volumes_of


class Pair(NamedTuple):
    """One picture and its mask, neither decoded, and what to call each in a message."""

    image: ImageLike
    mask: ImageLike
    image_name: str
    mask_name: str
    is_strokes: bool
    volume: Volume | None = None
    """The volume whose slice `z` the picture is."""
    z: int = 0

    def read_mask(self) -> Mask:
        return read_mask(self.mask, self.mask_name, strokes=self.is_strokes)

    def read(self) -> tuple[Pixels, Mask]:
        with naming(self.image_name):
            pixels = read_image(self.image)
        return pixels, self.read_mask().fitted_to(self.image, pixels.shape)


def pair_up(
    images: Images,
    masks: Images | None,
    strokes: Images | None,
    *,
    volumes: bool = False,
    spacing: Spacing | None = None,
) -> list[Pair]:
    """A Pair for each image, page of a stack, or slice of a volume. One whose strokes are None has none."""
    given, argument = (masks, "masks") if strokes is None else (strokes, "strokes")
    if given is None or (masks is not None and strokes is not None):
        raise ValueError("give either masks or strokes=, but not both")
    listed = volume_list if volumes else image_list
    pictures, labels = listed(images), listed(given, argument)
    if len(labels) < len(pictures):
        lacking = image_name(pictures[len(labels)], len(labels))
        raise ValueError(
            f"{lacking}: it has no mask; {len(pictures)} images came with {len(labels)} {argument}"
        )
    if len(labels) > len(pictures) or not pictures:
        raise ValueError(f"there are {len(pictures)} images for {len(labels)} {argument}")
    if not volumes:
        refuse_volumes(pictures, None)
        is_array = [not isinstance(picture, str | os.PathLike) for picture in pictures]
        refuse_volumes((m if own else None for m, own in zip(labels, is_array, strict=True)), 1, argument)
    pairs: list[Pair] = []
    for index, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        if label is None and strokes is not None:
            continue
        if label is None:
            raise ValueError(f"{image_name(picture, index)}: it has no mask")
        if volumes:
            names = image_name(picture, index), image_name(label, index, argument)
            pairs += _slice_pairs(picture, label, *names, strokes is not None, spacing)
            continue
        is_drawn = isinstance(label, DrawnMask)
        mask_pages: Sequence[ImageLike]
        pages, mask_pages = (pages_of(picture), [label]) if is_drawn else paired_pages(picture, label)
        if len(pages) > 1 and not isinstance(label, str | os.PathLike) and len(label) == len(pages):  # type: ignore[arg-type]
            mask_pages = [np.asarray(page) for page in label]  # type: ignore[union-attr]
        if len(pages) != len(mask_pages):
            raise ValueError(
                f"{image_name(label, index, argument)}: the mask has {len(mask_pages)} page(s), "
                f"but {image_name(picture, index)} has {len(pages)}"
            )
        pairs += [
            Pair(page, mask, image_name(page, index), image_name(mask, index, argument), strokes is not None)
            for page, mask in zip(pages, in_order_of(pages, mask_pages), strict=True)
        ]
    if not pairs:
        raise ValueError("none of the images has strokes")
    return pairs


def in_order_of(pages: Sequence[ImageLike], masks: Sequence[ImageLike]) -> Sequence[ImageLike]:
    """Each page's mask, where two files of as many pages may store their axes, say Z and T, in two orders."""
    if not isinstance(image := pages[0], Page) or not isinstance(mask := masks[0], Page):
        return masks
    from fernery.io.tiff import geometry

    own, other = geometry(image.path), geometry(mask.path)
    if any(len(found.axes) < 4 or math.prod(found.shape[:-2]) != len(pages) for found in (own, other)):
        return masks
    extents = set(zip(other.axes[:-2], other.shape, strict=False))
    shared = [
        axis for axis, n in zip(own.axes, own.shape, strict=True) if axis != "I" and (axis, n) in extents
    ]
    places, numbers = (
        np.moveaxis(
            np.arange(len(pages)).reshape(found.shape[:-2]),
            [found.axes.index(axis) for axis in shared],
            range(-len(shared), 0),
        )
        for found in (own, other)
    )
    if places.ndim == numbers.ndim and places.shape != numbers.shape:
        raise ValueError(
            f"{os.fspath(mask.path)}: the mask has the axes {other.axes} and the shape {other.shape}, "
            f"but {os.fspath(image.path)} has {own.axes} and {own.shape}"
        )
    return [masks[number] for number in numbers.ravel()[places.ravel().argsort()]]


def _slice_pairs(
    image: Any, mask: Any, name: str, mask_name: str, is_strokes: bool, spacing: Spacing | None
) -> Iterator[Pair]:
    masks = volumes_of(mask, mask_name, channels=1)
    volumes = volumes_of(image, name, spacing, 1 if len(masks) > 1 else None)
    if len(masks) == 1 < len(volumes) and len(masks[0]) == len(volumes) * len(volumes[0]):
        # A plain stack, with a page for each of the image's.
        flat = masks[0].slices
        masks = [Volume([flat[page.index] for page in volume.slices], mask_name) for volume in volumes]
    found, wanted = (f"{len(own)} volume(s) of {len(own[0])} slice(s)" for own in (masks, volumes))
    if found != wanted:
        raise ValueError(f"{mask_name}: the mask has {found}, but {name} has {wanted}")
    for volume, own in zip(volumes, masks, strict=True):
        for z in range(len(volume)):
            if (labels := own.slices[z]) is not None or not is_strokes:
                yield Pair(
                    volume.slices[z], labels, volume.slice_name(z), own.slice_name(z), is_strokes, volume, z
                )


def by_volume(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """The slices of each volume together, and each picture alone."""
    groups: list[list[Pair]] = []
    for pair in pairs:
        if not groups or pair.volume is None or pair.volume is not groups[-1][0].volume:
            groups.append([])
        groups[-1].append(pair)
    return groups
