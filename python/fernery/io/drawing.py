"""Boxes, outlines and labels drawn on pictures."""

import colorsys
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont

from fernery._core import usual_extent
from fernery.io.images import ImageLike, read_image

Colour = tuple[int, int, int]

# Matplotlib's DejaVu covers Latin, Greek and Cyrillic; these system fonts, where present, cover far more.
_WIDE_FONTS = ("NotoSansCJK-Regular.ttc", "wqy-microhei.ttc", "Arial Unicode.ttf", "msyh.ttc")
_LONGEST_NAME = 32
_NO_SUCH_CHARACTER = "\U0010ffff"


def class_colour(index: int) -> Colour:
    """A bright colour for each class. Steps of the golden angle keep neighbours far apart."""
    red, green, blue = colorsys.hsv_to_rgb((0.33 + 0.618034 * index) % 1, 0.75, 1 - 0.15 * (index // 5 % 3))
    return round(255 * red), round(255 * green), round(255 * blue)


def to_display(image: ImageLike) -> NDArray[np.uint8]:
    """Any image as new H×W×3 bytes, only for looking at: deep data is stretched to its own extremes.

    Hot pixels and marks for missing data do not count among those.
    """
    pixels = np.atleast_3d(read_image(image))
    shown = pixels[..., :3] if pixels.shape[2] >= 3 else np.dstack([pixels[..., c] for c in (0, -1, 0)])
    if shown.dtype != np.uint8:
        values = np.nan_to_num(shown.astype(np.float32), copy=False, posinf=0, neginf=0)
        low, high = usual_extent(values)
        shown = np.rint((values.clip(low, high) - low) * (255 / (high - low or 1)))
    return np.array(shown, np.uint8, order="C")


def draw_boxes(
    image: ImageLike,
    boxes: ArrayLike,
    labels: Sequence[str] | None = None,
    colours: Sequence[Colour] | None = None,
) -> NDArray[np.uint8]:
    """An RGB copy of the image with (n, 4) boxes on it, each with its label and colour if those are given."""
    corners = np.asarray(boxes, float).reshape(-1, 4)
    return draw_outlines(image, corners[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], labels, colours)


def draw_outlines(
    image: ImageLike,
    outlines: ArrayLike,
    labels: Sequence[str] | None = None,
    colours: Sequence[Colour] | None = None,
) -> NDArray[np.uint8]:
    """An RGB copy of the image with closed polygons on it, given as (n, corners, 2) values of x and y."""
    picture = Image.fromarray(to_display(image))
    pen, side = ImageDraw.Draw(picture), max(picture.size)
    for index, outline in enumerate(np.clip(np.asarray(outlines, float), -8 * side, 8 * side)):
        colour = class_colour(0) if colours is None else colours[index]
        points = [(x, y) for x, y in outline.tolist()]
        pen.line([*points, *points[:2]], colour, max(2, round(side / 200)), joint="curve")
        if labels is not None and labels[index]:
            _draw_label(pen, picture.width, points[0], str(labels[index]), colour, max(11, round(side / 55)))
    return np.array(picture)


def draw_legend(picture: NDArray[np.uint8], entries: Sequence[tuple[str, Colour]]) -> None:
    """Writes each name on its colour in the upper left corner of RGB bytes, unless it would hide much."""
    size = max(10, round(max(picture.shape) / 55))
    spelt = [_font_and_text(" ".join(name.split())[:_LONGEST_NAME], size) for name, _ in entries]
    line = round(1.3 * size)
    width = round(max((font.getlength(text) for font, text in spelt), default=0)) + size
    height, (rows, columns) = line * len(entries), picture.shape[:2]
    if not entries or width > columns or height > rows or 8 * width * height > rows * columns:
        return
    legend = Image.new("RGB", (width, height))
    pen = ImageDraw.Draw(legend)
    for row, ((font, text), (_, colour)) in enumerate(zip(spelt, entries, strict=True)):
        pen.rectangle((0, row * line, width, (row + 1) * line), colour)
        ink = "black" if np.dot(colour, (0.3, 0.6, 0.1)) > 110 else "white"
        pen.text((size / 2, (row + 0.5) * line), text, ink, font, anchor="lm")
    picture[:height, :width] = np.asarray(legend)


def _draw_label(
    pen: ImageDraw.ImageDraw, width: int, corner: tuple[float, float], label: str, colour: Colour, size: int
) -> None:
    font, text = _font_and_text(" ".join(label.split()), size)
    length, height = font.getlength(text) + 4, round(1.3 * size)
    x, y = max(0, min(corner[0], width - length)), max(0, corner[1] - height)
    pen.rectangle((x, y, x + length, y + height), colour)
    pen.text((x + 2, y + height / 2), text, "black", font, anchor="lm")


def _font_and_text(text: str, size: int) -> tuple[ImageFont.FreeTypeFont, str]:
    """The first font that has all the characters. Failing that, those missing are spelt as code points."""
    matplotlib: Any = find_spec("matplotlib")
    usual = str(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    for name in (usual, *_WIDE_FONTS):
        if all(_has_character(name, character) for character in text):
            return _font(name, size), text
    return _font(usual, size), "".join(c if _has_character(usual, c) else f"[U+{ord(c):04X}]" for c in text)


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(name, size)


@cache
def _has_character(name: str, character: str) -> bool:
    try:
        font = _font(name, 16)
    except OSError:  # not installed
        return False
    return bytes(font.getmask(character)) != bytes(font.getmask(_NO_SUCH_CHARACTER))
