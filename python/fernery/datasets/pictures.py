"""The one rule by which every reader finds the picture that an annotation names.

A path that leads to a file is taken as it is. Otherwise the picture is the one that has the longest tail of
the name, with or without its suffix, under the annotations' folder or else under that folder's parent. A file
in another split, among masks or in a neighbouring set is never taken, and two that fit equally are an error.
"""

import operator
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from fernery.datasets.names import holds_annotations, holds_images, holds_masks
from fernery.datasets.splits import overlap, part_mentioned, part_of, parts_among
from fernery.io.folders import is_hidden, is_image
from fernery.io.paths import PathFinder, folded

_DEPTH_UNDER_PARENT = 4  # the parent may be a whole home folder
_DEPTH_OF_ANNOTATIONS = 3  # as in annotations/xmls/train
_SET_SUFFIXES = (".csv", ".tsv", ".json", ".yaml", ".yml")
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio's, before a file's own name


class _Name(NamedTuple):
    """A written name, with its folders folded."""

    folders: tuple[str, ...]
    file: str

    @classmethod
    def of(cls, text: str) -> "_Name":
        *folders, file = [part for part in re.split(r"[/\\]", text) if part not in ("", ".", "..")] or [""]
        return cls(tuple(map(folded, folders)), file)

    @property
    def stem(self) -> str:
        return self.file.rpartition(".")[0] if is_image(self.file) else self.file

    def tail_shared(self, folders: Sequence[str]) -> int:
        return len(list(takewhile(bool, map(operator.eq, reversed(self.folders), reversed(folders)))))

    def may_be(self, other: "_Name") -> bool:
        """Whether the two could be spellings of one file."""
        same = folded(self.file) in map(folded, (other.file, other.stem)) or self.stem == other.file
        return same and self.tail_shared(other.folders) == min(len(self.folders), len(other.folders))


class _Folder(NamedTuple):
    """A folder of pictures, by what its path says."""

    path: Path
    names: tuple[str, ...]  # folded, from the file system's root
    depth: int
    part: tuple[str, str] | None  # the outermost split above it, and that folder's name
    fences: frozenset[str]  # folders of masks and other sets above it, which a name must mention


class _Index:
    """The pictures under a folder, by their stems."""

    def __init__(self, root: Path, own: str | None = None) -> None:
        """With `own`, the root is the parent of the annotations' folder, which has that name."""
        self.pictures: dict[str, list[tuple[_Folder, str]]] = defaultdict(list)
        self.folders: set[str] = set()
        self._own = own
        self._add(_Folder(root, tuple(map(folded, root.resolve().parts)), 0, None, frozenset()), ())

    def _add(self, folder: _Folder, above: tuple[str, ...]) -> None:
        if (real := os.path.realpath(folder.path)) in above:
            return
        _, inner, files = next(os.walk(folder.path), ("", list[str](), list[str]()))
        if self._own is not None and folder.depth == 1 and _is_a_set(folder.path.name, inner, files):
            folder = folder._replace(fences=folder.fences | {folder.names[-1]})
        if pictures := [name for name in sorted(files) if is_image(name) and not is_hidden(name)]:
            self.folders.update(folder.names[len(folder.names) - folder.depth :])
        for name in pictures:
            self.pictures[folded(name.rpartition(".")[0])].append((folder, name))
        if self._own is not None and folder.depth == _DEPTH_UNDER_PARENT:
            return
        parts = parts_among(inner)
        for name in sorted(inner):
            if not is_hidden(name) and (folder.depth, name) != (0, self._own):
                key = folded(name)
                part = folder.part or ((parts[name], key) if name in parts else None)
                fences = folder.fences | {key} if holds_masks(name) else folder.fences
                below = _Folder(folder.path / name, (*folder.names, key), folder.depth + 1, part, fences)
                self._add(below, (*above, real))


def _is_a_set(name: str, folders: Iterable[str], files: Iterable[str]) -> bool:
    annotated = any(map(holds_annotations, folders)) or any(f.lower().endswith(_SET_SUFFIXES) for f in files)
    return annotated and not holds_images(name) and not part_of(name)


def _spellings(text: str) -> list[_Name]:
    """As the path in a web address, which is never visited; as it is; and as it was before an upload."""
    address = _Name.of(unquote(text.rpartition("?d=")[2].partition("?")[0]))
    names = address, _Name.of(text), address._replace(file=UPLOAD_PREFIX.sub("", address.file))
    return list(dict.fromkeys(names))


