"""Objects that were drawn as polygons, in LabelMe, COCO, CVAT, Label Studio or YOLO."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.box_list import BoxList
from fernery.datasets.boxes import read_into
from fernery.datasets.shapes import Polygon
from fernery.datasets.splits import Split

_FRACTION_BITS = 4


class OutlinedImages(NamedTuple):
    """For each image, its objects' outlines and labels. An outline is the polygons of the object's pieces."""

    images: list[str]
    outlines: list[list[Sequence[Polygon]]]
    labels: list[list[str]]
    split: str | None


def read_outlines(
    path: str | os.PathLike[str], split: str = "train", *, exact: bool = False
) -> OutlinedImages:
    """As `read_boxes`, for a set in which every object has an outline. Crowds are left out."""
    listed = BoxList(outlines=True)
    name = read_into(listed, Path(path), Split(split, exact))
    objects = [[item for item in listed.objects(image) if not item.crowd] for image in listed.images]
    for image, items in zip(listed.images, objects, strict=True):
        if bare := [item.label for item in items if not item.outline]:
            raise ValueError(f"{path}: a {bare[0]!r} of {image} has a box or a bitmap, but no polygon")
    outlines = [[item.outline for item in items] for items in objects]
    return OutlinedImages(
        listed.images, outlines, [[item.label for item in items] for items in objects], name
    )


def number_objects(outlines: Sequence[Sequence[Polygon]], shape: tuple[int, ...]) -> NDArray[np.int32]:
    """A map of an image of this shape, in which object i is i + 1. Later objects cover earlier ones."""
    import cv2

    numbered = np.zeros(shape[:2], np.int32)
    for number, pieces in enumerate(outlines, 1):
        for piece in pieces:
            # OpenCV puts whole numbers at the pixels' centres.
            points = np.rint((piece - 0.5) * 2**_FRACTION_BITS).clip(-(2**30), 2**30).astype(np.int32)
            cv2.fillPoly(numbered, [points], (number,), shift=_FRACTION_BITS)
    return numbered
