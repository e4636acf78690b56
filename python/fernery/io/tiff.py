"""TIFF as microscopes and scanners write it: stacks, hyperstacks, any number of channels."""

import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import tifffile
from numpy.typing import NDArray

from fernery.io import decoding, tiff_samples
from fernery.io.lengths import MICRONS, in_unit
from fernery.io.ome import Ome
from fernery.io.orientation import EXIF_TAG, swaps_axes, turn_pixels
from fernery.io.tiff_series import Series, find_series

_MOST_KEPT_STACKS, _MOST_KEPT_PAGES = 256, 100_000
_CLOCK_TICK = 20_000_000  # nanoseconds within which a file may change again and keep its time
RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "µm"}
_MEANINGLESS_RESOLUTIONS = (0, 1, 72)
_TIFFFILE_AS_IMAGEJ = "1.11a"  # the version that it writes


@dataclass(frozen=True)
class Geometry:
    """How a file's pages are arranged, and their scale as far as it is stated.

    `axes`, such as "TZYX", and `shape` are in the order in which pages are read, less the channels and any
    axis of one. "I" counts pages that the file does not explain. `pixel_size` is (x, y) of the upright
    picture; it and `spacing`, between slices, are in `unit`. `interval`, between frames, is in `time_unit`.
    `implied_spacing` is what a file that states none most likely means.
    """

    axes: str
    shape: tuple[int, ...]
    channels: int = 1
    pixel_size: tuple[float, float] | None = None
    spacing: float | None = None
    unit: str | None = None
    interval: float | None = None
    time_unit: str | None = None
    implied_spacing: float | None = None