class PictureFinder:
    """Finds the pictures of the annotations in a folder, which may be those of one `part` of a set.

    A format that is `conventional` keeps its pictures in a folder such as images/, so that one wins a tie.
    """

    def __init__(self, folder: Path, part: str | None = None, *, conventional: bool = False) -> None:
        self._folder, self._parent = folder, Path(os.path.normpath(folder / ".."))
        self._own_name = folder.resolve().name
        self._part, self._conventional = part or part_of(self._own_name), conventional
        self._paths = PathFinder()
        self._found: dict[tuple[str, tuple[str, ...]], Path] = {}
        self._claims: dict[Path, tuple[str, bool]] = {}

    @classmethod
    def for_file(cls, file: Path, *, conventional: bool = False) -> "PictureFinder":
        """For one file that lists a set's pictures."""
        return cls(file.parent, part_mentioned(file.stem), conventional=conventional)

    @cached_property
    def _own(self) -> _Index:
        return _Index(self._folder)

    @cached_property
    def _around(self) -> _Index:
        return _Index(self._parent, self._own_name)

    @cached_property
    def _is_of_masks(self) -> bool:
        """Whether the annotations' own folder is, say, the masks/ beside an images/."""
        _, beside, _ = next(os.walk(self._parent), ("", list[str](), None))
        return holds_masks(self._own_name) and any(map(holds_images, beside))

    def find(self, text: str, hints: Sequence[str] = ()) -> Path:
        """`hints` are folders that the picture may well be in, such as its class's. They only break ties."""
        if (key := (text, tuple(hints))) not in self._found:
            exact = self._at_its_path(text)
            path = exact or self._search(text, set(map(folded, hints)))
            first, was_exact = self._claims.setdefault(path, (text, bool(exact)))
            if first != text and not (exact and was_exact) and not _Name.of(text).may_be(_Name.of(first)):
                raise ValueError(f"both {first} and {text} could be {path}; is one of the images missing?")
            self._found[key] = path
        return self._found[key]

    def _at_its_path(self, text: str) -> Path | None:
        has_folders = bool(re.search(r"[/\\]", text))
        folders = [self._folder] if has_folders or not self._is_of_masks else []
        paths = (self._paths.find(text, folder) for folder in [*folders, *[self._parent] * has_folders])
        return next((path for path in paths if path and path.is_file()), None)

    def _search(self, text: str, hints: set[str]) -> Path:
        refused: list[Path] = []
        for own in (False,) if self._is_of_masks else (True, False):
            for name in _spellings(text):
                best = self._best(self._own if own else self._around, name, hints, refused)
                if len(best) > 1:
                    raise ValueError(f"both {best[0]} and {best[1]} could be the image {text}")
                if best:
                    return best[0]
        is_absolute = PureWindowsPath(text).anchor or "://" in text
        shown = text if is_absolute else self._folder / text.replace("\\", "/")
        aside = f"; {refused[0]} is of another split, folder or set, or is a mask" if refused else ""
        raise ValueError(f"there is no image {shown}{aside}")

    def _best(self, index: _Index, name: _Name, hints: set[str], refused: list[Path]) -> list[Path]:
        named = hints.union(name.folders)
        parts = {self._part, next(filter(None, map(part_of, reversed(name.folders))), None)} - {None}
        ranked = defaultdict(list)
        for stem in {folded(name.stem), folded(name.file)}:
            for folder, file in index.pictures.get(stem, ()):
                tail = name.tail_shared(folder.names)
                part, part_name = folder.part or (None, "")
                in_own_part = any(overlap(part, wanted) for wanted in parts)
                in_other_part = part and parts and not in_own_part and part_name not in named
                # cats/1.jpg is not dogs/1.jpg, if there is a folder of cats.
                lost = set(name.folders[-tail - 1 :][:1]).difference(folder.names) & index.folders
                if in_other_part or lost or not folder.fences <= named:
                    refused.append(folder.path / file)
                    continue
                inside = folder.names[len(folder.names) - folder.depth :]
                rank = (
                    tail,
                    folded(file) == folded(name.file),
                    in_own_part,
                    len(hints.intersection(inside)),
                    inside == name.folders,
                    self._conventional and any(map(holds_images, inside)),
                    file.startswith(name.stem),  # in the same letter case
                )
                ranked[rank].append(folder.path / file)
        return sorted(ranked[max(ranked)]) if ranked else []


class PicturePairing:
    """Finds the pictures of annotations that have a file for each picture, and are named like it."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._folder = folder = Path(os.path.commonpath([file.parent for file in files] or [Path()]))
        for steps in range(_DEPTH_OF_ANNOTATIONS):
            above = Path(os.path.normpath(folder.joinpath(*[".."] * steps)))
            if holds_annotations(above.resolve().name):
                self._folder = above
        self._finder = PictureFinder(self._folder, conventional=True)
        self._described: dict[Path, Path] = {}

    def find(self, file: Path, written: str = "") -> Path:
        """Files get renamed in pairs, so the file's own name is trusted before the one `written` in it."""
        inside = PureWindowsPath(written.strip())
        folders = Path(os.path.relpath(file.parent, self._folder)).parts
        place = "".join(f"{name}/" for name in folders if not holds_annotations(name))
        own = file.stem if is_image(file.stem) or not is_image(inside.name) else file.stem + inside.suffix
        try:
            image = self._finder.find(place + own, folders)
        except ValueError as error:
            if not inside.name or not str(error).startswith("there is no"):
                raise
            image = self._finder.find(written if len(inside.parts) > 1 else place + inside.name, folders)
        if self._described.setdefault(image, file) != file:
            raise ValueError(f"both it and {self._described[image]} describe {image}")
        return image
