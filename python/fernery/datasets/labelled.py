"""Images with one class each: a folder for each class, or a CSV of `image,label`."""

import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.names import class_name, warn_of_letter_case
from fernery.datasets.splits import Split
from fernery.errors import naming
from fernery.io.csv_tables import Row, read_table
from fernery.io.folders import find_images, is_image, visible_entries

__all__ = ["LabelledImages", "read_labelled"]

_CORNERS = ("x0", "y0", "x1", "y1")


class _Examples(NamedTuple):
    images: list[str]
    labels: NDArray[np.str_]
    boxes: NDArray[np.float32] | None = None


class LabelledImages(_Examples):
    """Paths, their labels as texts and perhaps (n, 4) boxes: the arguments of `Classifier.fit`."""

    groups: list[str | None] | None = None
    """The specimen that each image shows, or None for an image that stands alone. None if all do."""
    split: str | None = None
    """The split that was read, as the set spells it, if the set has any."""


def read_labelled(
    path: str | os.PathLike[str], split: str = "train", *, exact: bool = False
) -> LabelledImages:
    """A classification set. Nothing is decoded.

    `path` is a folder with a folder for each class, or a CSV with the columns `image,label` and perhaps
    `group` and `x0,y0,x1,y1`. `split` and `exact` are as in `read_boxes`.
    """
    given, choice = Path(path), Split(split, exact)
    with naming(given):
        parts = choice.folders(given) if given.is_dir() else []
    found = _read_folder(parts[0] if parts else given) if given.is_dir() else _read_csv(given)
    found.groups = found.groups if any(found.groups or ()) else None
    found.split = choice.name(given)
    return found


def _specimens(folder: Path, images: list[str]) -> list[str | None]:
    """The folder inside a class's that holds each of its images, if there are two or more such."""
    paths = [Path(image).relative_to(folder).parts for image in images]
    groups = [f"{folder.name}/{parts[0]}" if len(parts) > 1 else None for parts in paths]
    return groups if len(set(groups) - {None}) > 1 else [None] * len(images)


def _read_folder(root: Path) -> LabelledImages:
    entries = visible_entries(root)
    classes = {entry.name: [str(path) for path in find_images(entry)] for entry in entries if entry.is_dir()}
    loose = [entry for entry in entries if is_image(entry) and not entry.is_dir()]
    if not any(classes.values()):
        cause = "its images are not in folders" if loose else "it holds no images"
        raise ValueError(
            f"{root}: {cause}; give a folder with a folder for each class, or a CSV of image,label"
        )
    if loose:
        more = f", like {len(loose) - 1} more beside it" if len(loose) > 1 else ""
        warnings.warn(f"{loose[0]}: it is in no class's folder and is left out{more}", stacklevel=3)
    for name in (name for name, paths in classes.items() if not paths):
        warnings.warn(f"{root / name}: the folder holds no images and is left out", stacklevel=3)
    labels = [class_name(name) for name, paths in classes.items() for _ in paths]
    found = LabelledImages([path for paths in classes.values() for path in paths], np.array(labels))
    found.groups = [group for name, paths in classes.items() for group in _specimens(root / name, paths)]
    return found


def _read_csv(file: Path) -> LabelledImages:
    rows = read_table(file, ("image", "label"), ("group", *_CORNERS))
    if not rows:
        raise ValueError(f"{file}: it has no rows under its header")
    boxed = any(row.has(corner) for row in rows for corner in _CORNERS)
    # A repeated row is one example: a copy on each side of a split would flatter the score.
    examples: dict[tuple[str, tuple[float, ...]], Row] = {}
    for row in rows:
        if not (image := row.path("image")).is_file():
            raise row.error(f"there is no image {image}")
        first = examples.setdefault((str(image), _box(row) if boxed else ()), row)
        if class_name(first.text("label")) != class_name(row.text("label")):
            raise row.error(f"{row.text('image')} has another label on line {first.line}")
    labels = [class_name(row.text("label")) for row in examples.values()]
    warn_of_letter_case(labels, file)
    found = LabelledImages(
        [image for image, _ in examples],
        np.array(labels),
        np.array([box for _, box in examples], np.float32) if boxed else None,
    )
    found.groups = [row.cells.get("group") or None for row in examples.values()]
    return found


def _box(row: Row) -> tuple[float, ...]:
    x0, y0, x1, y1 = (row.number(corner) for corner in _CORNERS)
    if x1 <= x0 or y1 <= y0:
        raise row.error(f"the box of {row.text('image')} is empty or reversed; it needs x0 < x1 and y0 < y1")
    return x0, y0, x1, y1
