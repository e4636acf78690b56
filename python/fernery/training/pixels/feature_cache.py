"""Features that outlive a fit or a prediction, for the next one on the same pictures."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core.segment_training import Scene, TextureWords, seeing_with
from fernery.arguments import whole

Region = tuple[int, int, int, int]
Result = TypeVar("Result")

_BYTES_A_PIXEL, _BYTES_A_CHANNEL = 48, 6
_BYTES_OF_BORDERS = 400_000  # around the planes of even the smallest region
_MOST_PASSED_OVER = 4096

current_cache: ContextVar["FeatureCache | None"] = ContextVar("features", default=None)


def scene_bytes(region: Region, channels: int) -> int:
    x0, y0, x1, y1 = region
    return (x1 - x0) * (y1 - y0) * (_BYTES_A_PIXEL + _BYTES_A_CHANNEL * channels)


def with_words(scene: Scene, words: Archive, channels: int, threads: int = 1) -> Scene:
    scene = scene.copy()  # another thread may be reading it
    scene.add_words(TextureWords(words, channels), threads)
    return scene


def with_kept_features(predict: Callable[[], Result]) -> Result:
    """Makes a call to the core, whose features come from this thread's cache, if it has one."""
    cache = current_cache.get()
    return predict() if cache is None else seeing_with(cache._scene, predict)


@dataclass
class _Entry:
    size: int
    scalings: bytes
    filtered: Scene
    worded: tuple[bytes, Scene] | None = None
    used: int = 0  # when last


class FeatureCache:
    """Keeps the features of pictures for a `Segmenter` or `ObjectSegmenter` that is often refitted.

    It knows a region by its pixels, so a changed picture is never mistaken, and it changes no model and no
    answer. It holds up to `max_bytes`. `computed` counts the regions that were filtered.
    """

    def __init__(self, max_bytes: int = 1_000_000_000) -> None:
        self.max_bytes, self.computed = whole("max_bytes", max_bytes, 0), 0
        self._entries: OrderedDict[object, _Entry] = OrderedDict()  # those used longest ago come first
        self._passed_over: OrderedDict[object, int] = OrderedDict()  # and when
        self._clock = count(1)
        self._lock = threading.Lock()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Inside the block, this thread's fits, `predict_part` and finding one image's objects use it."""
        token = current_cache.set(self)
        try:
            yield
        finally:
            current_cache.reset(token)

    def _scene(
        self,
        image: NDArray[Any],
        region: Region,
        scalings: NDArray[np.float32],
        words: Archive,
        threads: int = 1,
        gain: float = 1,
    ) -> Scene:
        """Labels may change the scalings or a relit copy's gain, and then the earlier scene is dropped."""
        (x0, y0, x1, y1), image, scalings = region, np.atleast_3d(image), (gain * scalings).astype(np.float32)
        key = image.shape, image.dtype, region, np.sign(gain - 1), _digest(image[y0:y1, x0:x1])
        entry = earlier = self._entries.get(key)
        if entry is None or entry.scalings != scalings.tobytes():
            size = scene_bytes(region, len(scalings)) + _BYTES_OF_BORDERS
            entry = _Entry(size, scalings.tobytes(), Scene(image, region, scalings, threads))
        with self._lock:
            self.computed += entry is not earlier
            self._offer(key, entry)
        if not words.names():
            return entry.filtered
        vocabulary, worded = _digest(*(words[name] for name in words.names())), entry.worded
        if worded is None or worded[0] != vocabulary:
            worded = entry.worded = vocabulary, with_words(entry.filtered, words, len(scalings), threads)
        return worded[1]

    def _offer(self, key: object, entry: _Entry) -> None:
        """A region displaces only those that went unused since it was last wanted.

        Otherwise each pass over more than fits would drop every region just before its turn came again.
        """
        self._entries.pop(key, None)
        last_wanted, entry.used = self._passed_over.pop(key, 0), next(self._clock)
        room = self.max_bytes - sum(own.size for own in self._entries.values())
        if room + sum(own.size for own in self._entries.values() if own.used < last_wanted) >= entry.size:
            while room < entry.size:
                room += self._entries.popitem(last=False)[1].size
            self._entries[key] = entry
        else:
            self._passed_over[key] = entry.used
            if len(self._passed_over) > _MOST_PASSED_OVER:
                self._passed_over.popitem(last=False)


def _digest(*arrays: NDArray[Any]) -> bytes:
    digest = hashlib.sha1(usedforsecurity=False)
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()
