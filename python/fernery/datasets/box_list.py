"""What every reader of boxes fills in, and what it returns."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery.boxes import clockwise, corners_of
from fernery.datasets import shapes
from fernery.datasets.names import class_name
from fernery.datasets.shapes import Polygon
from fernery.io.decoding import file_orientation, upright_size
from fernery.io.orientation import swaps_axes, turn_boxes

UNNAMED = "object"  # the one class where boxes have no labels
_SIZE_TOLERANCE = 0.02


@dataclass(frozen=True)
class BoxedImages:
    """Paths and their boxes. Each list has an entry for each image, with a row for each of its boxes."""

    images: list[str]
    boxes: list[NDArray[np.float64]]
    labels: list[NDArray[np.str_]]
    difficult: list[NDArray[np.bool_]]
    """Objects that a detector is neither taught nor expected to find."""
    crowd: list[NDArray[np.bool_]]
    """Regions of many objects, in which any number of detections is excused."""
    split: str | None = None
    """The split that was read, as the set spells it, if the set has any."""
    corners: list[NDArray[np.float64]] | None = None
    """If the set gives turned boxes, their (n, 4, 2) corners, clockwise. `boxes` then enclose them."""

    @property
    def ignore(self) -> list[NDArray[np.bool_]]:
        """Either of those, for `Detector.fit`."""
        return [a | b for a, b in zip(self.difficult, self.crowd, strict=True)]


class Object(NamedTuple):
    """One annotated object. It has `corners` if it was drawn as a turned box or with four points."""

    label: str
    box: tuple[float, ...]
    difficult: bool
    crowd: bool
    corners: Polygon | None
    outline: Sequence[Polygon]


class BoxList:
    """Images in the order in which they were first named. An object that is listed twice is kept once."""

    def __init__(self, *, outlines: bool = False) -> None:
        self.wants_outlines = outlines
        """Whether to read outlines that come with their boxes, and so cost time for nothing otherwise."""
        self._passed_over: Counter[str] = Counter()
        self._images: dict[str, dict[tuple[Any, ...], Object]] = {}
        self._stated_sizes: dict[str, tuple[float, float]] = {}

    @property
    def images(self) -> list[str]:
        return list(self._images)

    def add_image(self, image: Path, width: Any = None, height: Any = None) -> None:
        """The size is that which the annotation states. Tools that do not know it write 0, or anything."""
        self._images.setdefault(name := os.path.normpath(image), {})
        with suppress(TypeError, ValueError):
            if float(width) > 1 and float(height) > 1:
                self._stated_sizes[name] = float(width), float(height)

    def add_box(
        self,
        image: Path,
        label: str | None,
        box: Sequence[float],
        difficult: bool = False,
        crowd: bool = False,
        *,
        rotation: float = 0,
        outline: Sequence[Polygon] = (),
    ) -> None:
        """`rotation` turns the box about its centre, in degrees clockwise."""
        _check(box, image)
        if rotation % 360:
            self.add_corners(image, label, corners_of(box, rotation)[0], difficult, crowd)
        else:
            self._add(image, Object(label or UNNAMED, tuple(box), difficult, crowd, None, outline))

    def add_corners(
        self, image: Path, label: str | None, corners: Polygon, difficult: bool = False, crowd: bool = False
    ) -> None:
        _check(box := shapes.box_around(corners), image)
        self._add(image, Object(label or UNNAMED, tuple(box), difficult, crowd, corners, [corners]))

    def add_outline(
        self, image: Path, label: str | None, pieces: Sequence[Polygon], difficult: bool = False
    ) -> None:
        if len(pieces) == 1 and len(pieces[0]) == 4:
            self.add_corners(image, label, pieces[0], difficult)
        else:
            self.add_box(image, label, shapes.box_around(np.concatenate(pieces)), difficult, outline=pieces)

    def _add(self, image: Path, item: Object) -> None:
        item = item._replace(label=class_name(item.label))
        key = (*item[:4], *(piece.tobytes() for piece in item.outline))
        self._images[os.path.normpath(image)][key] = item

    def pass_over(self, kind: str) -> None:
        """Counts a shape that encloses nothing, such as a point or a line."""
        self._passed_over[kind] += 1

    def warn_of_shapes(self, source: Path) -> None:
        if counts := ", ".join(f"{count} of the kind {kind}" for kind, count in self._passed_over.items()):
            warnings.warn(f"{source}: shapes that enclose nothing are left out: {counts}", stacklevel=4)

    def keep(self, images: Sequence[str]) -> None:
        self._images = {image: self._images[image] for image in images}

    def objects(self, image: str) -> list[Object]:
        """An image's objects, on the upright picture."""
        items, stated = list(self._images[image].values()), self._stated_sizes.get(image)
        if stated is None or not items or not _are_on_stored_pixels(items, image, stated):
            return items
        orientation, shape = file_orientation(image), upright_size(image)[::-1]

        def moved(points: Polygon) -> Polygon:
            return turn_boxes(np.hstack([points, points]), orientation, shape)[:, :2]

        return [
            item._replace(
                box=tuple(shapes.box_around(moved(corners_of(item.box)[0]))),
                corners=None if item.corners is None else moved(item.corners),
                outline=[moved(piece) for piece in item.outline],
            )
            for item in items
        ]

    def boxed_images(self, split: str | None) -> BoxedImages:
        objects = [self.objects(image) for image in self._images]

        def column(value: Callable[[Object], Any], dtype: type, *shape: int) -> list[NDArray[Any]]:
            return [np.array(list(map(value, items)), dtype).reshape(-1, *shape) for items in objects]

        # Among freehand outlines, a few have four points by chance.
        four = sum(item.corners is not None for items in objects for item in items)
        other = sum(any(len(piece) != 4 for piece in item.outline) for items in objects for item in items)
        return BoxedImages(
            self.images,
            column(attrgetter("box"), float, 4),
            column(attrgetter("label"), str),
            column(attrgetter("difficult"), bool),
            column(attrgetter("crowd"), bool),
            split,
            column(_corners, float, 4, 2) if four > other else None,
        )


def _check(box: Sequence[float], image: Path) -> None:
    x0, y0, x1, y1 = box
    if not (-1e9 < x0 <= x1 < 1e9 and -1e9 < y0 <= y1 < 1e9):
        raise ValueError(
            f"the box ({x0:g}, {y0:g}, {x1:g}, {y1:g}) of {image.name} is reversed or not finite"
        )


def _corners(item: Object) -> Polygon:
    if item.corners is not None:
        return clockwise(item.corners)
    if len(item.outline) > 1 or any(len(piece) != 4 for piece in item.outline):
        return clockwise(shapes.smallest_rectangle(np.concatenate(item.outline)))
    return corners_of(item.box).reshape(4, 2)


def _are_on_stored_pixels(items: Sequence[Object], image: str, stated: tuple[float, float]) -> bool:
    """Whether objects that were drawn on a picture of the stated size ignore its EXIF orientation."""
    size = upright_size(image)
    if np.allclose(stated, size, _SIZE_TOLERANCE, 1):
        return False
    if not np.allclose(stated[::-1], size, _SIZE_TOLERANCE, 1):
        raise ValueError(
            f"{image} is {size[0]} x {size[1]} pixels, but its boxes are for {stated[0]:g} x {stated[1]:g}; "
            "if it was resized, resize them too, and correct the size that the annotation states"
        )
    ends = np.array([item.box[2:] for item in items])
    return swaps_axes(file_orientation(image)) and bool((ends - 1 <= stated).all())
