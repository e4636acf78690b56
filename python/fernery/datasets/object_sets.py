"""Sets of images whose objects are told apart: numbered maps, ImageJ's ROIs, polygons or strokes."""

import os
from pathlib import Path
from typing import NamedTuple

from fernery.datasets.object_maps import Outlines
from fernery.datasets.outlines import read_outlines
from fernery.datasets.segmentation import CLASSES, STROKES, MaskKind, find_layouts, pair_files
from fernery.datasets.splits import Split
from fernery.io.folders import find_files

__all__ = ["ObjectSet", "read_objects"]

_OBJECTS = MaskKind(("objects", "instances", "rois", *CLASSES.folders), ((".zip", ".roi"), (".npy",)))
_MAY_HOLD_POLYGONS = (".json", ".xml", ".txt")


class ObjectSet(NamedTuple):
    """`objects` has an entry for each image. It is for `fit`, as `strokes=` if they are strokes."""

    images: list[Path]
    objects: list[Path | Outlines]
    is_strokes: bool
    split: str | None

    @property
    def masks(self) -> list[Path]:
        """The files among `objects`."""
        return [entry for entry in self.objects if isinstance(entry, Path)]


def read_objects(
    path: str | os.PathLike[str], split: str = "train", *, exact: bool = False, strokes: bool = False
) -> ObjectSet:
    """A set for `ObjectSegmenter`. No picture is decoded.

    It is laid out as for `read_segmentation_folder`, where `objects/` comes before `masks/`, and a mask may
    also be a ROI set of ImageJ's or a `.npy` array. Otherwise it is polygons, in a format of `read_boxes`.
    """
    given, choice, kind = Path(path), Split(split, exact), STROKES if strokes else _OBJECTS
    layouts = find_layouts(given, choice, kind) if given.is_dir() else []
    if any(kind.among(find_files(layout.masks)) for layout in layouts):
        pairs, strokes = pair_files(layouts, choice, kind)
        return ObjectSet(list(pairs), list(pairs.values()), strokes, choice.name(given))
    if given.is_dir() and (
        strokes or not any(file.suffix.lower() in _MAY_HOLD_POLYGONS for file in find_files(given))
    ):
        wanted = "strokes/" if strokes else "objects/, or polygons from COCO or LabelMe"
        raise ValueError(f"{given}: it must hold the folders images/ and {wanted}")
    found = read_outlines(given, split, exact=exact)
    drawn = zip(found.images, found.outlines, strict=True)
    return ObjectSet(
        list(map(Path, found.images)),
        [Outlines(f"{given} (for {Path(image).name})", own) for image, own in drawn],
        False,
        found.split,
    )
