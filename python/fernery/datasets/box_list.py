"""What every reader of boxes fills in, and what it returns."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.names import class_name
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

    @property
    def ignore(self) -> list[NDArray[np.bool_]]:
        """Either of those, for `Detector.fit`."""
        return [a | b for a, b in zip(self.difficult, self.crowd, strict=True)]


class BoxList:
    """Images in the order in which they were first named. A box that is listed twice is kept once."""

    def __init__(self) -> None:
        self._images: dict[str, dict[tuple[Any, ...], None]] = {}
        self._stated_sizes: dict[str, tuple[float, float]] = {}

    def add_image(self, image: Path, width: Any = None, height: Any = None) -> None:
        """The size is that which the annotation states. Tools that do not know it write 0, or anything."""
        if (name := os.path.normpath(image)) not in self._images:
            if not image.is_file():
                raise ValueError(f"there is no image {image}")
            self._images[name] = {}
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
    ) -> None:
        x0, y0, x1, y1 = box
        if not (-1e9 < x0 <= x1 < 1e9 and -1e9 < y0 <= y1 < 1e9):
            raise ValueError(
                f"the box ({x0:g}, {y0:g}, {x1:g}, {y1:g}) of {image.name} is reversed or not finite"
            )
        row = (x0, y0, x1, y1), class_name(label or UNNAMED), difficult, crowd
        self._images[os.path.normpath(image)][row] = None

    def finish(self, split: str | None) -> BoxedImages:
        if not self._images:
            raise ValueError("it lists no images")

        def column(at: int, dtype: type) -> list[NDArray[Any]]:
            return [np.array([row[at] for row in rows], dtype) for rows in self._images.values()]

        boxes = [
            _upright(corners.reshape(-1, 4), image, self._stated_sizes.get(image))
            for image, corners in zip(self._images, column(0, float), strict=True)
        ]
        return BoxedImages(list(self._images), boxes, column(1, str), column(2, bool), column(3, bool), split)


def _upright(boxes: NDArray[Any], image: str, stated: tuple[float, float] | None) -> NDArray[Any]:
    """Boxes that were drawn on a picture of the stated size, on the upright image."""
    if stated is None or not len(boxes):
        return boxes
    size = upright_size(image)
    if np.allclose(stated, size, _SIZE_TOLERANCE, 1):
        return boxes
    if not np.allclose(stated[::-1], size, _SIZE_TOLERANCE, 1):
        raise ValueError(
            f"{image} is {size[0]} x {size[1]} pixels, but its boxes are for {stated[0]:g} x {stated[1]:g}; "
            "if it was resized, resize them too, and correct the size that the annotation states"
        )
    orientation = file_orientation(image)
    on_stored_pixels = swaps_axes(orientation) and (boxes[:, 2:] - 1 <= stated).all()
    return turn_boxes(boxes, orientation, size[::-1]) if on_stored_pixels else boxes
