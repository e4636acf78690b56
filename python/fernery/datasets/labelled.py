"""Images with one class each: a folder for each class, or a CSV of `image,label`."""

import os
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.names import class_name, warn_of_letter_case
from fernery.datasets.splits import part_of
from fernery.io.csv_tables import Row, read_table
from fernery.io.folders import find_images, is_image, visible_entries

__all__ = ["LabelledImages", "read_labelled"]

_CORNERS = ("x0", "y0", "x1", "y1")


class LabelledImages(NamedTuple):
    """Paths, their labels as texts and perhaps (n, 4) boxes: the arguments of `Classifier.fit`."""

    images: list[str]
    labels: NDArray[np.str_]
    boxes: NDArray[np.float32] | None = None


def read_labelled(path: str | os.PathLike[str]) -> LabelledImages:
    """A classification set. Nothing is decoded.

    `path` is a folder with a folder for each class, or a CSV with the columns `image,label` and perhaps
    `x0,y0,x1,y1`, whose paths are relative to itself.
    """
    return _read_folder(Path(path)) if Path(path).is_dir() else _read_csv(Path(path))


def _read_folder(root: Path) -> LabelledImages:
    entries = visible_entries(root)
    classes = {entry.name: [str(path) for path in find_images(entry)] for entry in entries if entry.is_dir()}
    loose = [entry for entry in entries if is_image(entry) and not entry.is_dir()]
    if not any(classes.values()):
        found = "its images are not in folders" if loose else "it holds no images"
        raise ValueError(
            f"{root}: {found}; give a folder with a folder for each class, or a CSV of image,label"
        )
    nested = all(Path(paths[0]).parent != root / name for name, paths in classes.items() if paths)
    parts = [name for name in classes if part_of(name)]
    if nested and len(parts) > 1:
        raise ValueError(
            f"{root}: {parts[0]} and {parts[1]} are splits, not classes; give one, such as {root / parts[1]}"
        )
    if loose:
        more = f", like {len(loose) - 1} more beside it" if len(loose) > 1 else ""
        warnings.warn(f"{loose[0]}: it is in no class's folder and is left out{more}", stacklevel=3)
    for name in (name for name, paths in classes.items() if not paths):
        warnings.warn(f"{root / name}: the folder holds no images and is left out", stacklevel=3)
    labels = [class_name(name) for name, paths in classes.items() for _ in paths]
    return LabelledImages([path for paths in classes.values() for path in paths], np.array(labels))


def _read_csv(file: Path) -> LabelledImages:
    rows = read_table(file, ("image", "label"), _CORNERS)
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
    return LabelledImages(
        [image for image, _ in examples],
        np.array(labels),
        np.array([box for _, box in examples], np.float32) if boxed else None,
    )


def _box(row: Row) -> tuple[float, ...]:
    x0, y0, x1, y1 = (row.number(corner) for corner in _CORNERS)
    if x1 <= x0 or y1 <= y0:
        raise row.error(f"the box of {row.text('image')} is empty or reversed; it needs x0 < x1 and y0 < y1")
    return x0, y0, x1, y1
