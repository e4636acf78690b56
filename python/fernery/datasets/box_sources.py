"""Which files under a folder hold a split's boxes, and in what format."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fernery.datasets import voc, yolo
from fernery.datasets.lists import find_lists
from fernery.datasets.names import holds_annotations
from fernery.datasets.splits import Split, are_splits
from fernery.io.folders import find_files, is_image, visible_entries
from fernery.io.paths import find_entry

_HEAD = 1 << 16  # bytes by which a format is known
_DEPTH = 4  # of a set under the folder that is given
# By suffix, the formats and what the head of each one's file holds. The first is assumed of any other file.
_SIGNS = {
    ".csv": {"table": rb"(?i)x[ _-]?(0|min)"},
    ".json": {
        "coco": rb'\A\W*?\{(?s:.*)"(images|annotations)"\s*:',
        "labelme": rb'"(shapes|imageData)"\s*:',
        "label studio": rb'\A\W*?\[(?s:.*)"annotations"\s*:(?s:.*)"result"',
    },
    ".xml": {"voc": rb"(?i)<(\w+:)?annotation\b", "cvat": rb"<annotations\b"},
    ".yaml": {"yolo description": rb"(?im)^\W*(names|nc)\W*:"},
    ".txt": {"dota": rb"(?m)^\s*(-?[\d.]+ +){8}[^\s\d.#-]|^imagesource:"},
}
_SIGNS |= {".tsv": _SIGNS[".csv"], ".yml": _SIGNS[".yaml"]}
_WHOLE_SETS = ("table", "coco", "label studio", "cvat")
_EACH_IMAGE = {"voc": ".xml", "labelme": ".json", "dota": ".txt"}


class Source(NamedTuple):
    """A file, or a folder with a file for each image. A `loose` folder has no layout of its own."""

    format: str
    path: Path
    loose: bool = False


def source_of(file: Path) -> Source:
    """A file that was named as the one to read."""
    if voc.is_image_set(file):
        return Source("voc list", file)
    suffix = file.suffix.lower()
    assumed = next(iter(_SIGNS.get(suffix, ())), "table") if suffix != ".txt" else "table"
    return Source(_format_of(file) or assumed, file)


def files_of(source: Source) -> list[Path]:
    """The files of a format that has one for each image. An empty text is an image with no object."""
    if not source.path.is_dir():
        return [source.path]
    files = [file for file in find_files(source.path) if file.suffix.lower() == _EACH_IMAGE[source.format]]
    return [file for file in files if _format_of(file) == source.format or file.stat().st_size <= len("\r\n")]


def find_sources(folder: Path, split: Split) -> list[Source]:
    if found := _search(folder, split, _DEPTH):
        return found
    # Nothing looks right, so let a reader say what is wrong with the likeliest file.
    suspects = [file for file in _files_at_top(folder) if file.suffix.lower() in _SIGNS.keys() - {".txt"}]
    if any(file.suffix.lower() == ".xml" for file in suspects):
        return [Source("voc", folder)]
    if not suspects:
        raise ValueError("it holds no boxes as CSV, Pascal VOC, COCO, YOLO, LabelMe, CVAT or DOTA")
    return _one_of(suspects, folder, split)


def _format_of(file: Path) -> str | None:
    if not (signs := _SIGNS.get(file.suffix.lower())) or not file.is_file():
        return None
    with file.open("rb") as stream:
        head = stream.read(_HEAD).replace(b"\0", b"")  # which lets UTF-16 be known, too
    return next((name for name, sign in reversed(signs.items()) if re.search(sign, head)), None)


def _files_at_top(folder: Path) -> list[Path]:
    """Those in a folder, and in its folders of annotations."""
    entries = visible_entries(folder)
    inner = [entry for entry in entries if entry.is_dir() and holds_annotations(entry.name)]
    listed = [*entries, *(entry for place in inner for entry in visible_entries(place))]
    return [entry for entry in listed if not is_image(entry) and entry.is_file()]


def _one_of(files: list[Path], folder: Path, split: Split) -> list[Source]:
    return [source_of(split.file_among(files, folder, "the boxes"))]


def _search(folder: Path, split: Split, depth: int) -> list[Source]:
    if table := find_entry(folder, "boxes.csv"):
        return [source_of(table)]
    formats = {file: _format_of(file) for file in _files_at_top(folder)}
    if "voc" in map(_format_of, voc.files_in_layout(folder)):
        return [Source("voc", folder)]
    if descriptions := [file for file, name in formats.items() if name == "yolo description"]:
        return _one_of(descriptions, folder, split)
    for name in _EACH_IMAGE:
        if any(found == name and file.parent == folder for file, found in formats.items()):
            return [Source(name, folder, loose=not (find_entry(folder, "ImageSets") or find_lists(folder)))]
    if "dota" not in formats.values() and (layout := yolo.layout_of(folder)):
        return [Source("yolo", folder, loose=layout == "beside")]
    if whole := [file for file, name in formats.items() if name in _WHOLE_SETS]:
        return _one_of(whole, folder, split)
    return _search_below(folder, split, depth - 1) if depth else []


def _search_below(folder: Path, split: Split, depth: int) -> list[Source]:
    inner = _folders(folder)
    annotated = [entry for entry in inner if _holds_boxes(entry)]
    if are_splits(_names(inner)) or are_splits(_names(annotated)):
        chosen = split.choose(_names(annotated))
        annotated = [entry for entry in annotated if entry.name in chosen] or annotated
    # Where a table was made from the files beside the pictures, as for TensorFlow, either will do.
    found = [source for entry in annotated for source in _search(entry, split, depth)]
    found = [source for source in found if source.path.is_dir()] or found
    are_rivals = len(found) > 1 and not found[0].path.is_dir() and not split.chosen
    if are_rivals or len({source.format for source in found}) > 1:
        raise ValueError(f"both {found[0].path} and {found[-1].path} may hold the boxes; give one")
    if found and all(source.loose for source in found) and not split.chosen:
        return [found[0]._replace(path=folder, loose=not find_lists(folder))]
    return found


def _folders(folder: Path) -> list[Path]:
    return [entry for entry in visible_entries(folder) if entry.is_dir()]


def _names(entries: Iterable[Path]) -> list[str]:
    return [entry.name for entry in entries]


def _holds_boxes(folder: Path) -> bool:
    return any(map(_format_of, find_files(folder))) or yolo.is_folder(folder)
