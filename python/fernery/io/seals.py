"""Seals, which tell a file that a command wrote, and nobody has changed since, from any other.

A seal names the kind of result, and holds a digest of the bytes before it. It lies at the file's end, in a
field that readers pass over. A format with no such field, as CSV is, has it in a hidden file beside it.
"""

import hashlib
import re
import stat
import struct
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

_SEAL = re.compile(rb"fernery wrote this ([\w ]{1,60}): (\d{1,15}) bytes, [0-9a-f]{64}")
_LONGEST = 256


def _png_text(seal: bytes) -> bytes:
    chunk = b"tEXtComment\0" + seal
    return struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))


# For each suffix: the field that holds a seal, and the format's end marker, which stays last.
_FIELDS: dict[str, tuple[Callable[[bytes], bytes], bytes]] = {
    ".png": (_png_text, b"\0\0\0\0IEND\xaeB`\x82"),
    ".jpg": (lambda seal: b"\xff\xfe" + struct.pack(">H", len(seal) + 2) + seal, b"\xff\xd9"),
    ".tif": (lambda seal: seal, b""),
    ".mp4": (lambda seal: struct.pack(">I", len(seal) + 8) + b"free" + seal, b""),
    ".html": (lambda seal: b"<!-- " + seal + b" -->\n", b""),
}


def _seal_of(file: Path, kind: str, length: int) -> bytes:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        for done in range(0, length, 1 << 20):
            digest.update(stream.read(min(1 << 20, length - done)))
    return f"fernery wrote this {kind}: {length} bytes, {digest.hexdigest()}".encode()


def _beside(file: Path) -> Path:
    return file.with_name(f".{file.name}.fernery")


def _hide(file: Path) -> None:
    if sys.platform == "win32":  # where a leading dot is not enough
        import ctypes

        ctypes.windll.kernel32.SetFileAttributesW(str(file), stat.FILE_ATTRIBUTE_HIDDEN)


def seal(draft: Path, target: Path, kind: str) -> None:
    """Seals a finished file that is about to become the target, or is it."""
    size = draft.stat().st_size
    if draft.suffix.lower() not in _FIELDS:
        with _beside(target).open("a+b") as seals:  # Windows cannot open a hidden file as a new one
            seals.seek(0)
            last = seals.readlines()[-1:]  # which still holds until the draft has taken its place
            seals.truncate(0)
            seals.write(b"".join(last) + _seal_of(draft, kind, size) + b"\n")
        _hide(_beside(target))
        return
    field, end = _FIELDS[draft.suffix.lower()]
    ending = field(_seal_of(draft, kind, size - len(end))) + end
    with draft.open("r+b") as stream:
        stream.seek(size - len(end))
        stream.write(ending)


def sealed_kind(file: Path) -> str | None:
    """The kind of result that a file is, or None if it has no seal or has been changed."""
    size = file.stat().st_size
    field, end = _FIELDS.get(file.suffix.lower(), (None, b""))
    holder = file if field else _beside(file.resolve())
    if not holder.is_file():
        return None
    with holder.open("rb") as stream:
        stream.seek(max(0, holder.stat().st_size - 2 * _LONGEST))
        tail = stream.read()
    for found in _SEAL.finditer(tail):
        kind, length, ending = found[1].decode(), int(found[2]), field(found[0]) + end if field else b""
        if (
            length + len(ending) == size
            and tail.endswith(ending)
            and found[0] == _seal_of(file, kind, length)
        ):
            return kind
    return None
