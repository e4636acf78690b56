"""Label maps drawn over their pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery.arguments import choice, flag
from fernery.io.drawing import Colour, draw_legend, to_display
from fernery.io.images import ImageLike

STYLES = {"fill": False, "outline": True}
_BAND_PIXELS = 2**20


@dataclass(frozen=True)
class Overlay:
    """How a model's classes are shown. The class at `background`, if any, is left clear."""

    colours: NDArray[np.uint8]
    names: Sequence[str]
    background: int | None
    style: str = "fill"
    legend: bool = True

    def __post_init__(self) -> None:
        choice("style", self.style, STYLES)
        flag("legend", self.legend)

    def __call__(self, image: ImageLike, indices: NDArray[Any]) -> NDArray[np.uint8]:
        """RGB bytes of the image's size. An index of -1 also leaves a pixel as it is."""
        shown, rows = to_display(image), max(1, _BAND_PIXELS // indices.shape[1])
        # For each class, and last for -1: the bits that a pixel loses, and the colour that is then added.
        is_outline, colours = STYLES[self.style], np.pad(self.colours, [(0, 1), (0, 0)])
        shifts, tints = np.full_like(colours, 8 if is_outline else 1), colours if is_outline else colours // 2
        clear = [-1] if self.background is None else [-1, self.background]
        shifts[clear] = tints[clear] = 0
        present = np.zeros(len(colours), bool)
        for top in range(0, len(indices), rows):
            band, classes = shown[top : top + rows], indices[top : top + rows]
            drawn = _borders(indices, top, top + len(classes)) if is_outline else ...
            chosen = classes[drawn].astype(np.intp)
            present[chosen] = True
            band[drawn] = (band[drawn] >> shifts.take(chosen, axis=0)) + tints.take(chosen, axis=0)
        present[clear] = False
        if self.legend:
            entries: list[tuple[str, Colour]] = [
                (self.names[c], tuple(self.colours[c].tolist())) for c in np.flatnonzero(present).tolist()
            ]
            draw_legend(shown, entries)
        return shown


def _borders(indices: NDArray[Any], top: int, bottom: int) -> NDArray[np.bool_]:
    """Which pixels of these rows lie near another class. Lines are thicker in a larger picture."""
    import cv2

    reach = max(1, round(max(indices.shape) / 1000))
    first = max(0, top - reach)
    square = np.ones((2 * reach + 1,) * 2, np.uint8)
    changes = cv2.morphologyEx(indices[first : bottom + reach].astype(np.int16), cv2.MORPH_GRADIENT, square)
    return np.asarray(changes[top - first : bottom - first] > 0)
