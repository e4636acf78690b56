"""From a TIFF's samples to the picture that they show, by its photometric interpretation (TIFF 6.0)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_LAB = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB)
_GOOD_PART, _SMALL_PART = 0.25, 0.05
_NO_DATA = 42113  # GDAL's tag


def palette(page: Any) -> NDArray[np.uint8] | None:
    if page.photometric != PHOTOMETRIC.PALETTE or page.parent.is_imagej:  # ImageJ's is only for display
        return None
    colours = page.colormap.T
    return np.asarray(colours >> 8 if colours.max() > 255 else colours, np.uint8)


def may_have_alpha(page: Any) -> bool:
    if not page.extrasamples:  # OpenCV leaves the tag out
        return bool(page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel == 4)
    return bool(page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED)


def is_premultiplied(page: Any) -> bool:
    return bool(EXTRASAMPLE.ASSOCALPHA in page.extrasamples[-1:])


def looks_like_alpha(values: NDArray[Any], page: Any) -> bool:
    """Whether the last plane is opacity. Writers tag any fourth plane so, be it a stain or infrared."""
    if values.shape[2] == 2 and values.itemsize == 1:
        return True
    colour, last = values[..., :-1], values[..., -1]
    opaque = np.count_nonzero(last == full_scale(values.dtype))
    if opaque >= _GOOD_PART * last.size:
        return True
    if is_premultiplied(page) and last.any() and (colour <= last[..., None]).all():
        return True
    if opaque == 0 or 2 * opaque < np.count_nonzero(last):
        return False
    # A small cut-out, or a few saturated spots of a stain: the other stains go on between the spots.
    hidden = colour[last == 0]
    return bool(opaque >= _SMALL_PART * last.size or (hidden == hidden[:1]).all())


def full_scale(dtype: np.dtype[Any]) -> int:
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" else 1


def shown(values: NDArray[Any], page: Any, raw: bool) -> NDArray[Any]:
    """H×W×C samples, less any alpha, as grey, RGB or channels. `raw` keeps indices and small numbers."""
    kind, planes = page.photometric, values.shape[2]
    if kind == PHOTOMETRIC.PALETTE:
        colours = None if raw else palette(page)
        return values if colours is None else colours[values[..., 0].astype(int)]
    if kind == PHOTOMETRIC.SEPARATED and planes == 4 and page.tags.valueof("InkSet", 1) == 1:
        return _from_inks(values)
    if kind == PHOTOMETRIC.YCBCR and planes == 3 and not _is_converted_by_codec(page):
        return _from_ycbcr(values, page)
    if kind in _LAB and planes == 3 and values.dtype.kind in "iu" and values.itemsize <= 2:
        return _from_lab(values, page)
    if values.dtype.kind == "f" and not raw and str(page.tags.valueof(_NO_DATA)).strip().lower() == "nan":
        values = np.where(np.isnan(values), np.finfo(np.float32).min, values)  # the other usual mark
    bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
    if kind == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in page.tags:
        values = _inverted(values, bits, page)
    if 1 < bits < 8 and not raw:
        values = (values.astype(np.uint16) * 255 // ((1 << bits) - 1)).astype(np.uint8)
    return values


def _inverted(values: NDArray[Any], bits: int, page: Any) -> NDArray[Any]:
    if values.dtype == bool:  # tifffile tags every boolean array so, and means its values
        return values if page.parent.is_shaped or page.software == "tifffile.py" else ~values
    if values.dtype.kind == "i":
        return ~values
    return np.asarray((1 if values.dtype.kind == "f" else (1 << bits) - 1) - values)


def _in_type(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    return (values if dtype.kind == "f" else np.rint(values).clip(0, full_scale(dtype))).astype(dtype)


def _from_inks(values: NDArray[Any]) -> NDArray[Any]:
    white = full_scale(values.dtype)
    light = np.float32(white) - values
    return _in_type(light[..., :3] * (light[..., 3:] / white), values.dtype)


def _is_converted_by_codec(page: Any) -> bool:
    if page.compression in JPEG:
        return bool(page.planarconfig == PLANARCONFIG.CONTIG)
    return bool(page.is_subsampled)  # which libtiff reads for us


def _ratios(page: Any, tag: str, default: list[float]) -> NDArray[np.float32]:
    pairs = np.asarray(page.tags.valueof(tag, ()), np.float32)
    if pairs.size == len(default):
        return pairs
    return pairs[::2] / pairs[1::2] if pairs.size == 2 * len(default) else np.array(default, np.float32)


def _from_ycbcr(values: NDArray[Any], page: Any) -> NDArray[Any]:
    """Sections 20 and 21 of TIFF 6.0."""
    white = full_scale(values.dtype)
    middle = (white + 1) // 2 if white > 1 else 0.5
    of_red, of_green, of_blue = _ratios(page, "YCbCrCoefficients", [0.299, 0.587, 0.114])
    ends = _ratios(page, "ReferenceBlackWhite", [0, white, middle, white, middle, white])
    spans = np.array([white, white - middle, white - middle], np.float32)
    luma, cb, cr = np.moveaxis((values - ends[::2]) * (spans / (ends[1::2] - ends[::2])), 2, 0)
    red, blue = luma + cr * (2 - 2 * of_red), luma + cb * (2 - 2 * of_blue)
    return _in_type(np.dstack([red, (luma - of_red * red - of_blue * blue) / of_green, blue]), values.dtype)


def _from_lab(values: NDArray[Any], page: Any) -> NDArray[Any]:
    """CIELab's a and b are signed, ICC's are offset by 128, and the ITU's span what RFC 2301 gives."""
    import cv2

    codes, step = values.view(f"u{values.itemsize}"), 256 ** (values.itemsize - 1)
    lab = codes * np.float32(1 / full_scale(codes.dtype))
    if page.photometric == PHOTOMETRIC.ITULAB:
        lab = lab * np.array([100, 170, 200], np.float32) - np.array([0, 85, 75], np.float32)
    else:
        is_signed = page.photometric == PHOTOMETRIC.CIELAB
        lab[..., 0] *= 100
        lab[..., 1:] = (values.view(f"i{values.itemsize}") / step if is_signed else codes / step - 128)[
            ..., 1:
        ]
    return _in_type(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB) * full_scale(codes.dtype), codes.dtype)
