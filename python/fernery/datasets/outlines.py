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


class OutlinedImages(NamedTuple):
    """For each image, its objects' outlines. An outline is the polygons of the object's pieces."""

    images: list[str]
    outlines: list[list[Sequence[Polygon]]]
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
    return OutlinedImages(listed.images, [[item.outline for item in items] for items in objects], name)


def number_objects(outlines: Sequence[Sequence[Polygon]], shape: tuple[int, ...]) -> NDArray[np.int32]:
    """A map of an image of this shape, in which object i is i + 1. Later objects cover earlier ones.

    A pixel is inside a polygon if its centre is, as in ImageJ and COCO. OpenCV would add those it cuts.
    """
    numbered = np.zeros(shape[:2], np.int32)
    for number, pieces in enumerate(outlines, 1):
        for piece in pieces:
            _fill(numbered, piece - 0.5, number)
    return numbered


def _fill(numbered: NDArray[np.int32], points: Polygon, number: int) -> None:
    """By the even-odd rule. Whole numbers are the pixels' centres."""
    firsts = np.ceil(points).clip(0, numbered.shape[::-1]).astype(np.int64)
    (left, top), (right, bottom), rows = firsts.min(axis=0), firsts.max(axis=0), firsts[:, 1]
    starts, counts = np.minimum(rows, np.roll(rows, -1)), np.abs(rows - np.roll(rows, -1))
    edge = np.repeat(np.arange(len(points)), counts)
    y = np.arange(len(edge)) + (starts + counts - counts.cumsum())[edge]
    # Each edge is taken downwards, so that two objects that share it agree on where it crosses a row.
    ends = np.stack([points, np.roll(points, -1, axis=0)])[:, edge]
    (x0, y0), (x1, y1) = np.where(ends[0, :, 1:] < ends[1, :, 1:], ends, ends[::-1]).transpose(0, 2, 1)
    x = np.ceil(x0 + (y - y0) * (x1 - x0) / (y1 - y0)).clip(left, right).astype(np.int64)
    crossings = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(crossings, (y - top, x - left), True)
    numbered[top:bottom, left:right][np.logical_xor.accumulate(crossings, axis=1)[:, :-1]] = number
