"""Images with boxes, in any of the usual formats, which are told apart by the files that are there."""

import os
from pathlib import Path

from fernery.datasets import box_table, coco, cvat, dota, label_studio, labelme, voc, yolo
from fernery.datasets.box_list import BoxedImages, BoxList
from fernery.datasets.box_sources import Source, files_of, find_sources, source_of
from fernery.datasets.lists import listed_pictures
from fernery.datasets.names import warn_of_letter_case
from fernery.datasets.splits import Split
from fernery.errors import naming
from fernery.io.folders import find_images
from fernery.io.paths import find_entry

__all__ = ["BoxedImages", "read_boxes"]

_BACKGROUND = ("negatives", "background")


def read_boxes(path: str | os.PathLike[str], split: str = "train", *, exact: bool = False) -> BoxedImages:
    """A detection set, with every box as (x0, y0, x1, y1) in pixels from 0, x1 and y1 exclusive.

    `path` is one of these files, or a folder that holds exactly one such set:

    - a CSV of `image,label,x0,y0,x1,y1`, perhaps with `difficult` and `crowd`;
    - a JSON file of COCO or Label Studio, or an XML file of CVAT;
    - Pascal VOC's XML files, in `Annotations/` or beside the images, or a list in `ImageSets/Main/`;
    - YOLO's text files, in `labels/` or beside the images, or its `data.yaml`;
    - LabelMe's JSON files, or DOTA's text files.

    The images in a folder called `negatives` or `background` beside it are added, with no boxes. Where a
    set has several splits, `split` chooses "train", "val" or "test". The last two stand in for each other,
    unless `exact`.
    """
    listed = BoxList()
    name = read_into(listed, Path(path), Split(split, exact))
    with naming(path):
        found = listed.boxed_images(name)
    warn_of_letter_case((label for labels in found.labels for label in labels.tolist()), Path(path))
    return found


def read_into(listed: BoxList, given: Path, split: Split) -> str | None:
    """Lists the objects of a split, and returns its name."""
    given.stat()
    with naming(given):
        sources = find_sources(given, split) if given.is_dir() else [source_of(given)]
    for source in sources:
        _read(source, listed, split)
        _add_background(source.path if source.path.is_dir() else source.path.parent, listed)
    if len(sources) == 1 and (root := sources[0].path if sources[0].path.is_dir() else given).is_dir():
        listed.keep(listed_pictures(root, listed.images, split))
    with naming(given):
        listed.keep(split.pictures(listed.images, given))
        if not listed.images:
            raise ValueError("it lists no images")
    listed.warn_of_shapes(given)
    return split.name(given)


def _read(source: Source, listed: BoxList, split: Split) -> None:
    match source.format:
        case "table":
            box_table.read_file(source.path, listed, split)
        case "coco":
            coco.read_file(source.path, listed)
        case "cvat":
            cvat.read_file(source.path, listed, split)
        case "label studio":
            label_studio.read_file(source.path, listed)
        case "labelme":
            labelme.read_files(files_of(source), listed)
        case "dota":
            dota.read_files(files_of(source), listed)
        case "voc" if source.path.is_dir():
            voc.read_folder(source.path, listed, split)
        case "voc":
            voc.read_files([source.path], listed)
        case "voc list":
            voc.read_image_set(source.path, listed)
        case "yolo":
            yolo.read_folder(source.path, listed, split)
        case _:
            yolo.read_description(source.path, listed, split)


def _add_background(beside: Path, listed: BoxList) -> None:
    for name in _BACKGROUND:
        if (folder := find_entry(beside, name)) and folder.is_dir():
            for image in find_images(folder):
                listed.add_image(image)
