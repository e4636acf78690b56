"""Pascal VOC: an XML file for each image. Pixels are counted from 1, and a box includes its last one."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from fernery.datasets.box_list import BoxList
from fernery.datasets.splits import Split
from fernery.errors import naming
from fernery.io.csv_tables import check_length, read_lines
from fernery.io.folders import find_entry, find_files, find_images, is_image, visible_entries
from fernery.io.paths import PathFinder, folded

_MOST_BYTES = 1 << 24  # of one image's file
_LAYOUT_FOLDERS = ("annotations", "jpegimages", "images")


def is_folder(folder: Path, *, nested: bool = False) -> bool:
    """Whether there are XML files in it or under Annotations/, or if `nested`, anywhere below."""
    place = _annotations(folder)
    return any(_files(place)) if nested or place != folder else any(map(_is_xml, visible_entries(folder)))


def is_image_set(file: Path) -> bool:
    return file.absolute().parent.parent.name.lower() == "imagesets"


def read_folder(folder: Path, listed: BoxList, split: Split) -> None:
    """The images of a split, where ImageSets/Main or the names of folders give any, and otherwise all."""
    root = folder.absolute().parent if folder.name.lower() == "annotations" else folder
    main, place = PathFinder().find("ImageSets/Main", root), _annotations(folder)
    with naming(folder):
        lists = split.files(visible_entries(main)) if main else []
        parts = [] if lists else split.folders(place) or [place]
    for file in lists:
        read_image_set(file, listed)
    if parts:
        _read([file for part in parts for file in _files(part)], root, listed)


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
    _read(files, root, listed)


def _annotations(folder: Path) -> Path:
    place = find_entry(folder, "annotations")
    return place if place and place.is_dir() and any(_files(place)) else folder


def _is_xml(path: Path) -> bool:
    return path.suffix.lower() == ".xml"


def _files(folder: Path) -> Iterable[Path]:
    return filter(_is_xml, find_files(folder))


def _read(files: Sequence[Path], root: Path, listed: BoxList) -> None:
    by_stem = defaultdict(list)
    for image in find_images(find_entry(root, "JPEGImages") or find_entry(root, "images") or root):
        by_stem[folded(image.stem)].append(image)
    described: dict[Path, Path] = {}
    for file in files:
        with naming(file):
            annotation = _parse(file)
            if annotation.tag != "annotation":
                warnings.warn(f"{file}: it is not a Pascal VOC annotation and is left out", stacklevel=4)
                continue
            # Files get renamed in pairs, so the annotation's own name is trusted before the one inside it.
            inside = PureWindowsPath(annotation.findtext("filename", "").strip())
            images = by_stem[folded(file.stem)] or by_stem[folded(inside.stem)]
            if not images:
                raise ValueError(f"there is no image for it in {root}")
            image = _nearest(images, file, inside.name)
            if described.setdefault(image, file) != file:
                raise ValueError(f"both it and {described[image]} describe {image}")
            listed.add_image(image, annotation.findtext("size/width"), annotation.findtext("size/height"))
            for item in annotation.findall("object"):  # not the parts of an object, which have boxes too
                _add_object(item, image, listed)


def _parse(file: Path) -> Element:
    """The tree, with tags in lower case and without namespaces."""

    def plain(tag: str) -> str:
        return tag.rpartition(":")[2].lower()

    def refuse(name: str, *_: object) -> None:
        raise ValueError(f"it declares the XML entity {name[:40]!r}, which could expand without limit")

    check_length(file, _MOST_BYTES)
    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, _: tree.start(plain(tag), {})
    parser.EndElementHandler = lambda tag: tree.end(plain(tag))
    parser.CharacterDataHandler = tree.data
    parser.EntityDeclHandler = refuse
    try:
        parser.Parse(file.read_bytes().lstrip(), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"it is not valid XML: {error}") from None
    return tree.close()


def _nearest(images: Sequence[Path], file: Path, name: str) -> Path:
    """Of images with one stem, that in the annotation's own subfolder, and then that with the name in it."""

    def place(path: Path) -> list[str]:
        return [part for part in map(folded, path.absolute().parent.parts) if part not in _LAYOUT_FOLDERS]

    if len(images) > 1:
        own = place(file)
        images = [image for image in images if place(image) == own] or images
        images = [image for image in images if image.stem == file.stem] or images
        images = [image for image in images if image.name == name] or images
    if len(images) > 1:
        raise ValueError(f"both {images[0]} and {images[1]} could be its image")
    return images[0]


def _add_object(item: Element, image: Path, listed: BoxList) -> None:
    x0, y0, x1, y1 = (_number(item, f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax"))
    if not (name := item.findtext("name", "").strip()):
        raise ValueError("an object has no name")
    difficult = item.findtext("difficult", "").strip().lower() in ("1", "1.0", "true", "yes")
    listed.add_box(image, name, (max(x0 - 1, 0), max(y0 - 1, 0), x1, y1), difficult)


def _number(item: Element, path: str) -> float:
    try:
        return float(item.findtext(path, ""))
    except ValueError:
        raise ValueError(f"an object's {path} must be a number, not {item.findtext(path)!r}") from None
