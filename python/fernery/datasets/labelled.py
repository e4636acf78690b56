"""Images with one class each: a folder for each class, or a CSV of `image,label`."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.box_table import SIDES
from fernery.datasets.lists import listed_pictures
from fernery.datasets.names import (
    class_name,
    holds_annotations,
    holds_images,
    warn_of_letter_case,
    warn_of_other_media,
)
from fernery.datasets.pictures import PictureFinder
from fernery.datasets.splits import Split, are_splits, part_mentioned, part_of, parts_among
from fernery.errors import naming
from fernery.io.csv_tables import HeaderError, Row, read_table
from fernery.io.folders import find_images, is_image, visible_entries

__all__ = ["LabelledImages", "read_labelled"]

_OPTIONAL = ("group", "split", *SIDES)
_ADVICE = "give a folder with a folder for each class, or a CSV of image,label"


class _Arguments(NamedTuple):
    images: list[str]
    labels: NDArray[np.str_]
    boxes: NDArray[np.float32] | None = None


class LabelledImages(_Arguments):
    """Paths, their labels as texts and perhaps (n, 4) boxes: the arguments of `Classifier.fit`."""

    groups: list[str | None] | None = None
    """The specimen that each image shows, or None for an image that stands alone. None if all do."""
    split: str | None = None
    """The split that was read, as the set spells it, if the set has any."""


class _Example(NamedTuple):
    image: str
    label: str
    box: tuple[float, ...] = ()
    group: str | None = None


def read_labelled(
    path: str | os.PathLike[str], split: str = "train", *, exact: bool = False
) -> LabelledImages:
    """A classification set. Nothing is decoded.

    `path` is a folder with a folder for each class, a CSV with the columns `image,label` and perhaps `group`
    and `x0,y0,x1,y1`, or a folder that holds either. `split` and `exact` are as in `read_boxes`.
    """
    given, choice = Path(path), Split(split, exact)
    examples = _read_folder(given, choice) if given.is_dir() else _read_table(given, choice)
    boxes = np.array([example.box for example in examples], np.float32)
    found = LabelledImages(
        [example.image for example in examples],
        np.array([example.label for example in examples]),
        boxes if boxes.size else None,
    )
    groups = [example.group for example in examples]
    found.groups, found.split = groups if any(groups) else None, choice.name(given)
    return found


def _pictured(folder: Path) -> list[Path]:
    """The folders in it that hold images."""
    return [entry for entry in visible_entries(folder) if entry.is_dir() and any(find_images(entry))]


def _is_divided(folders: Sequence[Path]) -> bool:
    """Whether these are splits. A lone train/ is one if it alone is divided into classes."""
    names = [folder.name for folder in folders]
    parts = parts_among(names)
    if list(parts.values()) == ["train"] and _shares_classes(folders, *parts):
        return True
    if len(parts) == 1 and [folder.name for folder in folders if len(_pictured(folder)) > 1] == list(parts):
        return "train" in parts.values() or len(names) == 1
    return are_splits(names)


def _shares_classes(folders: Sequence[Path], name: str) -> bool:
    """Whether one of the folders is divided as another is, like train/ and unseen/."""
    inner = {folder.name: {entry.name for entry in _pictured(folder)} for folder in folders}
    own = inner.pop(name)
    return len(own) > 1 and own in inner.values()


def _read_folder(root: Path, split: Split) -> list[_Example]:
    examples = _examples_under(root, split)
    listed = listed_pictures(root, [example.image for example in examples], split)
    with naming(root):
        kept = set(split.pictures(listed, root))
    return [example for example in examples if example.image in kept]


def _examples_under(root: Path, split: Split) -> list[_Example]:
    folders = _pictured(root)
    divided = _is_divided(folders)
    if tables := _tables_to_use(root, folders, divided):
        with naming(root):
            table = split.file_among(tables, root, "the labels")
        return _read_table(table, split)
    if divided:
        with naming(root):
            chosen = split.choose(folder.name for folder in folders)
        return [example for name in chosen for example in _read_folder(root / name, split)]
    if len(folders) == 1 and _wraps_a_set(folders[0]):
        return _read_folder(folders[0], split)
    return _read_classes(root, split)


def _tables_to_use(root: Path, folders: Sequence[Path], divided: bool) -> list[Path]:
    """None where the folders are plainly classes. A table such as train.csv or labels.csv counts for more."""
    not_classes = [folder for folder in folders if part_of(folder.name) or holds_images(folder.name)]
    if len(folders) > 1 and not (divided or not_classes):
        return []
    has_classes = all(len(_pictured(folder)) > 1 for folder in folders) and divided
    is_doubtful = has_classes or (not divided and len(folders) > max(1, len(not_classes)))
    return _tables(root, only_named=is_doubtful)


def _wraps_a_set(folder: Path) -> bool:
    """Whether the only folder of images is a level to pass through, and not the only class."""
    inner = _pictured(folder)
    is_plain = holds_images(folder.name) or folder.name == folder.resolve().parent.name
    is_deep = len(inner) == 1 and _wraps_a_set(inner[0])
    return bool(_tables(folder) or is_deep or (inner and (is_plain or _is_divided(inner))))


def _tables(folder: Path, only_named: bool = False) -> list[Path]:
    """The tables of labels in a folder, or in its folder of annotations."""
    inner = [entry for entry in visible_entries(folder) if entry.is_dir() and holds_annotations(entry.name)]
    tables = []
    for file in (entry for place in (folder, *inner) for entry in visible_entries(place)):
        if file.suffix.lower() not in (".csv", ".tsv") or "submission" in file.name.lower():
            continue
        if not only_named or part_mentioned(file.stem) or holds_annotations(file.stem):
            with suppress(HeaderError):
                tables += [file] if any(label for _, label in _labelled_rows(file)) else []
    return tables


def _read_classes(root: Path, split: Split) -> list[_Example]:
    entries = visible_entries(root)
    classes = {entry.name: [str(path) for path in find_images(entry)] for entry in entries if entry.is_dir()}
    loose = [entry for entry in entries if is_image(entry) and not entry.is_dir()]
    if not any(classes.values()):
        raise ValueError(
            f"{root}: {'its images are not in folders' if loose else 'it holds no images'}; {_ADVICE}"
        )
    if loose:
        more = f", like {len(loose) - 1} more beside it" if len(loose) > 1 else ""
        warnings.warn(f"{loose[0]}: it is in no class's folder and is left out{more}", stacklevel=4)
    for name in (name for name, paths in classes.items() if not paths):
        warnings.warn(f"{root / name}: the folder holds no images and is left out", stacklevel=4)
    warn_of_other_media(root)
    with naming(root):  # each class's folder may be divided
        kept = set(split.pictures([path for paths in classes.values() for path in paths], root))
    return [
        example
        for name, paths in classes.items()
        for example in _examples_of(root / name, [path for path in paths if path in kept], split)
    ]


def _examples_of(folder: Path, images: Sequence[str], split: Split) -> Iterator[_Example]:
    """Each folder inside a class's is a specimen, if there are two or more."""
    paths = [Path(image).relative_to(folder).parts for image in images]
    paths = [parts[1:] if parts[0] in split.chosen else parts for parts in paths]
    groups = [f"{folder.name}/{parts[0]}" if len(parts) > 1 else None for parts in paths]
    is_grouped = len(set(groups) - {None}) > 1
    for image, group in zip(images, groups, strict=True):
        yield _Example(image, class_name(folder.name), (), group if is_grouped else None)


