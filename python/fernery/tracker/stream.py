"""Long-term tracking of one object from one box."""

import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import track as native
from fernery.arguments import filled, whole
from fernery.io.images import ImageLike, read_image


@dataclass(frozen=True)
class Sighting:
    """Where the target is in one frame."""

    box: tuple[float, float, float, float]
    """(x0, y0, x1, y1) in pixels. It reaches past the frame's edge when the target does."""
    confidence: float
    """From 0 to 1: how like the target it looks, allowing for how much that varies. It is no probability."""


class Tracker:
    """Follows an object through a video, says when it is lost, and finds it again anywhere in the frame.

    A tracker is the state of one stream: it runs on the calling thread, with the GIL released, and cannot be
    saved. Frames are paths or arrays, RGB or grey, all of one size.

    Args:
        lost_below: a followed target is lost when its confidence falls below this. None is the default.
        found_above: a lost target is found again at this confidence. None is the default.
        random_state: the seed. The same seed and frames give the same boxes.
    """

    def __init__(
        self, *, lost_below: float | None = None, found_above: float | None = None, random_state: int = 0
    ) -> None:
        seed = whole("random_state", random_state, 0, 2**32 - 1)
        given = {"lost_below": lost_below, "found_above": found_above, "seed": seed}
        values = {name: value for name, value in given.items() if value is not None}
        self._native: native.Tracker = native.Tracker(filled(native.TrackerSettings(), values))
        # Without it, init on one thread could free what update is reading on another.
        self._turn: threading.Lock = threading.Lock()

    def init(self, frame: ImageLike, box: ArrayLike) -> Sighting:
        """Forgets any earlier target, and learns the one in box = (x0, y0, x1, y1).

        Returns the part of the box that is inside the frame, which is what is learned. If that part is empty
        or under 4 pixels a side, raises ValueError and keeps the earlier target.
        """
        try:
            corners = np.asarray(box, float).reshape(4).tolist()
        except (TypeError, ValueError):
            raise ValueError(f"a box must be four numbers, (x0, y0, x1, y1), not {box!r}") from None
        pixels = read_image(frame)
        with self._turn:
            return Sighting(*self._native.init(pixels, corners))

    def update(self, frame: ImageLike) -> Sighting | None:
        """The target in the next frame, or None while it is lost."""
        pixels = read_image(frame)
        with self._turn:
            found = self._native.update(pixels)
        return None if found is None else Sighting(*found)


def draw_sighting(frame: ImageLike, sighting: Sighting | None, *others: Sighting | None) -> NDArray[np.uint8]:
    """An RGB copy of the frame, with the box and its confidence on it unless the target is lost.

    With other targets' sightings, each box has its own colour and its number, counted from 1.
    """
    from fernery.io.drawing import class_colour, draw_boxes

    seen = {index: one for index, one in enumerate([sighting, *others]) if one is not None}
    labels = [f"{index + 1}: " * bool(others) + f"{one.confidence:.2f}" for index, one in seen.items()]
    return draw_boxes(frame, [one.box for one in seen.values()], labels, [*map(class_colour, seen)])