class Stack:
    """A TIFF's pictures, indexed once. Any thread may read them, and the file is open only meanwhile."""

    def __init__(self, path: str | os.PathLike[str], slices: bool) -> None:
        self._users, self._lock = 0, threading.Lock()
        self._alpha: dict[tuple[int, str], bool] = {}
        self._ome: Ome | None = None
        with tifffile.TiffFile(os.fspath(path)) as self._tiff:
            self._tiff.filehandle.set_lock(True)
            with suppress(ParseError):
                self._ome = Ome(self._tiff.ome_metadata or "", Path(path))
            self._series = find_series(self._tiff, self._ome)
            if slices:
                self._series = [series.as_slices() or series for series in self._series]
            self._pictures = [(series, at) for series in self._series for at in series.recorded()]

    def __len__(self) -> int:
        return len(self._pictures)

    @contextmanager
    def opened(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._tiff.filehandle.open()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._tiff.filehandle.close()

    def read(self, index: int, raw: bool) -> NDArray[Any]:
        """One upright picture. `raw` is for masks: it keeps palette indices and drops alpha."""
        if not 0 <= index < len(self):
            raise ValueError(f"it has no page {index + 1}")
        series, at = self._pictures[index]
        with self.opened():
            page = series.keyframe()
            values, alpha = series.samples(at, page), None
            if self._has_alpha(series, page, values if index == 0 else None, raw):
                values, alpha = values[..., :-1], values[..., -1]
            if values.shape[2] + (alpha is not None) >= page.samplesperpixel or series.axes.endswith("S"):
                values = tiff_samples.shown(values, page, raw)
            if alpha is not None and not raw:
                values = decoding.over_white(values, alpha, tiff_samples.is_premultiplied(page))
            if at == len(series) - 1:
                series.release()
            pixels = values[..., 0] if values.ndim == 3 and values.shape[2] == 1 else values
            return turn_pixels(np.ascontiguousarray(pixels), _orientation(page))

    def _has_alpha(self, series: Series, page: Any, first: NDArray[Any] | None, raw: bool) -> bool:
        """The first picture of a kind decides, so that all of a stack's have the same channels."""
        if not tiff_samples.may_have_alpha(page) or series.channels != page.samplesperpixel:
            return False
        if raw and page.dtype == np.uint8:  # a layer of strokes is mostly clear, and the rest translucent
            return True
        kind = series.channels, page.dtype.str
        if kind not in self._alpha:
            if first is None:
                source, at = next(
                    (other, at)
                    for other, at in self._pictures
                    if (other.channels, other.keyframe().dtype.str) == kind
                )
                first = source.samples(at, source.keyframe())
            self._alpha[kind] = tiff_samples.looks_like_alpha(first, page)
        return self._alpha[kind]

    def layout(self) -> tuple[int, int, int]:
        """The first picture's stored width and height, and its orientation."""
        with self.opened():
            return self._series[0].width, self._series[0].height, _orientation(self._series[0].keyframe())

    def palette(self) -> NDArray[np.uint8] | None:
        """The first picture's palette, if it has one of at most 256 colours."""
        with self.opened():
            colours = tiff_samples.palette(self._series[0].keyframe())
        return colours if colours is not None and len(colours) <= 256 else None

    def tags(self, codes: tuple[int, ...]) -> list[tuple[int, int, int, Any]]:
        """Those that the first page has, as (code, type, count, value)."""
        with self.opened():
            found = filter(None, map(self._tiff.pages.first.tags.get, codes))
            return [(tag.code, tag.dtype, tag.count, tag.value) for tag in found]

    def geometry(self) -> Geometry:
        first, (width, height, orientation) = self._series[0], self.layout()
        counted = [(first.axes[at], extent) for at, extent in first.counted.items()]
        if len(self) != len(first):
            counted = [(counted[0][0] if len(counted) == len(self._series) == 1 else "I", len(self))]
        with self.opened():
            scale = self._scale()
        if swaps_axes(orientation):
            width, height = height, width
            scale["pixel_size"] = scale["pixel_size"] and scale["pixel_size"][::-1]
        axes = "".join(axis for axis, extent in counted if extent > 1) + "YX"
        return Geometry(axes, (*(n for _, n in counted if n > 1), height, width), first.channels, **scale)

    def _scale(self) -> dict[str, Any]:
        tiff, page = self._tiff, self._series[0].keyframe()
        if self._ome is not None and any((scale := self._ome.scale()).values()):
            return scale
        if tiff.is_lsm:
            x, y, z = (1e6 * tiff.lsm_metadata[f"VoxelSize{axis}"] for axis in "XYZ")  # type: ignore[index]
            return {"pixel_size": (x, y), "spacing": z or None, "unit": "µm"}
        notes = tiff.imagej_metadata or (tiff.shaped_metadata or [{}])[0]
        unit, (across, down) = _unescaped(notes.get("unit")), page.resolution
        is_stated = across > 0 and down > 0 and (unit or across not in _MEANINGLESS_RESOLUTIONS)
        unit = unit or (RESOLUTION_UNITS.get(page.resolutionunit) if is_stated else None)
        spacing, interval = (notes.get(name) for name in ("spacing", "finterval"))
        y_unit, z_unit = (_unescaped(notes.get(name)) for name in ("yunit", "zunit"))
        # ImageJ leaves out a spacing of 1. In other units than microns, that is one which nobody set.
        is_implied = spacing is None and notes.get("ImageJ") not in (None, _TIFFFILE_AS_IMAGEJ)
        return {
            "pixel_size": (1 / across, in_unit(1 / down, y_unit, unit)) if is_stated else None,
            "spacing": in_unit(abs(spacing), z_unit, unit) if isinstance(spacing, int | float) else None,
            "unit": unit,
            "interval": interval if isinstance(interval, int | float) else None,
            "time_unit": _unescaped(notes.get("tunit", "s")) if interval else None,
            "implied_spacing": in_unit(1, z_unit, unit)
            if is_implied and (z_unit or unit) in MICRONS
            else None,
        }


def _orientation(page: Any) -> int:
    return int(page.tags.valueof(EXIF_TAG, 1))


def _unescaped(text: object) -> str | None:
    """ImageJ writes a character past ASCII as Java does."""
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(text)) if text else None


class _Recent:
    """The stacks that were used last, so that reading page by page does not index a file again each time."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._stacks: dict[tuple[Any, ...], Stack] = {}
        self._lock = threading.Lock()

    def stack(self, path: str | os.PathLike[str], slices: bool = False) -> Stack:
        status = Path(path).stat()
        changed = status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns  # its ctime is birth
        key = os.path.realpath(path), status.st_ino, status.st_size, changed, slices
        is_settled = abs(time.time_ns() - changed) > _CLOCK_TICK
        with self._lock:
            if key in self._stacks:
                self._stacks[key] = found = self._stacks.pop(key)
                return found
        found = Stack(path, slices)
        if len(found) > 1 and is_settled:
            with self._lock:
                while self._stacks and (
                    len(self._stacks) >= _MOST_KEPT_STACKS
                    or sum(map(len, self._stacks.values())) > _MOST_KEPT_PAGES
                ):
                    del self._stacks[next(iter(self._stacks))]
                self._stacks[key] = found
        return found


_RECENT = _Recent()
if sys.platform != "win32":  # a forked child would share locks and places in open files
    os.register_at_fork(after_in_child=_RECENT.forget)
stack = _RECENT.stack


def geometry(path: str | os.PathLike[str]) -> Geometry:
    """The arrangement and scale of a TIFF's pages. A picture of another format is one page with no scale."""
    if not decoding.is_tiff(path):
        return Geometry("YX", decoding.upright_size(path)[::-1])
    with decoding.reading(path):
        return stack(path).geometry()
