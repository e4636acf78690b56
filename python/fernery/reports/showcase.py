"""What a task's demo hands to the report of them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from fernery.io.drawing import to_display
from fernery.io.images import ImageLike
from fernery.reports.page import Section

PANEL = (480, 360)

_GUTTER, _LETTERS = 3, 23


@dataclass
class Showcase:
    """What one task's demo did."""

    title: str
    """The job in a word or two, such as "Sort specimens"."""
    given: str
    """What it learned from, such as "15 pictures of each kind"."""
    headline: str
    """One line with the measured result."""
    picture: NDArray[np.uint8]
    """An RGB picture of a result, about 4:3."""
    sections: Sequence[Section] = ()
    """More for the report."""


def panel(tiles: Sequence[tuple[ImageLike, str]], columns: int = 1) -> NDArray[np.uint8]:
    """A showcase's picture: a grid of the tiles' middles, each tagged in letters that bear shrinking."""
    width, height = (PANEL[0] + _GUTTER) // columns, (PANEL[1] + _GUTTER) // -(-len(tiles) // columns)
    sheet = Image.new("RGB", PANEL, "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(_LETTERS)
    for index, (image, tag) in enumerate(tiles):
        left, top = index % columns * width, index // columns * height
        tile = ImageOps.fit(Image.fromarray(to_display(image)), (width - _GUTTER, height - _GUTTER))
        sheet.paste(tile, (left, top))
        pen.rectangle((left, top, left + font.getlength(tag) + 12, top + _LETTERS + 7), (25, 35, 30))
        pen.text((left + 6, top + 1), tag, "white", font)
    return np.array(sheet)
