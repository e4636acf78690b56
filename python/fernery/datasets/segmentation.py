"""Folders of images and their masks."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fernery.datasets import drawn_masks
from fernery.datasets.lists import listed_pictures
from fernery.datasets.mask_names import is_cellpose_output, is_named_as_mask, match
from fernery.datasets.names import PART_WORDS, holds_images, holds_masks, warn_of_other_media, words_of
from fernery.datasets.splits import Split, are_splits, part_of
from fernery.errors import naming
from fernery.io.csv_tables import read_lines
from fernery.io.folders import find_files, find_images, is_image, visible_entries
from fernery.io.paths import find_entry

__all__ = ["SegmentationSet", "read_segmentation_folder"]

# Where a set has several folders that could serve, the first of these is taken.
_IMAGE_FOLDERS = ("images", "jpegimages")
_MASK_FOLDERS = ("masks", "labels", "annotations", "segmentationclass")
_NAME_FILES = ("classes.txt", "class_names.txt")
_DEPTH = 3  # of a set under the folder that is given


class MaskKind(NamedTuple):
    """The folders that are preferred, in order, and the suffixes that serve where there are no pictures."""

    folders: tuple[str, ...]
    suffixes: tuple[tuple[str, ...], ...] = ()

    def among(self, files: Iterable[Path], *, beside_images: bool = False) -> list[Path]:
        listed = list(files)
        pictures = [file for file in listed if is_image(file)]
        masks = list(filter(is_named_as_mask, pictures)) if beside_images else pictures
        others = ([file for file in listed if file.suffix.lower() in own] for own in self.suffixes)
        return masks or (next(filter(None, others), []) if pictures or not beside_images else [])


CLASSES, STROKES = MaskKind((*_MASK_FOLDERS, "", "strokes")), MaskKind(("strokes", *_MASK_FOLDERS))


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

    The folders may have their other usual names. The suffix and letter case may differ, and a mask's name may
    end in "_mask", "_labels" or the like. With `strokes`, or where there is no other folder of masks,
    `strokes/` is used if it exists, and images that have none are left out. Line i of a `classes.txt` in the
    folder or its parent, counted from 0, names the value i. A folder of LabelMe's files is read too.
    `split` and `exact` are as in `read_boxes`.
    """
    given, choice = Path(folder), Split(split, exact)
    kind = STROKES if strokes else CLASSES
    if layouts := find_layouts(given, choice, kind):
        pairs, strokes = pair_files(layouts, choice, kind)
        names = read_class_names(layouts[0].root, given)
    elif files := drawn_masks.labelme_files(given):
        names = read_class_names(given, given) or drawn_masks.class_names(given)
        drawn = drawn_masks.read_drawn(files, names)
        kept = listed_pictures(given, list(map(str, drawn)), choice)
        with naming(given):
            pairs = {image: drawn[image] for image in map(Path, choice.pictures(kept, given))}
    else:
        raise ValueError(
            f"{given}: it must hold the folders images/ and {'strokes' if strokes else 'masks'}/"
        )
    found = SegmentationSet(list(pairs), list(pairs.values()), strokes, names)
    found.split = choice.name(given)
    return found


class _Layout(NamedTuple):
    """A set's folder, and those of its images and masks. They are one where the files lie side by side."""

    root: Path
    images: Path
    masks: Path


def find_layouts(root: Path, split: Split, kind: MaskKind) -> list[_Layout]:
    with naming(root):
        return _find_layouts(root, split, kind, _DEPTH)


def pair_files(layouts: Sequence[_Layout], split: Split, kind: MaskKind) -> tuple[dict[Path, Path], bool]:
    """Each image's mask, and whether the masks are strokes."""
    strokes = kind == STROKES or all("strokes" in words_of(layout.masks.name) for layout in layouts)
    pairs: dict[Path, Path] = {}
    for layout in layouts:
        pairs |= _pair(layout, split, kind, strokes)
    return pairs, strokes


def _find_layouts(root: Path, split: Split, kind: MaskKind, depth: int) -> list[_Layout]:
    inner = [entry for entry in visible_entries(root) if entry.is_dir()]
    if layout := _own_layout(root, inner, split, kind):
        return [layout]
    if kind.among(visible_entries(root), beside_images=True):
        return [_Layout(root, root, root)]
    inner = [
        entry
        for entry in inner
        if depth and not holds_masks(entry.name) and _holds_a_set(entry, kind, depth - 1)
    ]
    if are_splits([entry.name for entry in inner]):
        inner = [root / name for name in split.choose(entry.name for entry in inner)]
    return [layout for entry in inner for layout in _find_layouts(entry, split, kind, depth - 1)]


