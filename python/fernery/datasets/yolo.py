"""YOLO: a text file for each image, with a line of `class x y width height` for each box.

The class is a number from 0, (x, y) is the box's centre, and all four are shares of the upright image's size.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

from fernery.datasets import shapes
from fernery.datasets.box_list import BoxList
from fernery.datasets.lists import lists_among
from fernery.datasets.names import holds_images, warn_of_other_media
from fernery.datasets.pictures import UPLOAD_PREFIX, PictureFinder
from fernery.datasets.splits import Split, part_of
from fernery.errors import naming
from fernery.io.csv_tables import MAX_SETTINGS_BYTES, read_lines, read_text
from fernery.io.decoding import upright_size
from fernery.io.folders import find_images, is_image, visible_entries
from fernery.io.paths import PathFinder, find_entry, folded

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "data.yaml", "dataset.yaml")
_IMAGES = re.compile(r"(jpeg)?images", re.IGNORECASE)
_VISIBILITIES = {0, 1, 2}


def is_folder(folder: Path) -> bool:
    return any(map(_LabelFinder(), find_images(folder)))


def layout_of(folder: Path) -> str | None:
    """It is "set" for a set's root, "beside" if the folder's own images have labels, and otherwise None."""
    images = find_entry(folder, "images")
    if (images and images.is_dir() and find_entry(folder, "labels") and is_folder(images)) or (
        len(lists_among(visible_entries(folder))) > 1 and is_folder(folder)
    ):
        return "set"
    labelled = any(map(_LabelFinder(), filter(is_image, visible_entries(folder))))
    return "beside" if labelled else None


def read_folder(folder: Path, listed: BoxList, split: Split) -> None:
    """The images of a split, where folders or lists such as train.txt give any, and otherwise all."""
    place, lists = find_entry(folder, "images") or folder, lists_among(visible_entries(folder))
    with naming(folder):
        parts = split.folders(place) or (split.files(lists) if len(lists) > 1 else [place])
        images = _images(parts)
    files = _label_files(images, folder)
    _read(files, _find_description(folder, next(filter(None, files.values())).parent), listed)


def read_description(file: Path, listed: BoxList, split: Split) -> None:
    """The split that a data.yaml gives, or all the images beside it if it gives none."""
    content = _load(file)
    with naming(file):
        keys = split.choose(key for key, value in content.items() if value)
        entries = dict.fromkeys(entry for key in keys for entry in _paths(content, key))
        roots = _roots(_paths(content, "path"), file.parent)
        images = _images([_locate(entry, roots, file.parent) for entry in entries] or [file.parent])
    _read(_label_files(images, file), content, listed)


def _roots(paths: Sequence[str], folder: Path) -> list[Path]:
    """Where `path` may lead. Ultralytics follows it from the working folder, or else from its datasets/."""
    parent = folder / ".."
    bases = (folder, Path(), Path("datasets"), folder / "datasets", parent / "datasets", parent)
    found = (find_entry(base, path) for path in paths for base in bases)
    return [*filter(None, found), folder]


def _locate(text: str, roots: Sequence[Path], folder: Path) -> Path:
    """A folder or a list. If the set has moved, it is the longest tail of the path that keeps its split."""
    spellings = (text, text.removeprefix("../"))  # which Roboflow writes, and Ultralytics drops
    places = [(root, spelling) for spelling in spellings for root in roots]
    parts = PureWindowsPath(text).parts
    last = max((at for at, name in enumerate(parts) if part_of(Path(name).stem)), default=len(parts) - 1)
    tails = ["/".join(parts[at:]) for at in range(1, last + 1)]
    places += [(root, tail) for root in (folder, folder / "..") for tail in tails]
    if found := next(filter(None, (find_entry(*place) for place in places)), None):
        return found
    raise ValueError(f"there is no {text if PureWindowsPath(text).anchor else roots[0] / text}")


def _load(file: Path) -> dict[str, Any]:
    """A data.yaml, with any `names` by the text of their number. Aliases are never expanded."""
    import yaml

    with naming(file):
        try:
            # Every value stays a text, so a class called "no" or "007" keeps its name.
            loaded = yaml.load(read_text(file, MAX_SETTINGS_BYTES), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise ValueError(f"it is not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(loaded, dict):
            raise ValueError("it does not describe a YOLO data set")
        content = {key.lower(): value for key, value in loaded.items() if value not in ("null", "~")}
        if "names" not in content and "nc" in content:  # only a count of the classes
            return content
        names = content.get("names")
        if isinstance(names, list):
            names = dict(enumerate(names))
        if not isinstance(names, dict) or not all(isinstance(name, str) and name for name in names.values()):
            raise ValueError("it must list the classes under `names`")
        return content | {"names": {str(number): name for number, name in names.items()}}


def _paths(content: Mapping[str, Any], key: str) -> list[str]:
    value = content.get(key) or []
    paths = value if isinstance(value, list) else [value]
    if not all(isinstance(path, str) for path in paths):
        raise ValueError(f"`{key}` must be a path or a list of paths")
    return paths


def _images(places: Iterable[Path]) -> list[Path]:
    """Those in some folders, or named by some lists."""
    images: list[Path] = []
    for place in places:
        if place.is_dir():
            images += find_images(place)
            warn_of_other_media(place)
        else:
            images += map(PictureFinder.for_file(place, conventional=True).find, read_lines(place))
    return images


def _find_description(folder: Path, labels: Path) -> dict[str, Any]:
    """What a YAML file or a list of names says, in a set's folder, among its labels or in a folder above."""
    finder = PathFinder()
    places = [folder, labels, folder / "labels", *list(folder.absolute().parents)[:2]]
    for place in filter(Path.is_dir, places):
        for file in filter(None, (finder.find(name, place) for name in _NAME_FILES)):
            if file.suffix.lower() == ".yaml":
                return _load(file)
            return {"names": {str(number): name for number, name in enumerate(read_lines(file))}}
        for file in filter(Path.is_file, sorted([*place.glob("*.yaml"), *place.glob("*.yml")])):
            with suppress(ValueError):  # it is about something else
                return _load(file)
    return {}


