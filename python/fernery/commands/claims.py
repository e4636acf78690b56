"""What a command may write: a new file, or an earlier result of the same kind that nobody has changed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fernery._core import Archive, ModelError
from fernery.io.folders import is_image, is_video
from fernery.io.outputs import FilePath, Output, require_replaceable
from fernery.io.paths import folded
from fernery.io.seals import sealed_kind


class Claims:
    """The outputs of one run. Claim each before the work starts; one that may not be written is a ValueError.

    `overwrite` allows any file to be replaced, except one of the run's `inputs`.
    """

    def __init__(self, inputs: Iterable[FilePath | None], overwrite: bool) -> None:
        self._inputs, self._overwrite = inputs, overwrite
        self._taken: set[str] = set()
        self._numbers: dict[str, int] = {}

    def file(self, path: Path, kind: str) -> Output:
        """A file for a kind of result, named in a few plain words such as "report"."""
        if self._is_filled(path) and sealed_kind(path) != kind:
            raise refusal(path, f"it is not an earlier {kind} as fernery wrote it")
        return Output(path, kind)

    def table(self, path: Path, kind: str) -> Output:
        output = self.file(path, kind)
        if is_image(path) or is_video(path) or path.suffix == ".fern":  # as when a wildcard follows -o
            raise ValueError(f"{path}: the results are text, so give their file a name such as results.csv")
        return output

    def model(self, path: Path, kind: str) -> Path:
        """A model needs no seal: it says its own kind, and has its own checksum."""
        if self._is_filled(path) and _model_kind(path) != kind:
            raise refusal(path, f"it is not an earlier {kind} model")
        return path

    def numbered(self, stem: Path, ending: str, kind: str) -> Output:
        """A file such as a.png or, if that is an input or is claimed already in any letter case, a-2.png."""
        first = path = stem.with_name(stem.name + ending)
        while _key(path) in self._taken or self._is_input(path):
            number = self._numbers[_key(first)] = self._numbers.get(_key(first), 1) + 1
            path = stem.with_name(f"{stem.name}-{number}{ending}")
        return self.file(path, kind)

    def _is_filled(self, path: Path) -> bool:
        """Takes the path, and says whether writing it would lose something that the user has not given up."""
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()  # which tells of a loop of links, or too long a name
        if path.is_dir():
            raise ValueError(f"{path}: it is a folder, where a file is to be written")
        if path.exists() and not path.is_file():
            return False
        if self._is_input(path):
            raise ValueError(f"{path}: it is also an input; choose another name for the output")
        if _key(path) in self._taken:
            raise ValueError(f"{path}: two outputs would go there; give them different names")
        self._taken.add(_key(path))
        folder = next(folder for folder in path.absolute().parents if folder.exists())
        if not folder.is_dir():
            raise ValueError(f"{folder}: it is a file, where a folder for the outputs is expected")
        if not os.access(folder, os.W_OK):
            raise ValueError(f"{path}: its folder cannot be written to")
        require_replaceable(path)
        return not self._overwrite and path.exists() and path.stat().st_size > 0

    def _is_input(self, path: Path) -> bool:
        return (identity := _identity(path)) is not None and identity in self._identities

    @cached_property
    def _identities(self) -> set[object]:
        return {_identity(path) for path in self._inputs if path is not None}


def refusal(path: Path, cause: str) -> ValueError:
    return ValueError(f"{path}: {cause}, so it is kept; choose another output, or pass --overwrite")


def _key(path: Path) -> str:
    return folded(os.path.realpath(path))


def _identity(path: FilePath) -> object:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    # Some of Windows' network and cloud drives give every file the number 0.
    return (status.st_dev, status.st_ino) if status.st_ino else _key(Path(path))


def _model_kind(path: Path) -> str | None:
    try:
        return Archive.load(path).text("kind")
    except ModelError:
        return None
