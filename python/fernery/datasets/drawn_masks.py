"""LabelMe's shapes as the masks of a segmentation set. Whatever has no shape is the class 0."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fernery.datasets import labelme
from fernery.datasets.box_list import BoxList
from fernery.datasets.box_sources import Source, files_of
from fernery.datasets.outlines import number_objects
from fernery.datasets.shapes import Polygon
from fernery.datasets.splits import part_of
from fernery.io.decoding import upright_size
from fernery.io.folders import visible_entries

_VOID = 255
_NativePath = Path if TYPE_CHECKING else type(Path())


class DrawnMask(_NativePath):  # type: ignore[misc, valid-type]
    """The path of a LabelMe file. It carries the shapes, whose classes are numbered for the whole set."""

    shape: tuple[int, int]
    outlines: list[Sequence[Polygon]]
    values: list[int]

    def pixels(self) -> NDArray[np.uint8]:
        return np.array([0, *self.values], np.uint8)[number_objects(self.outlines, self.shape)]

    def __reduce__(self) -> tuple[Any, ...]:
        return DrawnMask, (str(self),), vars(self)


def labelme_files(folder: Path) -> list[Path]:
    return files_of(Source("labelme", folder))


def class_names(folder: Path) -> dict[int, str]:
    """The labels in order after the background, of all splits, so that each numbers them alike."""
    beside = visible_entries(folder.resolve().parent) if part_of(folder.resolve().name) else []
    parts = [entry for entry in beside if entry.is_dir() and part_of(entry.name)] or [folder]
    labels = {label for part in parts for file in labelme_files(part) for label in labelme.labels_in(file)}
    return dict(enumerate(["background", *sorted(labels - {"background"})]))


def read_drawn(files: Sequence[Path], names: dict[int, str]) -> dict[Path, Path]:
    """Each image's mask."""
    listed, values = BoxList(outlines=True), {name: value for value, name in names.items()}
    labelme.read_files(files, listed)
    listed.warn_of_shapes(files[0].parent)
    masks: dict[Path, Path] = {}
    for file, image in zip(files, listed.images, strict=True):
        items = listed.objects(image)
        for item in items:
            if not item.outline or not (item.difficult or values.get(item.label, _VOID) < _VOID):
                raise ValueError(f"{file}: its {item.label!r} has no polygon, or is not among the classes")
        mask = masks[Path(image)] = DrawnMask(file)
        mask.shape, mask.outlines = upright_size(image)[::-1], [item.outline for item in items]
        mask.values = [_VOID if item.difficult else values[item.label] for item in items]
    return masks
