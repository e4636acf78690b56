"""Matching images with their masks, page by page."""

import os
from typing import NamedTuple

import numpy as np

from fernery.datasets.drawn_masks import DrawnMask
from fernery.datasets.masks import Mask, read_mask
from fernery.errors import naming
from fernery.io.images import (
    ImageLike,
    Images,
    Pixels,
    image_list,
    image_name,
    pages_of,
    paired_pages,
    read_image,
)


class Pair(NamedTuple):
    """One picture and its mask, neither decoded, and what to call each in a message."""

    image: ImageLike
    mask: ImageLike
    image_name: str
    mask_name: str
    is_strokes: bool

    def read_mask(self) -> Mask:
        return read_mask(self.mask, self.mask_name, strokes=self.is_strokes)

    def read(self) -> tuple[Pixels, Mask]:
        with naming(self.image_name):
            pixels = read_image(self.image)
        return pixels, self.read_mask().fitted_to(self.image, pixels.shape)


def pair_up(images: Images, masks: Images | None, strokes: Images | None) -> list[Pair]:
    """A Pair for each image, or for each page of a TIFF stack. An image whose strokes are None has none."""
    given, argument = (masks, "masks") if strokes is None else (strokes, "strokes")
    if given is None or (masks is not None and strokes is not None):
        raise ValueError("give either masks or strokes=, but not both")
    pictures, labels = image_list(images), image_list(given, argument)
    if len(labels) < len(pictures):
        lacking = image_name(pictures[len(labels)], len(labels))
        raise ValueError(
            f"{lacking}: it has no mask; {len(pictures)} images came with {len(labels)} {argument}"
        )
    if len(labels) > len(pictures) or not pictures:
        raise ValueError(f"there are {len(pictures)} images for {len(labels)} {argument}")
    pairs = []
    for index, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        if label is None and strokes is not None:
            continue
        if label is None:
            raise ValueError(f"{image_name(picture, index)}: it has no mask")
        is_drawn = isinstance(label, DrawnMask)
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
            for page, mask in zip(pages, mask_pages, strict=True)
        ]
    if not pairs:
        raise ValueError("none of the images has strokes")
    return pairs
