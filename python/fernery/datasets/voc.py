"""Pascal VOC: an XML file for each image. Pixels are counted from 1, and a box includes its last one."""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from fernery.datasets.box_list import BoxList
from fernery.datasets.documents import is_true, number, parse_xml
from fernery.datasets.pictures import PicturePairing
from fernery.datasets.splits import Split
from fernery.errors import naming
from fernery.io.csv_tables import read_lines
from fernery.io.folders import find_files, is_image, visible_entries
from fernery.io.paths import find_entry, folded

_MOST_BYTES = 1 << 24  # of one image's file


def files_in_layout(folder: Path) -> Iterable[Path]:
    """The XML files under its Annotations/."""
    return _files(place) if (place := _annotations(folder)) != folder else ()


def is_image_set(file: Path) -> bool:
    return file.absolute().parent.parent.name.lower() == "imagesets"


def read_folder(folder: Path, listed: BoxList, split: Split) -> None:
    """The images of a split, where ImageSets/Main or the names of folders give any, and otherwise all."""
    root = folder.absolute().parent if folder.name.lower() == "annotations" else folder
    main, place = find_entry(root, "ImageSets/Main"), _annotations(folder)
    with naming(folder):
        lists = split.files(visible_entries(main)) if main else []
        parts = [] if lists else split.folders(place) or [place]
    for file in lists:
        read_image_set(file, listed)
    if parts:
        read_files([file for part in parts for file in _files(part)], listed)


def read_image_set(file: Path, listed: BoxList) -> None:
    """The images that a file such as ImageSets/Main/train.txt names, one on each line."""
    root = file.absolute().parents[2]
    place, by_path, by_stem = _annotations(root), defaultdict(list), defaultdict(list)
    for path in _files(place):
        by_path[folded(path.relative_to(place).with_suffix("").as_posix())].append(path)
        by_stem[folded(path.stem)].append(path)
    files = []
    for line in read_lines(file):
        # The list of one class has a number after each name.
        names = [folded(text).replace("\\", "/") for text in (line, re.sub(r"\s+-?\d+$", "", line))]
        names += [name.rpartition(".")[0] for name in names if is_image(name)]
        found = next((known[name] for name in names for known in (by_path, by_stem) if name in known), [])
        if not found:
            raise ValueError(f"{file}: {root} has no annotation for {line!r}")
        if len(found) > 1:
            raise ValueError(f"{file}: {line!r} could be {found[0]} or {found[1]}")
        files += found
    read_files(files, listed)


def _annotations(folder: Path) -> Path:
    place = find_entry(folder, "annotations")
    return place if place and place.is_dir() and any(_files(place)) else folder


def _is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


def _files(folder: Path) -> Iterable[Path]:
    return filter(_is_xml, find_files(folder))


def _parse(file: Path) -> Element:
    with naming(file):
        return parse_xml(file, _MOST_BYTES)


def read_files(files: Sequence[Path], listed: BoxList) -> None:
    pairing = PicturePairing(files)
    for file in files:
        if (annotation := _parse(file)).tag != "annotation":
            warnings.warn(f"{file}: it is not a Pascal VOC annotation and is left out", stacklevel=4)
            continue
        with naming(file):
            image = pairing.find(file, annotation.findtext("filename", ""))
            listed.add_image(image, annotation.findtext("size/width"), annotation.findtext("size/height"))
            for item in annotation.findall("object"):  # not the parts of an object, which have boxes too
                _add_object(item, image, listed)


def _add_object(item: Element, image: Path, listed: BoxList) -> None:
    sides = ("xmin", "ymin", "xmax", "ymax")
    x0, y0, x1, y1 = (number(f"bndbox/{side}", item.findtext(f"bndbox/{side}")) for side in sides)
    if not (name := item.findtext("name", "").strip()):
        raise ValueError("an object has no name")
    rotation = number("rotation", item.findtext("attributes/attribute[name='rotation']/value", "0"))  # CVAT's
    least = -math.inf if rotation else 0  # a box may stick out before it is turned
    box = max(x0 - 1, least), max(y0 - 1, least), x1, y1
    listed.add_box(image, name, box, is_true(item.findtext("difficult")), rotation=rotation)