def _labelled_rows(file: Path) -> list[tuple[Row, str]]:
    """A label is in its own column, or the only other one, or is the name of the column that holds a 1."""
    try:
        return [(row, row.cells["label"]) for row in read_table(file, ("image", "label"), _OPTIONAL)]
    except HeaderError as error:
        return _right_way_round(file, _rows_under_other_headers(file, error))


def _right_way_round(file: Path, rows: list[tuple[Row, str]]) -> list[tuple[Row, str]]:
    """Headers such as "name" or "id" may stand over either of two columns, so the first row decides."""
    finder = PictureFinder.for_file(file)

    def is_picture(text: str) -> bool:
        with suppress(ValueError):
            return is_image(text) or bool(text and finder.find(text))
        return False

    repeats = len({label for _, label in rows}) < len({row.cells["image"] for row, _ in rows})
    if not rows or repeats or is_picture(rows[0][0].cells["image"]) or not is_picture(rows[0][1]):
        return rows
    return [(replace(row, cells={**row.cells, "image": label}), row.cells["image"]) for row, label in rows]


def _rows_under_other_headers(file: Path, error: HeaderError) -> list[tuple[Row, str]]:
    with suppress(HeaderError):
        rows = read_table(file, ("image",), _OPTIONAL)
        if rows and len(rows[0].unread) == 1:
            return [(row, cell) for row in rows for cell in row.unread.values()]
        if {cell for row in rows for cell in row.unread.values()} in ({"0", "1"}, {"0.0", "1.0"}):
            return [(row, _marked(row)) for row in rows]
    with suppress(HeaderError):
        return [(row, row.cells["label"]) for row in read_table(file, ("image", "label"), by_place=True)]
    raise error from None


def _marked(row: Row) -> str:
    marked = [name for name, cell in row.unread.items() if float(cell)]
    if len(marked) != 1:
        raise row.error(f"it marks {len(marked)} classes, but an image must have one")
    return marked[0]


def _read_table(file: Path, split: Split) -> list[_Example]:
    rows = _labelled_rows(file)
    if not rows:
        raise ValueError(f"{file}: it has no rows under its header")
    with naming(file):
        rows = split.rows(rows, [row.cells.get("split", "") for row, _ in rows])
    boxed, finder = any(row.has(side) for row, _ in rows for side in SIDES), PictureFinder.for_file(file)
    # A repeated row is one example: a copy on each side of a split would flatter the score.
    examples: dict[tuple[str, tuple[float, ...]], tuple[_Example, int]] = {}
    for row, label in rows:
        name, box = row.text("image"), _box(row) if boxed else ()
        if not label:
            raise row.error("the label is missing")
        with naming(f"{file}: line {row.line}"):
            image = str(finder.find(name, [label, row.cells.get("split", "")]))
        example = _Example(image, class_name(label), box, row.cells.get("group") or None)
        first, line = examples.setdefault((image, box), (example, row.line))
        if first.label != example.label:
            raise row.error(f"{name} has another label on line {line}")
    with naming(file):
        kept = set(split.pictures([image for image, _ in examples], file))
    found = [example for example, _ in examples.values() if example.image in kept]
    warn_of_letter_case((example.label for example in found), file)
    return found


def _box(row: Row) -> tuple[float, ...]:
    x0, y0, x1, y1 = (row.number(side) for side in SIDES)
    if x1 <= x0 or y1 <= y0:
        raise row.error(f"the box of {row.text('image')} is empty or reversed; it needs x0 < x1 and y0 < y1")
    return x0, y0, x1, y1
