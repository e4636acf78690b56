"""Output files that are never left half written."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fernery.io.seals import seal

FilePath = str | os.PathLike[str]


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
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
