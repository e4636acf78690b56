"""CSV files, read as people and spreadsheets save them, and written so that text stays text."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO

from numpy.typing import NDArray

from fernery.errors import naming

MAX_TEXT_BYTES = 1 << 30
MAX_SETTINGS_BYTES = 1 << 20  # of TOML and YAML, whose parsers are slow

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 20  # rows that are not blank
# Other names under which a column is found, where the table lacks our own.
_ALIASES: Mapping[str, Sequence[str]] = {
    "image": (
        *("file", "filename", "path", "filepath", "imagepath", "imagefile", "imagename", "filepaths"),
        *(
            "images",
            "img",
            "imgpath",
            "imgname",
            "fname",
            "photo",
            "picture",
            "imageid",
            "imgid",
            "name",
            "id",
        ),
    ),
    "label": ("class", "category", "classname", "categoryname", "labelname", "labels", "choice", "classid"),
    "split": ("subset", "set", "dataset", "partition"),
    "difficult": ("ignore",),
    "crowd": ("iscrowd",),
    "x0": ("xmin",),
    "y0": ("ymin",),
    "x1": ("xmax",),
    "y1": ("ymax",),
}
_NAMELESS = ("", "Unnamed: 0")  # a column of row numbers, as pandas saves it once and twice
_WORDS = re.compile(r"[^\d./\\]+")  # unlike a file's name or number
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")


class HeaderError(ValueError):
    """A table lacks the columns that were asked for."""


def check_length(path: str | os.PathLike[str], limit: int) -> None:
    if (size := Path(path).stat().st_size) > limit:
        raise ValueError(f"it has {size} bytes; the limit is {limit}")


def read_text(path: str | os.PathLike[str], limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, less any byte-order mark. Errors name the file."""
    with naming(path):
        check_length(path, limit)
        try:
            text = Path(path).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError(f"it is not UTF-8 text (see byte {error.start}); save it as UTF-8") from None
        if "\0" in text:
            raise ValueError("it is not UTF-8 text (it holds zero bytes); save it as UTF-8")
        return text


def read_lines(path: str | os.PathLike[str]) -> list[str]:
    """The lines that are not blank, without the spaces around them."""
    return [text for line in read_text(path).split("\n") if (text := line.strip())]


@dataclass(frozen=True)
class Row:
    """One row of a table. Its errors name the file, the line and the column."""

    file: Path
    line: int
    cells: Mapping[str, str]
    unread: Mapping[str, str]
    """The cells of the table's other columns, by their headers."""
    decimal_mark: str | None = "."

    def error(self, cause: str) -> ValueError:
        return ValueError(f"{self.file}: line {self.line}: {cause}")

    def has(self, column: str) -> bool:
        """Whether the table has this column, and this row something in it."""
        return bool(self.cells.get(column))

    def text(self, column: str) -> str:
        if not self.has(column):
            raise self.error(f"the {column} is missing")
        return self.cells[column]

    def number(self, column: str) -> float:
        """A finite number, with a decimal point or a decimal comma."""
        text = self.text(column)
        if (grouped := _MAYBE_THOUSANDS.fullmatch(text)) and grouped[1] != self.decimal_mark:
            raise self.error(
                f"the mark in {column} = {text} may be for thousands or decimals; save it without grouping"
            )
        plain = text.replace(",", ".")
        if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
            raise self.error(f"{column} must be a number, not {text!r}")
        return float(plain)


def read_table(
    path: str | os.PathLike[str],
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    by_place: bool = False,
) -> list[Row]:
    """The rows under the header that names the required columns, in any order and letter case.

    Commas, semicolons, tabs or bars may separate cells. Titles above the header, repeats of the header, blank
    rows, other columns and spaces around cells are passed over. `by_place` takes a header of just as many
    words as there are required columns, and gives those that it does not name the places that are left.
    """
    text = read_text(path)
    with naming(path):
        try:
            return _parse(Path(path), text, required, optional, by_place)
        except csv.Error as error:
            raise ValueError(f"it is not a valid CSV file: {error}") from None