class _LabelFinder:
    """A label file is beside its image, or at its place with `labels` for an `images` in the path."""

    def __init__(self) -> None:
        self._paths, self._folders, self._uploads = PathFinder(), cache(self._folders_of), cache(_uploads)

    def _folders_of(self, images: Path) -> list[Path]:
        parts, found = images.parts, [images]
        named = [at for at, part in enumerate(parts) if holds_images(part) and _IMAGES.search(part)]
        for at in reversed(named):
            place = "/".join([_IMAGES.sub("labels", parts[at]), *parts[at + 1 :]])
            found += filter(None, [self._paths.find(place, Path(*parts[:at]))])
        return list(filter(Path.is_dir, found))

    def __call__(self, image: Path) -> Path | None:
        name, folders = image.stem + ".txt", self._folders(image.absolute().parent)
        if found := next(filter(None, (self._paths.find(name, folder) for folder in folders)), None):
            return found
        uploads = [file for folder in folders for file in self._uploads(folder).get(folded(name), ())]
        if len(uploads) > 1:
            raise ValueError(f"both {uploads[0]} and {uploads[1]} could hold the labels of {image}")
        return next(iter(uploads), None)


def _uploads(folder: Path) -> dict[str, list[Path]]:
    """Label Studio's files, by the names that they would have without its prefix."""
    files = defaultdict(list)
    for file in visible_entries(folder):
        if UPLOAD_PREFIX.match(file.name):
            files[folded(UPLOAD_PREFIX.sub("", file.name))].append(file)
    return files


def _label_files(images: Sequence[Path], source: Path) -> dict[Path, Path | None]:
    files = dict(zip(images, map(_LabelFinder(), images), strict=True))
    if not any(files.values()):
        raise ValueError(f"{source}: none of its {len(files)} images has a file of labels")
    return files


def _read(files: Mapping[Path, Path | None], description: Mapping[str, Any], listed: BoxList) -> None:
    for image, file in files.items():
        listed.add_image(image)
        lines = read_text(file).splitlines() if file else []
        size = upright_size(image) if lines else (0, 0)
        for number, line in enumerate(lines, 1):
            if fields := line.partition("#")[0].split():
                with naming(f"{file}: line {number}"):
                    label, shares = _parse(fields, description)
                    values = [share * size[at % 2] for at, share in enumerate(shares)]
                    if len(values) == 4:
                        x, y, width, height = values
                        listed.add_box(
                            image, label, [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
                        )
                    else:
                        listed.add_outline(image, label, [shapes.polygon(values)])


def _parse(fields: list[str], description: Mapping[str, Any]) -> tuple[str, list[float]]:
    """The label, and the shares of a box or of an outline: `class x y x y x y ...`."""
    try:
        index, *values = (float(field.replace(",", ".")) for field in fields)
    except ValueError:
        values = []
    # In a set of poses, keypoints follow the box, and would look like an outline.
    flags = values[6::3] if len(values) % 3 == 1 else []
    if "kpt_shape" in description or (
        flags and set(flags) <= _VISIBILITIES and (2 in flags or len(flags) > 2)
    ):
        values = values[:4]
    if len(values) in (5, 9):  # a score follows
        values.pop()
    if len(values) < 4 or len(values) % 2:
        raise ValueError(f"expected the numbers `class x y width height`, not {' '.join(fields)[:80]!r}")
    if not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError("positions and sizes must be shares of the image, from 0 to 1")
    names = description.get("names")
    if not index.is_integer() or index < 0 or (names is not None and str(int(index)) not in names):
        raise ValueError(f"there is no class number {fields[0]}")
    return str(int(index)) if names is None else names[str(int(index))], values
