"""The cause of a failed write, for libraries that give none."""

import os
from pathlib import Path


def require_room(draft: Path, path: str | os.PathLike[str]) -> None:
    """Raises the system's own error, under the path's name, if a spoilt draft cannot grow."""
    try:
        with draft.open("ab") as file:
            file.write(bytes(1 << 16))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
