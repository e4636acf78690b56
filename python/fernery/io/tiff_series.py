"""Where in a TIFF each picture's samples are. Channel and sample axes make a picture; others count them."""

import math
from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from tifffile import PHOTOMETRIC

from fernery.io.decoding import CAMERA_RAW, check_size
from fernery.io.ome import Ome
from fernery.io.tiff_samples import JPEG

_IN_A_PICTURE = "YXCSE"  # E is tifffile's letter for wavelength
_SLIDES = ("bif", "ndpi", "philips", "qpi", "scn", "svs")
_DESCRIBED = (
    "shaped",
    "ome",
    "imagej",
    "lsm",
    "mmstack",
    "fluoview",
    "stk",
    "sis",
    "scanimage",
    "nih",
    "mdgel",
)
_BESIDE_A_SLIDE = ("label", "macro", "map", "overview", "probability", "thumbnail")
_MOST_IMPLIED_CHANNELS = 16
_DNG_VERSION = 50706


@dataclass
class Series:
    """An array whose values are those of its `pages` in turn, or lie uncompressed from `offset` on.

    A page is one of tifffile's, its number in the file, or None if it was never recorded.
    """

    tiff: Any
    axes: str
    shape: tuple[int, ...]
    pages: Any
    offset: int | None = None
    _held: tuple[Any, NDArray[Any]] | None = None

    def __post_init__(self) -> None:
        extents = list(zip(self.axes, self.shape, strict=True))
        self.counted = {at: extent for at, (axis, extent) in enumerate(extents) if axis not in _IN_A_PICTURE}
        self.height, self.width = (self.shape[self.axes.index(axis)] for axis in "YX")
        self.channels = math.prod(extent for axis, extent in extents if axis in _IN_A_PICTURE[2:])
        check_size(self.width, self.height, self.channels)

    def __len__(self) -> int:
        return math.prod(self.counted.values())

    def keyframe(self) -> Any:
        """The page whose tags describe them all."""
        if isinstance(self.pages, tifffile.TiffPageSeries):
            return self.pages.keyframe
        return self._page(next(at for at, page in enumerate(self.pages) if page is not None)).keyframe

    def _page(self, number: int) -> Any:
        with self.tiff.filehandle.lock:
            page = self.pages[number]
            return self.tiff.pages.get(page) if isinstance(page, int) else page

    def _locate(self, picture: int, key: Any) -> tuple[tuple[Any, ...], NDArray[Any]]:
        """A picture's index in the array, and the numbers of its pages along the axes that span pages."""
        at = dict(zip(self.counted, np.unravel_index(picture, tuple(self.counted.values())), strict=True))
        index = tuple(at.get(axis, slice(None)) for axis in range(len(self.shape)))
        outer = next((n for n in range(len(index) + 1) if math.prod(self.shape[n:]) <= key.size), 0)
        numbers = np.zeros((), int)
        for extent, part in zip(self.shape[:outer], index, strict=False):
            numbers = np.add.outer(numbers * extent, np.arange(extent) if isinstance(part, slice) else part)
        return index[outer:], numbers

    def recorded(self) -> range | list[int]:
        """The pictures that the file has, of a set or of a recording that was stopped early."""
        if self.offset is not None or all(page is not None for page in self._listed()):
            return range(len(self))
        key = self.keyframe()
        return [
            picture
            for picture in range(len(self))
            if any(
                self.pages[number] is not None for number in self._locate(picture, key)[1].ravel().tolist()
            )
        ]

    def _listed(self) -> Any:
        return getattr(self.pages, "pages", self.pages)

    def samples(self, picture: int, key: Any) -> NDArray[Any]:
        """H×W×C values as they are stored."""
        inner, numbers = self._locate(picture, key)
        shape = self.shape[len(self.shape) - len(inner) :]
        parts = [self._part(number, key, shape, inner) for number in numbers.ravel().tolist()]
        values = parts[0] if len(parts) == 1 else np.stack(parts)
        values = values.reshape(numbers.shape + parts[0].shape)
        kept = [axis for axis in self.axes if axis in _IN_A_PICTURE]
        values = np.moveaxis(values, (kept.index("Y"), kept.index("X")), (0, 1))
        return values.reshape(self.height, self.width, -1)

    def _part(self, number: int, key: Any, shape: tuple[int, ...], index: tuple[Any, ...]) -> NDArray[Any]:
        is_whole = all(isinstance(part, slice) for part in index)
        if self.offset is not None:
            handle, stored = self.tiff.filehandle, key.dtype.newbyteorder(self.tiff.byteorder)
            start = self.offset + number * key.nbytes
            if start + key.nbytes > handle.size:
                raise ValueError("it is truncated or damaged")
            if not is_whole:
                return np.array(np.memmap(handle.path, stored, "r", start, shape)[index], key.dtype)
            with handle.lock:
                handle.seek(start)
                return np.asarray(handle.read_array(stored, key.size)).reshape(shape)
        held = self._held  # a page that holds several pictures is decoded once
        if held is None or held[0] != number:
            held = number, self._decode(number).reshape(shape)
            self._held = None if is_whole else held
        return held[1] if is_whole else held[1][index].copy()

    def _decode(self, number: int) -> NDArray[Any]:
        if (page := self._page(number)) is None:
            raise ValueError("one of its channels was never recorded")
        key = page.keyframe
        if key.is_subsampled and key.compression not in JPEG:  # tifffile reads it only from JPEG
            data: Any = np.memmap(self.tiff.filehandle.path, np.uint8, "r")
            return np.asarray(imagecodecs.tiff_decode(data, index=page.index, asrgb=True))[..., :3]
        values = page.asarray(maxworkers=1)
        transform = getattr(self.pages, "transform", None)
        return np.asarray(values if transform is None else transform(values))

    def release(self) -> None:
        self._held = None

    def as_slices(self) -> "Series | None":
        """The other reading of three or four planes that tifffile took for colours, as it had no axes."""
        if not self.axes.endswith("SYX") or self.shape[-3] not in (3, 4) or not _lacks_axes(self.tiff):
            return None
        return Series(self.tiff, self.axes.replace("S", "I"), self.shape, self.pages, self.offset)


