"""Numbered maps as pictures and as files: TIFF, ImageJ's ROIs and GeoJSON."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray

from fernery._core import objects as native
from fernery.commands.products import Add, Maps
from fernery.commands.sources import Picture, Source
from fernery.io.images import Pixels
from fernery.io.outputs import Output, replacing

if TYPE_CHECKING:
    from roifile import ImagejRoi

Rings = list[NDArray[np.int32]]
"""An object's outline and then those of its holes, each (n, 2) corners of pixels."""

_MOVE, _LINE, _CLOSE = 0, 1, 4  # in the path of a composite ROI
_MOST_CORNERS = 2**15 - 1  # of a plain one


def outlines_of(numbers: NDArray[np.int32], *, in_pieces: bool = False) -> list[tuple[int, Rings]]:
    """For each number of a predicted map. A volume's objects may cross a slice `in_pieces`, each an entry."""
    pieces = native.parts(numbers[None])[0] if in_pieces else numbers
    owners = np.zeros(pieces.max() + 1, np.int32) if in_pieces else np.arange(pieces.max() + 1)
    if in_pieces:
        owners[pieces] = numbers
    by_piece = groupby(native.outlines(pieces), lambda outline: outline[0])
    found = [(int(owners[piece]), [corners for _, _, corners in own]) for piece, own in by_piece]
    return sorted(found, key=lambda entry: entry[0])


@dataclass(frozen=True)
class NumberedMaps(Maps):
    """In 16 bits where they do. A stack's type is fixed at its first page, so it goes by what could fit."""

    min_size: int = 1

    @contextmanager
    def writing(self, files: Sequence[Output], first: Picture) -> Iterator[Add]:
        with super().writing(files, first) as add:

            def add_narrowed(picture: Picture, numbers: NDArray[np.int32]) -> None:
                voxels = numbers.size * (first.source.pages if first.source.volumes else 1)
                most = numbers.max() if first.source.is_still else voxels // self.min_size
                add(picture, numbers.astype(np.uint16) if most < 2**16 else numbers.view(np.uint32))

            yield add_narrowed


@dataclass(frozen=True)
class _OutlineFiles:
    folder: Path
    render: Callable[[Pixels, Any], list[tuple[int, Rings]]]


@dataclass(frozen=True)
class RoiSets(_OutlineFiles):
    """A file for each source that ImageJ's ROI Manager opens. Each ROI is named for its object."""

    kind: str = "ROI set"

    def endings(self, source: Source) -> list[str]:
        return ["_rois.zip"]

    @contextmanager
    def writing(self, files: Sequence[Output], first: Picture) -> Iterator[Add]:
        places = _Places(first.source)
        with replacing(files[0]) as draft, ZipFile(draft, "w") as archive:

            def add(picture: Picture, outlines: list[tuple[int, Rings]]) -> None:
                page = "" if first.source.is_still else f"{picture.number + 1:04}-"
                for number, pieces in groupby(outlines, lambda entry: entry[0]):
                    roi = _roi([ring for _, rings in pieces for ring in rings], f"{page}{number:04}")
                    if page:
                        z, t = places.of(picture)
                        roi.position, roi.z_position, roi.t_position = picture.number + 1, z + 1, t + 1
                    archive.writestr(ZipInfo(f"{roi.name}.roi"), roi.tobytes(), ZIP_DEFLATED)

            yield add


def _roi(rings: Rings, name: str) -> "ImagejRoi":
    from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

    roi = ImagejRoi.frompoints(rings[0], name=name)
    roi.roitype, roi.options = ROI_TYPE.TRACED, roi.options & ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    roi.right, roi.bottom = rings[0].max(axis=0).tolist()
    if len(rings) > 1 or len(rings[0]) > _MOST_CORNERS:
        steps = [
            np.append(np.column_stack([[_MOVE] + [_LINE] * (len(ring) - 1), ring]), _CLOSE) for ring in rings
        ]
        roi.multi_coordinates = np.concatenate(steps).astype(np.float32)
        roi.roitype, roi.options, roi.shape_roi_size = (
            ROI_TYPE.RECT,
            ROI_OPTIONS(0),
            len(roi.multi_coordinates),
        )
        roi.integer_coordinates, roi.subpixel_coordinates, roi.n_coordinates = None, None, 0
    return roi


@dataclass(frozen=True)
class GeoJsonFiles(_OutlineFiles):
    """A FeatureCollection for each source, in pixels, whose features QuPath imports as detections."""

    kind: str = "GeoJSON file"

    def endings(self, source: Source) -> list[str]:
        return [".geojson"]

    @contextmanager
    def writing(self, files: Sequence[Output], first: Picture) -> Iterator[Add]:
        places, separator = _Places(first.source), ""
        with replacing(files[0]) as draft, draft.open("w", encoding="utf-8") as stream:

            def add(picture: Picture, outlines: list[tuple[int, Rings]]) -> None:
                nonlocal separator
                z, t = places.of(picture)
                for number, rings in outlines:
                    closed = [[*ring.tolist(), ring[0].tolist()] for ring in rings]
                    feature = {
                        "type": "Feature",
                        "geometry": {
                            "type": "Polygon",
                            "coordinates": closed,
                            "plane": {"c": -1, "z": z, "t": t},
                        },
                        "properties": {"objectType": "detection", "name": str(number)},
                    }
                    stream.write(f"{separator}\n{json.dumps(feature, separators=(',', ':'))}")
                    separator = ","

            stream.write('{"type":"FeatureCollection","features":[')
            yield add
            stream.write("\n]}\n")


class _Places:
    """The slice and the frame of each picture of a source. Unexplained pages are slices."""

    def __init__(self, source: Source) -> None:
        from fernery.io.tiff import geometry

        self._layout = geometry(source.name) if source.pages > 1 else None
        if self._layout and math.prod(self._layout.shape[:-2]) != source.pages:  # slices stored as colours
            self._layout = replace(self._layout, axes="ZYX", shape=(source.pages, 0, 0))

    def of(self, picture: Picture) -> tuple[int, int]:
        if self._layout is None:
            return 0, picture.number
        place = np.unravel_index(picture.number, self._layout.shape[:-2])
        at = dict(zip(self._layout.axes, map(int, place), strict=False))
        return at.get("Z", at.get("I", 0)), at.get("T", 0)
