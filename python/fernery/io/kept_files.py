"""Paths that keep their decoded pixels, for a job that goes through the same files several times."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, Self

from numpy.typing import NDArray

Decoded = tuple[NDArray[Any], tuple[int, int]]
"""Pixels, and the true height and width."""


class _Room:
    """The first to come keep their places, which is the best rule for files that are read in rounds."""

    def __init__(self, size: int) -> None:
        self._left, self._lock = size, threading.Lock()

    def take(self, size: int) -> bool:
        with self._lock:
            fits = size <= self._left
            self._left -= size * fits
        return fits


class KeptFile(str):
    """`read_image` and `read_reduced` know it. Another process gets the plain path."""

    _room: _Room
    _kept: dict[int | None, Decoded]

    def __new__(cls, path: str, room: _Room) -> Self:
        file = super().__new__(cls, path)
        file._room, file._kept = room, {}
        return file

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    def recall(self, least_pixels: int | None, decode: Callable[[str], Decoded]) -> Decoded:
        """decode(the path), or what that gave for the same `least_pixels`. Kept pixels are read-only."""
        if least_pixels in self._kept:
            return self._kept[least_pixels]
        decoded = decode(str(self))
        if self._room.take(decoded[0].nbytes):
            decoded[0].flags.writeable = False
            self._kept[least_pixels] = decoded
        return decoded


def keeping_pixels(images: Sequence[Any], most_bytes: int) -> Sequence[Any]:
    """The same images, whose files keep up to so many bytes of pixels among them while the list lasts."""
    if most_bytes <= 0 or not isinstance(images, list | tuple):  # others may make their images on demand
        return images
    room = _Room(most_bytes)
    return [KeptFile(os.fsdecode(own), room) if isinstance(own, str | os.PathLike) else own for own in images]