def _holds_a_set(folder: Path, kind: MaskKind, depth: int) -> bool:
    try:
        return bool(_find_layouts(folder, Split("train"), kind, depth))
    except ValueError:  # it has other splits
        return True


def _own_layout(root: Path, inner: Sequence[Path], split: Split, kind: MaskKind) -> _Layout | None:
    """Its folders may be named for their splits, as in train/ and train_masks/."""
    masks = [entry for entry in inner if holds_masks(entry.name)]
    masks = [entry for entry in masks if kind.among(find_files(entry))] or [
        entry for entry in masks if not drawn_masks.labelme_files(entry)
    ]
    parts = {part_of(entry.name) for entry in masks} - {None}
    images = [
        entry
        for entry in inner
        if entry not in masks and (holds_images(entry.name) or part_of(entry.name) in parts)
    ]
    if not images or not masks:
        return None
    if parts:
        masks = [root / name for name in split.choose(entry.name for entry in masks)]
        part = part_of(masks[0].name)
        images = [entry for entry in images if part_of(entry.name) == part] or [
            entry for entry in images if not part_of(entry.name)
        ]
    elif all(part_of(entry.name) for entry in images):
        images = [root / name for name in split.choose(entry.name for entry in images)]
    if not images:
        return None
    chosen = _first(masks, kind.folders)
    inside = [entry for entry in visible_entries(chosen) if entry.is_dir() and any(find_images(entry))]
    if len(inside) == 1 and holds_masks(inside[0].name):  # as in annotations/trimaps/
        chosen = inside[0]
    return _Layout(root, _first(images, _IMAGE_FOLDERS), chosen)


def _first(folders: Sequence[Path], order: Sequence[str]) -> Path:
    """The folder whose name comes first. "" stands for any other name, which is otherwise last."""
    order = [*order, ""]
    ranked = defaultdict(list)
    for folder in folders:
        name = "".join(word for word in words_of(folder.name) if word not in PART_WORDS)
        ranked[order.index(name if name in order else "")].append(folder)
    best, *rivals = sorted(ranked[min(ranked)], key=lambda folder: len(folder.name))
    if rivals and best.name.lower() not in order:
        raise ValueError(f"both {best.name}/ and {rivals[0].name}/ could serve; rename or move one")
    return best


def _pair(layout: _Layout, split: Split, kind: MaskKind, strokes: bool) -> dict[Path, Path]:
    root, image_folder, mask_folder = layout
    with naming(root):
        if image_parts := split.folders(image_folder):
            # The masks are divided likewise, or not at all.
            if not split.folders(mask_folder) and image_folder != mask_folder and len(image_parts) == 1:
                image_folder = image_parts[0]
        elif mask_parts := split.folders(mask_folder):
            mask_folder = mask_parts[0]
    images = [image for part in image_parts or [image_folder] for image in find_images(part)]
    masks = kind.among(find_files(mask_folder), beside_images=layout.images == layout.masks)
    for part in image_parts or [image_folder]:
        warn_of_other_media(part)
    if layout.images == layout.masks:
        images = [file for file in images if not is_named_as_mask(file) and not is_cellpose_output(file)]
    if not images:
        raise ValueError(f"{image_folder}: the folder holds no images")
    # Where only the masks are divided, it is they that say which images belong to the split.
    by_masks = mask_folder != layout.masks or (part_of(mask_folder.name) and not part_of(image_folder.name))
    names = listed_pictures(root, list(map(str, images)), split, "ImageSets/Segmentation", tables=True)
    listed = list(map(Path, names))
    pairs = match(listed, masks, (image_folder, mask_folder), partial=strokes or bool(by_masks))
    unused = sorted(set(masks) - set(pairs.values()))
    if unused and not (
        listed != images or image_parts or (part_of(image_folder.name) and not part_of(mask_folder.name))
    ):
        warnings.warn(
            f"{len(unused)} mask(s) have no image and are left out, such as {unused[0]}", stacklevel=3
        )
    return pairs


def read_class_names(root: Path, given: Path) -> dict[int, str]:
    for folder in (root, root.resolve().parent, given):
        for file in filter(None, (find_entry(folder, name) for name in _NAME_FILES)):
            return dict(enumerate(read_lines(file)))
    return {}
