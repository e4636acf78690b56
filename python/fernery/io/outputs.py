"""Output files that are never left half written."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from fernery.io.seals import seal

FilePath = str | os.PathLike[str]

_HELD = "it is read-only, or open in another program"


@dataclass(frozen=True)
class Output:
    """The path of a command's result. `replacing` seals it, so that the next run knows it for its own."""

    path: Path
    kind: str

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__


@contextmanager
def writing_to(name: FilePath, draft: Path | None = None) -> Iterator[None]:
    """Gives an OSError that names no file, or only the draft, the name that the user knows."""
    try:
        yield
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror or str(error), os.fspath(name)) from None


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yields a draft file with the same suffix, which takes the path's place if the block succeeds."""
    if Path(path).is_dir():
        raise ValueError(f"{os.fspath(path)}: it is a folder, where a file is to be written")
    if Path(path).exists() and not Path(path).is_file():  # a device or a pipe cannot be replaced
        with writing_to(path):
            yield Path(path)
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".fernery-{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        with writing_to(path, draft):
            draft.touch()
            yield draft
            if isinstance(path, Output):
                seal(draft, target, path.kind)
            _replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def require_replaceable(path: Path) -> None:
    """Raises before the work what Windows would raise after it, as for a table that a spreadsheet shows."""
    if sys.platform == "win32" and path.is_file():
        try:
            path.open("r+b").close()
        except PermissionError as error:
            raise PermissionError(error.errno, _HELD, str(path)) from None


def _replace(draft: Path, target: Path) -> None:
    if sys.platform != "win32":
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
        return
    for _ in range(20):  # a virus scanner holds each new file for a moment
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(0.05)
    raise PermissionError(errno.EACCES, _HELD)