def _parse(
    file: Path, text: str, required: Sequence[str], optional: Sequence[str], by_place: bool
) -> list[Row]:
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        filled = (cells for cells in ([cell.strip() for cell in row] for row in reader) if any(cells))
        for _, header in zip(range(1 if by_place else _HEADER_WITHIN), filled, strict=False):
            columns = _find_columns(header, [*required, *optional])
            if by_place and len(header) == len(required) and all(map(_WORDS.fullmatch, header)):
                places = (at for at in range(len(header)) if at not in columns.values())
                columns |= {name: next(places) for name in required if name not in columns}
            if all(name in columns for name in required):
                rows = [
                    _row(file, reader.line_num, cells, header, columns, separator)
                    for cells in filled
                    if any(cells[at : at + 1] != [header[at]] for at in columns.values())
                ]
                mark = _decimal_mark(rows, separator)
                return rows if mark == "." else [replace(row, decimal_mark=mark) for row in rows]
    first = text.strip().partition("\n")[0][:80]
    found = f"its first row is {first!r}" if first else "it is empty"
    raise HeaderError(f"no header row names the columns {', '.join(required)}; {found}")


def _decimal_mark(rows: Sequence[Row], separator: str) -> str | None:
    """The mark in those numbers where it cannot group thousands. Semicolons alone leave it open."""
    numbers = (_DECIMAL.fullmatch(cell) for row in rows for cell in row.cells.values())
    marks = {number[1] for number in numbers if number and not _MAYBE_THOUSANDS.fullmatch(number[0])}
    if not marks:
        return None if separator == ";" else "."
    return marks.pop() if len(marks) == 1 else None


def _find_columns(header: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    names = [re.sub(r"[\s_\-#]", "", cell).casefold() for cell in header]
    columns = {}
    for column in wanted:
        for name in (column.replace("_", ""), *_ALIASES.get(column, ())):
            if names.count(name) > 1:
                raise ValueError(f"the header has more than one column called {name!r}")
            if name in names:
                columns[column] = names.index(name)
                break
    return columns


def _row(
    file: Path, line: int, cells: list[str], header: Sequence[str], columns: Mapping[str, int], separator: str
) -> Row:
    width, read = len(header), set(columns.values())
    texts = [*map(_unguard, cells), *[""] * (width - len(cells))]
    unread = {name: texts[at] for at, name in enumerate(header) if name not in _NAMELESS and at not in read}
    row = Row(file, line, {name: texts[at] for name, at in columns.items()}, unread)
    if any(cells[width:]):
        raise row.error(
            f"it has {len(cells)} cells but the header has {width}; quote a cell that holds {separator!r}"
        )
    # A note in another column may have several lines, as long as they do not look like swallowed rows.
    swallowed = any(cell.partition("\n")[2].count(separator) >= max(1, len(columns) - 1) for cell in cells)
    if swallowed or any("\n" in cell for cell in row.cells.values()):
        raise row.error("a cell runs over several lines; is a quote left open?")
    return row


def _looks_like_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _looks_like_formula(cell[1:]) else cell


def as_cells(column: NDArray[Any]) -> list[object]:
    """Whole numbers in full, and others to seven digits."""
    if column.dtype.kind == "f":
        return [int(value) if value.is_integer() else f"{value:.7g}" for value in column.tolist()]
    return list((column.astype(int) if column.dtype.kind == "b" else column).tolist())


class TableWriter:
    """Writes CSV rows to an open text stream, after a header.

    A text that a spreadsheet would run as a formula, such as "=1+1", gets an apostrophe before it, which
    `read_table` takes off again. None is an empty cell; format floats before passing them.
    """

    def __init__(self, stream: TextIO, header: Sequence[str]) -> None:
        self._writer = csv.writer(stream, lineterminator="\n")
        self._quoting_writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
        self.write(header)

    def write(self, cells: Iterable[object]) -> None:
        texts = ["" if cell is None else str(cell) for cell in cells]
        # A spreadsheet set to split at semicolons or tabs would otherwise find a new cell inside a text.
        writer = self._quoting_writer if re.search(r"[;\t\r]", "".join(texts)) else self._writer
        writer.writerow(["'" + text if _looks_like_formula(text) else text for text in texts])
