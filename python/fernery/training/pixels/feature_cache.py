"""Features that outlive a fit, for the next one on the same pictures."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core.segment_training import Scene, TextureWords
from fernery.arguments import whole

Region = tuple[int, int, int, int]

_BYTES_A_PIXEL, _BYTES_A_CHANNEL = 48, 6

current_cache: ContextVar["FeatureCache | None"] = ContextVar("features", default=None)


def scene_bytes(region: Region, channels: int) -> int:
    x0, y0, x1, y1 = region
    return (x1 - x0) * (y1 - y0) * (_BYTES_A_PIXEL + _BYTES_A_CHANNEL * channels)


def with_words(scene: Scene, words: Archive, channels: int) -> Scene:
    scene = scene.copy()  # another thread may be reading it
    scene.add_words(TextureWords(words, channels))
    return scene


@dataclass
class _Entry:
    size: int
    filtered: Scene
    worded: tuple[bytes, Scene] | None = None


class FeatureCache:
    """Keeps the features of the pictures that a `Segmenter` or `ObjectSegmenter` is fitted on.

    It knows them by their pixels, so a changed picture is never mistaken, and it changes no model. Past about
    `max_bytes`, those used longest ago are dropped. `computed` counts the regions that were filtered.
    """

    def __init__(self, max_bytes: int = 1_000_000_000) -> None:
        self.max_bytes, self.computed = whole("max_bytes", max_bytes, 0), 0
        self._entries: OrderedDict[object, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Fits on this thread use it, inside the block."""
        token = current_cache.set(self)
        try:
            yield
        finally:
            current_cache.reset(token)

    def _scene(
        self, image: NDArray[Any], region: Region, scalings: NDArray[np.float32], words: Archive
    ) -> Scene:
        x0, y0, x1, y1 = region
        key = image.shape, image.dtype, region, _digest(image[y0:y1, x0:x1], scalings)
        if (entry := self._entries.get(key)) is None:
            entry = _Entry(scene_bytes(region, len(scalings)), Scene(image, region, scalings))
        with self._lock:
            self.computed += self._entries.pop(key, None) is None
            self._entries[key] = entry
            held = sum(own.size for own in self._entries.values())
            while held > self.max_bytes:
                held -= self._entries.popitem(last=False)[1].size
        if not words.names():
            return entry.filtered
        vocabulary, worded = _digest(*(words[name] for name in words.names())), entry.worded
        if worded is None or worded[0] != vocabulary:
            worded = entry.worded = vocabulary, with_words(entry.filtered, words, len(scalings))
        return worded[1]


def _digest(*arrays: NDArray[Any]) -> bytes:
    digest = hashlib.sha1(usedforsecurity=False)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()
