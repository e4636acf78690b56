"""YOLO: a text file for each image, with a line of `class x y width height` for each box.

The class is a number from 0, (x, y) is the box's centre, and all four are shares of the upright image's size.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fernery.datasets.box_list import BoxList
from fernery.datasets.splits import Split, part_of
from fernery.errors import naming
from fernery.io.csv_tables import MAX_SETTINGS_BYTES, read_lines, read_text
from fernery.io.decoding import upright_size
from fernery.io.folders import find_entry, find_images, is_image, visible_entries
from fernery.io.paths import PathFinder

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "data.yaml", "dataset.yaml")


def is_folder(folder: Path) -> bool:
    finder = PathFinder()
    return any(_label_file(image, finder) for image in find_images(folder))


def read_folder(folder: Path, listed: BoxList, split: Split) -> None:
    """The images of a split, where folders or lists such as train.txt give any, and otherwise all."""
    place = find_entry(folder, "images") or folder
    entries = [entry for entry in visible_entries(folder) if part_of(entry.stem)]
    pictures = {entry.stem for entry in entries if is_image(entry)}
    lists = [entry for entry in entries if entry.suffix.lower() == ".txt" and entry.stem not in pictures]
    with naming(folder):
        parts = split.folders(place) or (split.files(lists) if len(lists) > 1 else [place])
        images = _images(parts, [folder], PathFinder())
    files = _label_files(images, folder)
    _read(files, _find_description(folder, next(filter(None, files.values())).parent), listed)


def read_description(file: Path, listed: BoxList, split: Split) -> None:
    """The split that a data.yaml gives, or all the images beside it if it gives none."""
    content, finder = _load(file), PathFinder()
    with naming(file):
        keys = split.choose(key for key, value in content.items() if value)
        entries = [entry for key in keys for entry in _paths(content, key)] or ["."]
        roots = [
            *filter(None, (finder.find(text, file.parent) for text in _paths(content, "path"))),
            file.parent,
        ]
        images = _images((_locate(entry, roots, finder) for entry in dict.fromkeys(entries)), roots, finder)
    _read(_label_files(images, file), content, listed)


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


def _images(places: Iterable[Path], roots: Sequence[Path], finder: PathFinder) -> list[Path]:
    """Those in some folders, or named by some lists."""
    images: list[Path] = []
    for place in places:
        if place.is_dir():
            images += find_images(place)
        else:
            images += [_locate(line, [place.parent, *roots], finder) for line in read_lines(place)]
    return images


def _locate(text: str, folders: Sequence[Path], finder: PathFinder) -> Path:
    """Roboflow writes "../" before its paths and CVAT "data/", for the place where each expects the set."""
    for spelling in (text, text.removeprefix("../").removeprefix("data/")):
        for folder in folders:
            if found := finder.find(spelling, folder):
                return found
    raise ValueError(f"there is no {finder.resolve(text, folders[0])}")


def _find_description(folder: Path, labels: Path) -> dict[str, Any]:
    """What a data.yaml or a list of names says, in a set's folder, among its labels or in a folder above."""
    finder = PathFinder()
    for place in (folder, labels, folder / "labels", *list(folder.absolute().parents)[:2]):
        for file in filter(None, (finder.find(name, place) for name in _NAME_FILES)):
            if file.suffix.lower() == ".yaml":
                return _load(file)
            return {"names": {str(number): name for number, name in enumerate(read_lines(file))}}
    return {}


def _label_file(image: Path, finder: PathFinder) -> Path | None:
    """Beside the image, or at its place under `labels` in place of the last `images`."""
    beside = image.absolute().with_suffix(".txt")
    parts = beside.parts
    found = finder.find(beside.name, beside.parent)
    for at in [at for at, part in enumerate(parts[:-1]) if part.lower() == "images"][-1:]:
        found = found or finder.find("/".join(["labels", *parts[at + 1 :]]), Path(*parts[:at]))
    return found


def _label_files(images: Iterable[Path], source: Path) -> dict[Path, Path | None]:
    finder = PathFinder()
    files = {image: _label_file(image, finder) for image in images}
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
                    # In a set of poses, keypoints follow the box, and would look like an outline.
                    kept = fields[:5] if "kpt_shape" in description else fields
                    label, shares = _parse(kept, description.get("names"))
                    listed.add_box(
                        image, label, [share * side for share, side in zip(shares, size * 2, strict=True)]
                    )


def _parse(fields: list[str], names: Mapping[str, str] | None) -> tuple[str, list[float]]:
    """(the label, the corners as shares). A line may also be an outline: `class x y x y x y ...`."""
    try:
        index, *values = (float(field.replace(",", ".")) for field in fields)
    except ValueError:
        values = []
    if len(values) in (4, 5):  # a fifth is a score
        x, y, width, height = values[:4]
        corners = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    elif len(values) >= 6 and len(values) % 2 == 0:
        corners = [min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])]
    else:
        raise ValueError(f"expected the numbers `class x y width height`, not {' '.join(fields)[:80]!r}")
    if not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError("positions and sizes must be shares of the image, from 0 to 1")
    if not index.is_integer() or index < 0 or (names is not None and str(int(index)) not in names):
        raise ValueError(f"there is no class number {fields[0]}")
    return str(int(index)) if names is None else names[str(int(index))], corners
