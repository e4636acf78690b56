"""Folders of images and their masks."""

import os
import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from fernery.datasets.splits import Split
from fernery.errors import naming
from fernery.io.csv_tables import read_lines
from fernery.io.folders import find_images, visible_entries
from fernery.io.paths import PathFinder, folded

__all__ = ["SegmentationSet", "read_segmentation_folder"]

_MASK_FOLDERS = ("masks", "labels", "annotations")
_MASK_ENDING = re.compile(r"[ ._-](masks?|labels?|strokes|gt|seg|segmentation)$")


class _Pairs(NamedTuple):
    images: list[Path]
    masks: list[Path]
    is_strokes: bool
    names: dict[int, str]


class SegmentationSet(_Pairs):
    """Paths in step with one another, and the names that `classes.txt` gives to mask values."""

    split: str | None = None
    """The split that was read, as the set spells it, if the set has any."""


def read_segmentation_folder(
    folder: str | os.PathLike[str], split: str = "train", *, exact: bool = False, strokes: bool = False
) -> SegmentationSet:
    """Pairs each file under `images/` with the one of the same name under `masks/`. Nothing is decoded.

    The suffix and letter case may differ, and a mask's name may end in "_mask", "_labels" or the like. With
    `strokes`, or where there is no other folder of masks, `strokes/` is used if it exists. Line i of a
    `classes.txt` in the folder or its parent, counted from 0, names the value i.
    """
    choice = Split(split, exact)
    with naming(folder):
        root = next(iter(choice.folders(Path(folder))), Path(folder))
    inside = {entry.name.casefold(): entry for entry in visible_entries(root) if entry.is_dir()}
    wanted = ("strokes", *_MASK_FOLDERS) if strokes else (*_MASK_FOLDERS, "strokes")
    chosen = next((name for name in wanted if name in inside), None)
    if "images" not in inside or chosen is None:
        raise ValueError(f"{root}: it must hold the folders images/ and {wanted[0]}/")
    images = list(find_images(inside["images"]))
    if not images:
        raise ValueError(f"{inside['images']}: the folder holds no images")
    masks = _match(images, inside["images"], inside[chosen])
    found = SegmentationSet(images, masks, strokes or chosen == "strokes", _read_names(root))
    found.split = choice.name(Path(folder))
    return found


def _match(images: list[Path], image_folder: Path, mask_folder: Path) -> list[Path]:
    found = list(find_images(mask_folder))
    exact, loose = defaultdict(list), defaultdict(list)
    for mask in found:
        stem = str(mask.relative_to(mask_folder).with_suffix(""))
        exact[stem].append(mask)
        loose[_MASK_ENDING.sub("", folded(stem))].append(mask)
    masks: dict[Path, Path] = {}
    for image in images:
        name = image.relative_to(image_folder)
        stem = str(name.with_suffix(""))
        matches = exact[stem] or exact[str(name)] or loose[folded(stem)]
        matches = [mask for mask in matches if mask.name == image.name] or matches
        if not matches:
            raise ValueError(f"{image}: it has no mask in {mask_folder}")
        if len(matches) > 1:
            raise ValueError(f"{image}: both {matches[0]} and {matches[1]} could be its mask")
        if masks.setdefault(matches[0], image) != image:
            raise ValueError(f"{matches[0]}: it could be the mask of both {masks[matches[0]]} and {image}")
    if unused := [mask for mask in found if mask not in masks]:
        warnings.warn(
            f"{len(unused)} mask(s) have no image and are left out, such as {unused[0]}", stacklevel=3
        )
    return list(masks)


def _read_names(root: Path) -> dict[int, str]:
    for folder in (root, root.resolve().parent):
        if file := PathFinder().find("classes.txt", folder):
            return dict(enumerate(read_lines(file)))
    return {}
