"""Boxes in a CSV table: a row for each, upright or by its four corners."""

import warnings
from pathlib import Path

from fernery.datasets import shapes
from fernery.datasets.box_list import BoxList
from fernery.datasets.pictures import PictureFinder
from fernery.datasets.splits import Split
from fernery.errors import naming
from fernery.io.csv_tables import HeaderError, Row, read_table
from fernery.io.decoding import upright_size

SIDES = ("x0", "y0", "x1", "y1")
CORNERS = tuple(f"corner_{axis}{corner}" for corner in range(4) for axis in "xy")
_OPTIONAL = ("label", "difficult", "crowd", "split")
_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(
    ("", "0", "0.0", "false", "no"), False
)


def read_file(file: Path, listed: BoxList, split: Split) -> None:
    try:
        rows = read_table(file, ("image", *CORNERS), (*SIDES, *_OPTIONAL))
    except HeaderError:
        rows = read_table(file, ("image", *SIDES), _OPTIONAL)
    if rows and "label" not in rows[0].cells and rows[0].unread:
        warnings.warn(
            f"{file}: no column is called label, so all boxes are of one class; "
            f"these columns are not read: {', '.join(rows[0].unread)}",
            stacklevel=4,
        )
    with naming(file):
        rows = split.rows(rows, [row.cells.get("split", "") for row in rows])
    numbers, finder = list(map(_numbers, rows)), PictureFinder.for_file(file)
    values = [value for own in numbers for value in own]
    are_shares = all(0 <= value <= 1 for value in values) and any(value % 1 for value in values)
    for row, own in zip(rows, numbers, strict=True):
        name, label = row.text("image"), row.text("label") if own and "label" in row.cells else None
        flags = _flag(row, "difficult"), _flag(row, "crowd")
        with naming(f"{file}: line {row.line}"):
            listed.add_image(image := finder.find(name, [row.cells.get("split", "")]))
            if are_shares:
                own = [value * side for value, side in zip(own, upright_size(image) * 4, strict=False)]
            if len(own) == len(CORNERS):
                listed.add_corners(image, label, shapes.polygon(own), *flags)
            elif own:
                listed.add_box(image, label, own, *flags)


def _numbers(row: Row) -> list[float]:
    """Its corners, or else its sides, or nothing for an image with no object."""
    columns = next((names for names in (CORNERS, SIDES) if any(map(row.has, names))), ())
    return [row.number(column) for column in columns]


def _flag(row: Row, column: str) -> bool:
    text = row.cells.get(column, "")
    if text.lower() not in _FLAGS:
        raise row.error(f"{column} must be 0 or 1, not {text!r}")
    return _FLAGS[text.lower()]
