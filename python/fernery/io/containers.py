"""What a video file's outer structure says of its own length.

A count of frames cannot tell a cut file from a trimmed one, or from one whose frame rate varies.
"""

import struct
from pathlib import Path
from typing import BinaryIO

_MATROSKA = b"\x1a\x45\xdf\xa3"
_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free")
_MOST_PARTS = 100_000


def is_avi(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"RIFF"


def stated_length(path: Path) -> int | None:
    """The bytes that an AVI, MP4, QuickTime or Matroska file claims to have, or None if it does not say."""
    with path.open("rb") as file:
        start = file.read(8)
        if start.startswith(b"RIFF"):
            part_length = _riff_length
        elif start.startswith(_MATROSKA):
            part_length = _element_length
        elif start[4:] in _FIRST_BOXES:
            part_length = _box_length
        else:
            return None
        end, size = 0, path.stat().st_size
        for _ in range(_MOST_PARTS):
            if end >= size:
                return end
            file.seek(end)
            if (length := part_length(file)) is None:
                break
            end += length
    return None


def _riff_length(file: BinaryIO) -> int | None:
    name, length = struct.unpack("<4sI", file.read(8).ljust(8, b"\0"))
    return 8 + length + length % 2 if name == b"RIFF" and 0 < length < 0xFFFFFFFF else None


def _box_length(file: BinaryIO) -> int | None:
    length, name, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
    length = long_length if length == 1 else length
    return length if length >= 8 and name.isalnum() else None


def _element_length(file: BinaryIO) -> int | None:
    """The header or the segment. The size's own width is the place of its first set bit."""
    head = file.read(12).ljust(12, b"\0")
    if head[:4] not in (_MATROSKA, b"\x18\x53\x80\x67") or head[4] == 0:
        return None
    width = 9 - head[4].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[4 : 4 + width]) & unknown
    return None if length == unknown else 4 + width + length
