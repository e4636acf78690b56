"""What a detector finds in one image."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery.boxes import corners_of
from fernery.io.images import ImageLike


@dataclass(frozen=True, eq=False)
class Detections:
    """The n objects found in one image, best first."""

    boxes: NDArray[np.float32]
    """(n, 4): x0, y0, x1, y1 in pixels, inside the image."""
    scores: NDArray[np.float32]
    """(n,), from 0 to 1."""
    labels: NDArray[Any]
    """(n,), from the detector's `classes_`."""
    parts: NDArray[np.float32] | None = None
    """(n, parts, 4) boxes from a model that uses the structure kernel, and otherwise None."""
    corners: NDArray[np.float32] | None = None
    """(n, 4, 2) turned boxes, clockwise, from a model with `any_angle`. `boxes` are then around them."""
    angles: NDArray[np.float32] | None = None
    """(n,): the direction of each one's first side, in degrees clockwise from +x, from 0 to under 360."""

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def outlines(self) -> NDArray[np.floating[Any]]:
        """(n, 4, 2): `corners`, or those of the upright boxes if there are none."""
        return corners_of(self.boxes) if self.corners is None else self.corners

    def draw(self, image: ImageLike, classes: Iterable[Any] = ()) -> NDArray[np.uint8]:
        """An RGB copy of the image with the boxes on it. A class's place in `classes` fixes its colour."""
        from fernery.io.drawing import class_colour, draw_boxes, draw_outlines

        places = {label: place for place, label in enumerate(dict.fromkeys([*classes, *self.labels]))}
        if self.parts is not None:
            image = draw_boxes(image, self.parts, colours=[(255, 255, 255)] * (self.parts.size // 4))
        captions = [f"{label} {score:.2f}" for label, score in zip(self.labels, self.scores, strict=True)]
        return draw_outlines(
            image, self.outlines, captions, [class_colour(places[label]) for label in self.labels]
        )