def find_series(tiff: Any, ome: Ome | None) -> list[Series]:
    """The file's series in order, less thumbnails, transparency masks and a slide's label."""
    _require_whole(tiff)
    _refuse_camera_raw(tiff)
    if ome is not None and ome.is_part:
        found = [_of_planes(tiff, *planes) for planes in ome.own_planes(len(tiff.pages))]
        return found or _of_plain_pages(tiff)
    is_slide = any(getattr(tiff, f"is_{kind}") for kind in _SLIDES)
    if not is_slide and not any(getattr(tiff, f"is_{kind}") for kind in _DESCRIBED):
        return _of_plain_pages(tiff)
    if tiff.series[0].kind == "generic":
        if (tiff.imagej_metadata or {}).get("images", 1) > len(tiff.pages) and _is_cut_stack(tiff):
            raise ValueError("it is truncated or damaged")
        return _of_plain_pages(tiff)
    # A slide that was converted to OME-TIFF keeps the names of its side pictures.
    largest = max(map(_area, tiff.series))
    kept = [
        series
        for series in tiff.series
        if _is_picture(series.keyframe)
        and not (series.name.lower().startswith(_BESIDE_A_SLIDE) and (is_slide or _area(series) < largest))
    ]
    return [_of_described(tiff, series) for series in kept or tiff.series[:1]]


def _area(series: Any) -> int:
    return int(series.keyframe.imagewidth * series.keyframe.imagelength)


def _is_picture(page: Any) -> bool:
    return not (page.is_reduced or page.is_mask)


def _is_cut_stack(tiff: Any) -> bool:
    """ImageJ's pages follow the first one's tags. An editor that saves one of them keeps the description."""
    first = tiff.pages.first
    start = first.dataoffsets[0]
    return bool(first.is_final and first.offset < start and start + first.nbytes + 16 < tiff.filehandle.size)


def _of_plain_pages(tiff: Any) -> list[Series]:
    """tifffile's own series would gather pages by size, and take a smaller one for a level of a pyramid."""
    pages = (tiff.pages.get(number) for number in range(len(tiff.pages)))
    found = [Series(tiff, page.axes, page.shape, [page.index]) for page in pages if _is_picture(page)]
    if found:
        return found
    largest = max([tiff.pages.first, *(tiff.pages.first.pages or ())], key=lambda page: page.size)
    return [Series(tiff, largest.axes, largest.shape, [largest])]


def _of_planes(tiff: Any, axes: str, numbers: NDArray[Any]) -> Series:
    page = tiff.pages.get(int(numbers.max()))
    kept = [(axis, extent) for axis, extent in zip(axes, numbers.shape, strict=True) if extent > 1]
    pages = [None if number < 0 else number for number in numbers.ravel().tolist()]
    return Series(tiff, "".join(a for a, _ in kept) + page.axes, (*(n for _, n in kept), *page.shape), pages)


def _of_described(tiff: Any, series: Any) -> Series:
    axes, shape = series.axes.upper(), series.shape
    if "Y" not in axes or "X" not in axes:
        axes, shape = "I" * (len(shape) - 2) + "YX", (1,) * (2 - len(shape)) + shape
    if axes.endswith("QYX") and _lacks_axes(tiff) and _ends_in_channels(*shape[-3:]):
        axes = axes[:-3] + "YXC"
    offset = series.dataoffset if series.kind != "mdgel" and not series.keyframe.is_subsampled else None
    found = Series(tiff, axes.replace("Q", "I"), shape, series, offset)
    are_labels = series.dtype.kind == "b" or (series.dtype.kind in "iu" and series.dtype.itemsize > 2)
    return (are_labels and found.as_slices()) or found  # no colours have those types


def _lacks_axes(tiff: Any) -> bool:
    return bool(tiff.is_shaped) and '"axes"' not in tiff.pages.first.shaped_description


def _ends_in_channels(height: int, width: int, last: int) -> bool:
    """tifffile stores an H×W×C array as H pages of W×C. Real pages are seldom so narrow, or so many."""
    is_tiny = last <= _MOST_IMPLIED_CHANNELS < min(height, width)
    return is_tiny or (
        2 * last < width and last < height and max(height / width, width / height) < width / last
    )


def _require_whole(tiff: Any) -> None:
    """tifffile only logs a broken chain of pages, and would hand over the first few of a truncated stack."""
    handle, layout = tiff.filehandle, tiff.tiff
    offset = tiff.pages.next_page_offset if len(tiff.pages) else None
    if offset is not None:
        handle.seek(offset)
    if offset is None or handle.read(layout.offsetsize) != bytes(layout.offsetsize):
        raise ValueError("it is truncated or damaged")


def _refuse_camera_raw(tiff: Any) -> None:
    """Most are TIFFs whose first page is a preview."""
    first = tiff.pages.first
    tiff.filehandle.seek(8)
    is_canon = tiff.filehandle.read(3) == b"CR\2"
    kinds = {page.photometric for page in (first, *(first.pages or ()))}
    if is_canon or _DNG_VERSION in first.tags or kinds & {PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW}:
        raise ValueError(CAMERA_RAW)
