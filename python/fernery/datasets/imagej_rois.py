"""ImageJ's regions of interest: a `.roi` file, or the `.zip` that its ROI Manager saves."""

import os
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from fernery.datasets.shapes import Polygon, ellipse, polygon
from fernery.errors import naming
from fernery.io.folders import is_hidden
from fernery.io.images import ImageLike, pages_of
from fernery.io.tiff import Geometry, geometry

_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_MOST_BYTES = 2**24  # of one ROI


def read_rois(path: str, image: ImageLike) -> list[list[Sequence[Polygon]]]:
    """For each page of the image, the outlines of its objects."""
    pages: list[list[Sequence[Polygon]]] = [[] for _ in pages_of(image)]
    layout = geometry(image) if len(pages) > 1 and isinstance(image, str | os.PathLike) else None
    with naming(path):
        try:
            for roi in _rois_in(Path(path)):
                page = _page_of(roi, layout) if layout else 0
                if not 0 <= page < len(pages):
                    raise ValueError(f"the ROI {roi.name!r} is on none of its image's {len(pages)} pages")
                pages[page].append([_outline(roi)])
        except (BadZipFile, zlib.error, struct.error, RuntimeError, TypeError, IndexError, EOFError) as error:
            raise ValueError(f"it cannot be read as ImageJ's ROIs: {error}") from None
    return pages


def _rois_in(path: Path) -> list[ImagejRoi]:
    if path.suffix.lower() == ".roi":
        return [ImagejRoi.frombytes(path.read_bytes())]
    with ZipFile(path) as archive:
        entries = [
            entry for entry in archive.infolist() if not any(map(is_hidden, Path(entry.filename).parts))
        ]
        rois = [entry for entry in entries if entry.filename.lower().endswith(".roi")]
        if entries and not rois:
            raise ValueError("it holds no ROI of ImageJ's")
        if any(entry.file_size > _MOST_BYTES for entry in rois):
            raise ValueError(f"a ROI may have {_MOST_BYTES:,} bytes at most")
        return [ImagejRoi.frombytes(archive.read(entry)) for entry in rois]


def _page_of(roi: ImagejRoi, layout: Geometry) -> int:
    """ImageJ counts from 1, and in a plain position it counts each channel of a page."""
    if not roi.z_position and not roi.t_position:
        return (roi.position - 1) // (1 if layout.channels == 3 and "I" in layout.axes else layout.channels)
    extents = layout.shape[:-2]
    places = {"Z": roi.z_position, "T": roi.t_position, "I": max(roi.z_position, roi.t_position)}
    at = [max(1, places.get(axis, 1)) - 1 for axis in layout.axes[:-2]]
    return int(np.ravel_multi_index(at, extents)) if np.less(at, extents).all() else -1


def _outline(roi: ImagejRoi) -> Polygon:
    if roi.roitype not in _AREAS:
        raise ValueError(f"the ROI {roi.name!r} is a {roi.roitype.name.lower()}, which encloses no object")
    if roi.roitype == ROI_TYPE.OVAL:
        low, high = np.array([[roi.left, roi.top], [roi.right, roi.bottom]])
        return ellipse((low + high) / 2, (high - low) / 2)
    rings = [polygon(ring, least=1) for ring in roi.coordinates(multi=True)]
    # One path goes round each ring and back to the start. A way taken twice encloses nothing.
    return np.concatenate([part for ring in rings for part in (ring, ring[:1], rings[0][:1])])
