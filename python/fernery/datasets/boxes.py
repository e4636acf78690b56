"""Images with boxes: a CSV table, Pascal VOC, COCO or YOLO, told apart by the files that are there."""

import os
import warnings
from pathlib import Path

from fernery.datasets import coco, voc, yolo
from fernery.datasets.box_list import BoxedImages, BoxList
from fernery.datasets.names import warn_of_letter_case
from fernery.datasets.splits import Split
from fernery.errors import naming
from fernery.io.csv_tables import Row, read_table
from fernery.io.folders import find_entry, find_images, visible_entries

__all__ = ["BoxedImages", "read_boxes"]

_CORNERS = ("x0", "y0", "x1", "y1")
_BACKGROUND = ("negatives", "background")
_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(
    ("", "0", "0.0", "false", "no"), False
)


def read_boxes(path: str | os.PathLike[str], split: str = "train", *, exact: bool = False) -> BoxedImages:
    """A detection set, with every box as (x0, y0, x1, y1) in pixels from 0, x1 and y1 exclusive.

    `path` is one of these files, or a folder that holds exactly one such set:

    - a CSV of `image,label,x0,y0,x1,y1`, perhaps with `difficult` and `crowd`;
    - a COCO JSON file;
    - Pascal VOC's XML files, in `Annotations/` or beside the images, or a list in `ImageSets/Main/`;
    - YOLO's text files, in `labels/` or beside the images, or its `data.yaml`.

    The images in a folder called `negatives` or `background` beside it are added, with no boxes. Where a
    set has several splits, `split` chooses "train", "val" or "test". The last two stand in for each other,
    unless `exact`.
    """
    given, listed, choice = Path(path), BoxList(), Split(split, exact)
    given.stat()
    with naming(given):
        sources = _find_annotations(given, choice) if given.is_dir() else [given]
    for source in sources:
        _read(source, listed, choice)
    with naming(given):
        found = listed.finish(choice.name(given))
    warn_of_letter_case((label for labels in found.labels for label in labels.tolist()), given)
    return found


def _read(source: Path, listed: BoxList, split: Split) -> None:
    suffix = source.suffix.lower()
    if source.is_dir() and not voc.is_folder(source) and yolo.is_folder(source):
        yolo.read_folder(source, listed, split)
    elif source.is_dir():
        voc.read_folder(source, listed, split)
    elif suffix == ".json":
        coco.read_file(source, listed)
    elif suffix in (".yaml", ".yml"):
        yolo.read_description(source, listed, split)
    elif voc.is_image_set(source):
        voc.read_image_set(source, listed)
    else:
        _read_csv(source, listed)
    for name in _BACKGROUND:
        if (folder := find_entry(source if source.is_dir() else source.parent, name)) and folder.is_dir():
            for image in find_images(folder):
                listed.add_image(image)


def _find_annotations(folder: Path, split: Split) -> list[Path]:
    """The files that hold a split's boxes, or the folder itself if it has a file for each image."""
    if table := find_entry(folder, "boxes.csv"):
        return [table]
    if voc.is_folder(folder):
        return [folder]
    places = [place for place in (folder, find_entry(folder, "annotations")) if place and place.is_dir()]
    entries = [entry for place in places for entry in visible_entries(place) if entry.is_file()]
    for suffixes in ((".yaml", ".yml"), (), (".json", ".csv", ".tsv")):
        if not suffixes and yolo.is_folder(folder):
            return [folder]
        files = [entry for entry in entries if entry.suffix.lower() in suffixes]
        if len(files) > 1:
            files = split.files(files) or files
        if len(files) > 1:
            raise ValueError(
                f"both {files[0].name} and {files[1].name} may hold the boxes; give the file to use"
            )
        if files:
            return files
    if parts := split.folders(folder):
        return [source for part in parts for source in _find_annotations(part, split)]
    if voc.is_folder(folder, nested=True):
        return [folder]
    raise ValueError("it holds no boxes as CSV, Pascal VOC, COCO or YOLO")


def _read_csv(file: Path, listed: BoxList) -> None:
    rows = read_table(file, ("image", *_CORNERS), ("label", "difficult", "crowd"))
    if rows and "label" not in rows[0].cells and rows[0].unread:
        warnings.warn(
            f"{file}: no column is called label, so all boxes are of one class; "
            f"these columns are not read: {', '.join(rows[0].unread)}",
            stacklevel=4,
        )
    for row in rows:
        image = row.path("image")
        box = [row.number(corner) for corner in _CORNERS] if any(map(row.has, _CORNERS)) else None
        label = row.text("label") if box and "label" in row.cells else None
        flags = _flag(row, "difficult"), _flag(row, "crowd")
        with naming(f"{file}: line {row.line}"):
            listed.add_image(image)
            if box:
                listed.add_box(image, label, box, *flags)


def _flag(row: Row, column: str) -> bool:
    text = row.cells.get(column, "")
    if text.lower() not in _FLAGS:
        raise row.error(f"{column} must be 0 or 1, not {text!r}")
    return _FLAGS[text.lower()]
