"""The parts of a set that are kept for training, validation and testing, known by their names."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from fernery.datasets.names import IMAGE_WORDS, MASK_WORDS, PART_WORDS, words_of
from fernery.errors import unknown
from fernery.io.folders import visible_entries

Row = TypeVar("Row")

# The parts that serve each split, best first.
SPLITS: dict[str, tuple[str, ...]] = {
    "train": ("train", "trainval"),
    "val": ("val", "test"),
    "test": ("test", "val"),
}

_FILLERS = {"boxes", "data", "dataset", "instances", "list", "obj", "set", "sets", "split", "v"}
_FILLERS |= IMAGE_WORDS | MASK_WORDS


def _divide(name: str) -> tuple[str | None, tuple[str, ...]]:
    """The one part that a name mentions, and its other words that mean something."""
    words = words_of(name)
    parts = [PART_WORDS[word] for word in words if word in PART_WORDS]
    rest = tuple(word for word in words if word not in PART_WORDS and word not in _FILLERS)
    if set(parts) == {"train", "val"}:
        return "trainval", rest
    if len(words) == 2 and words[0] == words[1]:  # Pascal VOC's list for the class "train"
        return None, rest
    return parts[0] if len(set(parts)) == 1 else None, rest


def part_of(name: str) -> str | None:
    """The part that a name stands for: "val" for "Valid" or "instances_val2017"; none for "test tube"."""
    part, rest = _divide(name)
    return None if rest else part


def part_mentioned(name: str) -> str | None:
    """As `part_of`, whatever else the name says."""
    return _divide(name)[0]


def parts_among(names: Iterable[str]) -> dict[str, str]:
    """The part of each name that has one. Among other names, "birds_train" has if there is a "birds_test"."""
    families: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in names:
        part, rest = _divide(name)
        if part:
            families[rest][name] = part
    plain = families.pop((), {})
    whole = (family for family in families.values() if len(set(family.values())) > 1)
    others = {name: part for family in whole for name, part in family.items()}
    return {name: part for name, part in others.items() if part not in plain.values()} | plain


def overlap(part: str | None, other: str | None) -> bool:
    return part is not None and (
        part == other or {part, other} in ({"trainval", "train"}, {"trainval", "val"})
    )


def are_splits(names: Sequence[str]) -> bool:
    """Whether these are a set's parts, unlike bus, car and train, or valid and invalid."""
    parts = parts_among(names)
    return len(set(parts.values())) > 1 or 0 < len(parts) == len(names)


def _part_at(source: Path) -> str | None:
    """The part that a file or folder is, by its own name or its folder's."""
    path = source.resolve()
    return part_mentioned(path.name if path.is_dir() else path.stem) or part_of(path.parent.name)


class Split:
    """The split that a reader is asked for. It chooses among a set's parts, and remembers its choice."""

    def __init__(self, wanted: str, exact: bool = False) -> None:
        if wanted not in SPLITS:
            raise unknown("split", wanted, SPLITS)
        self.wanted, self.exact = wanted, exact
        self.chosen: list[str] = []

    def name(self, source: Path) -> str | None:
        """The choice as the set spells it, once `source` has been read. None if it offered no choice."""
        if self.exact and not self.chosen and self.wanted != _part_at(source):
            raise ValueError(f"{source}: it has no {self.wanted} split; it is not divided into any")
        return ", ".join(self.chosen) or None

    def choose(self, names: Iterable[str]) -> list[str]:
        """Those names that make up the split, or none if no name is that of a part."""
        parts = parts_among(names)
        present, serving = set(parts.values()), SPLITS[self.wanted]
        if self.wanted != "train" and self.exact:
            serving = serving[:1]
        elif self.wanted == "val" and "trainval" in present and "train" not in present:
            serving = SPLITS["test"]  # as val was trained on
        for wanted in serving:
            if wanted in present:
                chosen = [name for name, part in parts.items() if part == wanted]
                self.chosen = self.chosen or chosen
                return chosen
        if parts:
            raise ValueError(
                f"it has no {self.wanted} split, only {', '.join(parts)}; "
                "to use one of those, ask for it or give its own path"
            )
        return []

    def files(self, files: Iterable[Path]) -> list[Path]:
        """The split's files. Exports often leave an empty file for a part that they lack."""
        files = list(files)
        named = parts_among(file.stem for file in files)
        parts = [file for file in files if file.stem in named]
        filled = [file for file in parts if file.stat().st_size] or parts
        chosen = self.choose(file.stem for file in filled)
        return [file for file in filled if file.stem in chosen]

    def file_among(self, files: Sequence[Path], folder: Path, what: str) -> Path:
        """The one that holds `what`. A lone file serves any split, unless its folder has several."""
        folders = (entry.name for entry in visible_entries(folder) if entry.is_dir())
        if len(files) > 1 or self.exact or len(set(parts_among(folders).values())) > 1:
            files = self.files(files) or files
        elif part_of(files[0].stem):
            self.chosen = self.chosen or [files[0].stem]
        if len(files) > 1:
            raise ValueError(
                f"both {files[0].name} and {files[1].name} may hold {what}; give the file to use"
            )
        return files[0]

    def folders(self, folder: Path) -> list[Path]:
        """The split's folders, or none if `folder` is not divided so."""
        names = [entry.name for entry in visible_entries(folder) if entry.is_dir()]
        return [folder / name for name in self.choose(names)] if are_splits(names) else []

    def rows(self, rows: Sequence[Row], parts: Sequence[str]) -> list[Row]:
        """The split's rows of a table, or all of them if the column does not divide it into parts."""
        names = list(dict.fromkeys(parts))
        if len(names) < 2 or not (are_splits(list(filter(None, names))) or "train" in map(part_of, names)):
            return list(rows)
        chosen, known = self.choose(names), parts_among(names)
        if strays := [part for part in parts if part not in known]:
            warnings.warn(
                f"{len(strays)} row(s) are of no known split and are left out, such as {strays[0]!r}",
                stacklevel=4,
            )
        return [row for row, part in zip(rows, parts, strict=True) if part in chosen]

    def pictures(self, paths: Sequence[str], source: Path) -> list[str]:
        """The split's pictures, where only their folders divide a set. Any outside those serve training."""
        if self.chosen or not paths or (not source.is_dir() and part_mentioned(source.stem)):
            return list(paths)
        folders = {folder: Path(folder).absolute().parts for folder in set(map(os.path.dirname, paths))}
        for depth in range(max(map(len, folders.values()))):
            names = {folder: "".join(parts[depth : depth + 1]) for folder, parts in folders.items()}
            parts = parts_among(sorted(set(names.values())))
            if len(set(parts.values())) > 1:
                chosen, trains = self.choose(parts), self.wanted == "train"
                kept = {f for f, name in names.items() if name in chosen or (trains and name not in parts)}
                return [path for path in paths if os.path.dirname(path) in kept]  # noqa: PTH120
        if source.is_dir():  # one of several parts may alone have annotations
            own = {"".join(parts[len(source.absolute().parts) :][:1]) for parts in folders.values()}
            beside = parts_among(entry.name for entry in visible_entries(source) if entry.is_dir())
            if len(set(beside.values())) > 1 and own <= beside.keys():
                self.choose(own)
        return list(paths)
