"""TIFF stacks in ImageJ's format, written a page at a time, with the scale and axes of their source."""

import math
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from fernery.errors import naming
from fernery.io import decoding, tiff
from fernery.io.outputs import replacing
from fernery.io.room import require_room

FilePath = str | os.PathLike[str]
Add = Callable[[NDArray[Any]], None]

_TYPES = ("uint8", "uint16", "int32", "uint32", "float32")
_GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
_ROOM = " " * 256  # the description is written again, in place, once the pages are counted


@contextmanager
def writing_tiff(
    path: FilePath,
    like: FilePath | None,
    *,
    pages: int | None = None,
    rgb: bool = False,
    channel_names: Sequence[str] | None = None,
    by_volume: bool = False,
) -> Iterator[Add]:
    """Yields a function that adds one H×W or H×W×C page. The file appears, whole, when the block ends.

    `like` is the source. A TIFF lends its pixel size and, if it has as many pages, its axes, spacing and
    frame interval; the pages of any other source are frames. `pages` is their number, if that is known, and
    is checked. With `rgb`, three channels of bytes are colours. ImageJ's one order of axes is TZCYX.
    Pages come in the source's order or, with `by_volume`, a time point at a time.
    """
    source, tags = tiff.Geometry("TYX" if like is not None else "IYX", ()), []
    if like is not None and Path(like).is_file() and decoding.is_tiff(like):
        source, tags = tiff.geometry(like), tiff.stack(like).tags(_GEOTIFF_TAGS)
    if by_volume and "Z" in source.axes:
        order = [*sorted(range(len(source.axes) - 2), key=lambda at: source.axes[at] == "Z"), -2, -1]
        source = replace(
            source,
            axes="".join(source.axes[at] for at in order),
            shape=tuple(source.shape[at] for at in order),
        )
    with replacing(path) as draft, ExitStack() as resources:
        writer = _Writer(draft, source, rgb, channel_names, tags, resources)

        def add(page: NDArray[Any]) -> None:
            with _failing_as(path, draft):
                writer.add(page)

        yield add
        with _failing_as(path, draft):
            if writer.added == 0 or writer.added != (pages or writer.added):
                raise ValueError(f"{writer.added} pages were given, where {pages or 'some'} were expected")
            writer.finish()


@contextmanager
def _failing_as(path: FilePath, draft: Path) -> Iterator[None]:
    try:
        with naming(path):
            yield
    except OSError as error:
        require_room(draft, path)  # NumPy's error for a short write has no cause
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


class _Writer:
    def __init__(
        self,
        draft: Path,
        source: tiff.Geometry,
        rgb: bool,
        names: Sequence[str] | None,
        tags: list[Any],
        resources: ExitStack,
    ) -> None:
        self._draft, self._source, self._rgb, self._names, self._tags = draft, source, rgb, names, tags
        self._resources, self.added = resources, 0
        self._file: Any = None
        self._spool: Any = None

    def add(self, page: NDArray[Any]) -> None:
        if self.added == 0:
            self._start(page)
        if (page.shape, page.dtype) != (self._shape, self._dtype):
            raise ValueError(f"a {page.dtype} page of shape {page.shape} follows one of {self._shape}")
        if self._spool is None:
            self._write(page)
        else:
            self._spool.write(page.tobytes())
        self.added += 1

    def _start(self, page: NDArray[Any]) -> None:
        if page.dtype.name not in _TYPES or page.ndim not in (2, 3):
            raise ValueError(f"a page must be H×W or H×W×C, of {', '.join(_TYPES)}")
        if self._rgb and (page.dtype != np.uint8 or page.shape[2:] != (3,)):
            raise ValueError("a page of colours must be H×W×3 bytes")
        self._shape, self._dtype = page.shape, page.dtype
        self._channels = page.shape[2] if page.ndim == 3 and not self._rgb else 1
        # Labels shrink to almost nothing. The rest stay plain, the only way past 4 GB that ImageJ reads.
        self._is_plain = page.dtype.kind == "f" or (page.ndim == 3 and page.itemsize < 4)
        order: Any = "<" if "".join(self._names or ()).isascii() else ">"  # else ImageJ garbles the names
        self._file = tifffile.TiffWriter(self._draft, imagej=self._is_plain, byteorder=order)
        self._resources.callback(_abandon, self._file)
        self._is_first = True
        if self._source.axes == "ZTYX":  # its pages must wait, to be put in ImageJ's order
            self._spool = tempfile.TemporaryFile(dir=self._draft.parent)  # noqa: SIM115
            self._resources.callback(_abandon, self._spool)

    def _write(self, page: NDArray[Any]) -> None:
        options: dict[str, Any] = {"photometric": "rgb" if self._rgb else "minisblack"}
        if size := self._source.pixel_size:
            options["resolution"] = 1 / size[0], 1 / size[1]
            options["resolutionunit"] = {"inch": 2, "cm": 3}.get(self._source.unit or "", 1)
        if self._is_plain:
            options |= {"contiguous": True, "metadata": {"room": _ROOM}}
        else:
            options |= {
                "compression": "zlib",
                "compressionargs": {"level": 1},
                "metadata": None,
                "maxworkers": 1,
            }
        for plane in [page] if self._rgb or page.ndim == 2 else np.moveaxis(page, 2, 0):
            self._file.write(plane, **options, **(self._first_tags() if self._is_first else {}))
            self._is_first = False

    def _first_tags(self) -> dict[str, Any]:
        tags = [(*tag, True) for tag in self._tags]
        if self._names is not None:
            pages = math.prod(self._source.shape[:-2])
            tags += tifffile.imagej_metadata_tag(
                {"Labels": list(self._names) * pages}, self._file.tiff.byteorder
            )
        return {"extratags": tags} | ({} if self._is_plain else {"description": _ROOM})

    def finish(self) -> None:
        frames, slices = self._extents()
        if self._spool is not None:
            length = math.prod(self._shape) * self._dtype.itemsize
            for number in np.arange(self.added).reshape(slices, frames).T.flat:
                self._spool.seek(int(number) * length)
                self._write(np.frombuffer(self._spool.read(length), self._dtype).reshape(self._shape))
        self._file.close()
        source = self._source
        steps = {"spacing": source.spacing, "finterval": source.interval}
        units = {"unit": source.unit, "tunit": None if source.time_unit == "s" else source.time_unit}
        shape = frames, slices, self._channels, *self._shape[:2], 3 if self._rgb else 1
        stated: dict[str, Any] = {name: step for name, step in steps.items() if step}
        # Some versions of tifffile escape a value and some do not, so the units' lines are written here.
        lines = "".join(f"{name}={_escaped(unit)}\n" for name, unit in units.items() if unit)
        tifffile.tiffcomment(self._draft, tifffile.imagej_description(shape, "TZCYXS", **stated) + lines)

    def _extents(self) -> tuple[int, int]:
        """(frames, slices). Axes that ImageJ lacks, such as positions, count as frames."""
        axes, shape = self._source.axes[:-2], self._source.shape[:-2]
        if len(axes) > 1 and math.prod(shape) == self.added:
            slices = shape[0] if axes == "ZT" else shape[-1] if axes[-1] in "ZI" else 1
        else:
            slices = 1 if axes == "T" else self.added
        return self.added // slices, slices


def _abandon(file: Any) -> None:
    """Closes a file whose fate is settled, so that its last error does not hide the first."""
    with suppress(Exception):
        file.close()


def _escaped(text: str) -> str:
    return "".join(sign if " " <= sign <= "~" else f"\\u{ord(sign):04X}" for sign in text)
