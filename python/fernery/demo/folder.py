"""The demo's folder. Its data stands for a user's own, so one list of digests serves for seals."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fernery.commands.claims import refusal
from fernery.io.folders import find_files
from fernery.io.outputs import replacing

_LIST = ".fernery-demo"


@contextmanager
def demo_folder(folder: Path, entries: Sequence[str], overwrite: bool) -> Iterator[None]:
    """For a block that writes these files and folders. It replaces only an earlier demo's, unchanged."""
    listed = (folder / _LIST).read_text("utf-8").splitlines() if (folder / _LIST).exists() else []
    written = {name: digest for digest, _, name in (line.partition(" ") for line in listed)}
    before, own_entries = _files(folder, entries), {name.partition("/")[0] for name in written}
    for name in () if overwrite else before:
        if name.partition("/")[0] not in own_entries:
            raise refusal(folder / name, "the demo did not write it")
        if name in written and written[name] != _digest(folder / name):
            raise refusal(folder / name, "it has been changed since the demo wrote it")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        after = _files(folder, entries)
        written |= {name: _digest(folder / name) for name in after if after[name] != before.get(name)}
        with replacing(folder / _LIST) as draft:
            draft.write_text("".join(f"{digest} {name}\n" for name, digest in written.items()), "utf-8")


def _files(folder: Path, entries: Sequence[str]) -> dict[str, int]:
    """When each was last written."""
    present = [folder / entry for entry in entries if (folder / entry).exists()]
    files = (file for entry in present for file in (find_files(entry) if entry.is_dir() else [entry]))
    return {file.relative_to(folder).as_posix(): file.stat().st_mtime_ns for file in files}


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
