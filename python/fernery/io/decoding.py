"""From an image file to its upright pages: grey or RGB, or all the channels of a scientific TIFF.

Pillow reads every header but TIFF's, and the plain formats. OpenCV decodes 16-bit colour, which Pillow would
cut to 8 bits. JPEG and TIFF have files of their own.
"""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fernery._core import MAX_IMAGE_CHANNELS, MAX_IMAGE_PIXELS, MAX_IMAGE_SIDE
from fernery.errors import naming
from fernery.io.orientation import EXIF_TAG, swaps_axes, turn_pixels

if TYPE_CHECKING:
    from fernery.io.tiff import Stack

FilePath = str | os.PathLike[str]

RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".mrw"}
    | {".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
CAMERA_RAW = "it is a camera's raw file; develop it to TIFF or JPEG first"

_JPEG, _PNG = b"\xff\xd8\xff", b"\x89PNG"
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ALWAYS_8_BIT = (_JPEG, b"BM", b"GIF8", b"RIFF")
_PNG_DEPTH_OFFSET = 24
# Pillow's readers are called by name, since Image.open applies a size limit that only a global can change.
_READERS = {_JPEG: "Jpeg", _PNG: "Png", b"BM": "Bmp", b"GIF8": "Gif", b"RIFF": "WebP"}
_READERS |= {b"P%c" % kind: "Ppm" for kind in b"123456f"}


def _signature(path: FilePath) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123 (Path would rewrite the name in an error)
        return file.read(132)


def is_jpeg(path: FilePath) -> bool:
    return _signature(path).startswith(_JPEG)


def is_tiff(path: FilePath) -> bool:
    return _signature(path).startswith(_TIFF)


def looks_like_a_picture(path: FilePath) -> bool:
    """Whether a file starts as a JPEG, PNG, TIFF, GIF, WebP or DICOM does, whatever it is called."""
    start = _signature(path)
    return (
        start.startswith((_JPEG, _PNG, *_TIFF, b"GIF8")) or start[8:12] == b"WEBP" or start[128:] == b"DICM"
    )


def _stack(path: FilePath, slices: bool = False) -> "Stack":
    from fernery.io.tiff import stack

    _refuse_raw_suffix(path)
    return stack(path, slices)


def _refuse_raw_suffix(path: FilePath) -> None:
    if Path(path).suffix.lower() in RAW_SUFFIXES:
        raise ValueError(CAMERA_RAW)


def _is_deep_png(start: bytes) -> bool:
    return start.startswith(_PNG) and start[_PNG_DEPTH_OFFSET : _PNG_DEPTH_OFFSET + 1] == b"\x10"


def is_8_bit(path: FilePath) -> bool:
    """Whether the file's first bytes show that it decodes to uint8."""
    start = _signature(path)
    return start.startswith((*_ALWAYS_8_BIT, _PNG)) and not _is_deep_png(start)


@contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Decoders raise errors of many types on a damaged file; all become a ValueError that names it."""
    with naming(path):
        try:
            yield
        except SizeError:
            raise
        except MemoryError:
            raise SizeError("there is not enough memory to decode the image") from None
        except Exception as error:
            raise ValueError(f"cannot read the image: {error}") from error


class SizeError(ValueError):
    """An image that is too large to decode."""


def check_size(width: int, height: int, channels: int = 1) -> None:
    if width * height > MAX_IMAGE_PIXELS or max(width, height) > MAX_IMAGE_SIDE:
        raise SizeError(
            f"the image is {width} x {height} pixels; "
            f"the limit is {MAX_IMAGE_PIXELS} pixels, and {MAX_IMAGE_SIDE} on a side"
        )
    if channels > MAX_IMAGE_CHANNELS:
        raise SizeError(f"the image has {channels} channels; the limit is {MAX_IMAGE_CHANNELS}")


def decode_pages(path: FilePath, *, raw: bool = False) -> Iterator[NDArray[Any]]:
    """Each page of a file. `raw` is for masks: it keeps palette indices and ignores transparency."""
    if is_tiff(path):
        with reading(path), (stack := _stack(path)).opened():
            yield from (stack.read(index, raw) for index in range(len(stack)))
    else:
        with reading(path):
            yield _decode(path, raw, None)[0]


def decode_page(path: FilePath, index: int, *, raw: bool = False, slices: bool = False) -> NDArray[Any]:
    """One page of a TIFF. `slices` takes three or four unexplained planes for pages, and not for colours."""
    with reading(path):
        return _stack(path, slices).read(index, raw)


def decode_reduced(path: FilePath, least_pixels: int) -> tuple[NDArray[Any], tuple[int, int]]:
    """A JPEG's pixels, reduced to no fewer than asked, and its true (height, width)."""
    with reading(path):
        return _decode(path, False, least_pixels)


def count_pages(path: FilePath, *, slices: bool = False) -> int:
    """How many pictures a file holds, found without decoding them."""
    if not is_tiff(path):
        return 1
    with reading(path):
        return len(_stack(path, slices))


@contextmanager
def open_picture(path: FilePath) -> Iterator[Image.Image | None]:
    """The file in Pillow with only its header read, for its format, mode and palette.

    A TIFF gives an empty picture with its palette, or None if it has none.
    """
    if is_tiff(path):
        with reading(path):
            colours = _stack(path).palette()
        swatch = None
        if colours is not None:
            swatch = Image.new("P", (0, 0))
            swatch.putpalette(colours.tobytes())
        yield swatch
        return
    with open(path, "rb") as file:  # noqa: PTH123
        with reading(path):
            picture = _header(file)
        yield picture


def _stored_layout(path: FilePath) -> tuple[int, int, int]:
    """(width, height, orientation), from the header."""
    if is_tiff(path):
        with reading(path):
            return _stack(path).layout()
    with open(path, "rb") as file, reading(path):  # noqa: PTH123
        picture = _header(file)
        return *picture.size, picture_orientation(picture)


def file_orientation(path: FilePath) -> int:
    """The file's EXIF orientation; 1 is upright as stored."""
    return _stored_layout(path)[2]


def upright_size(path: FilePath) -> tuple[int, int]:
    """The width and height of the upright picture, found without decoding it."""
    width, height, orientation = _stored_layout(path)
    return (height, width) if swaps_axes(orientation) else (width, height)


def _header(file: io.BufferedReader) -> Image.Image:
    start = file.peek(16)
    name = next((name for signature, name in _READERS.items() if start.startswith(signature)), None)
    if name is None:
        _refuse_raw_suffix(file.name)
        raise ValueError(
            "it is not a JPEG, PNG, TIFF, BMP, GIF, WebP or PNM file" if start else "it is empty"
        )
    picture: Image.Image = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")(file)
    check_size(*picture.size)
    return picture


def picture_orientation(picture: Image.Image) -> int:
    """The EXIF orientation. Viewers show a picture as stored if its EXIF data is damaged, and so do we."""
    try:
        return int(picture.getexif().get(EXIF_TAG, 1)) if "exif" in picture.info else 1
    except (SyntaxError, ValueError, TypeError, struct.error):
        return 1


def _decode(path: FilePath, raw: bool, least_pixels: int | None) -> tuple[NDArray[Any], tuple[int, int]]:
    """The upright pixels of any file but a TIFF, and their (height, width) before any reduction."""
    with open(path, "rb") as file:  # noqa: PTH123
        picture = _header(file)  # first, so that a large file of another kind is refused unread
        after_header = file.tell()
        file.seek(0)
        data = file.read()
        if picture.format == "JPEG":
            from fernery.io.jpeg import decode_jpeg

            pixels = decode_jpeg(data, picture, after_header, least_pixels)
        elif getattr(picture, "is_animated", False):
            raise ValueError("it is an animation, where one image is expected")
        elif _is_deep_png(data) or picture.format == "PPM":
            pixels = _from_bgra(_decode_with_opencv(data), raw)
        else:
            pixels = from_pillow(picture, raw=raw)
        orientation = picture_orientation(picture)
    return turn_pixels(pixels, orientation), picture.size if swaps_axes(orientation) else picture.size[::-1]


def _decode_with_opencv(data: bytes) -> NDArray[Any]:
    import cv2

    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("it is truncated or damaged")
    return pixels


def _from_bgra(pixels: NDArray[Any], raw: bool) -> NDArray[Any]:
    if pixels.ndim == 2:
        return pixels
    colour = pixels[..., 2::-1]
    return np.ascontiguousarray(colour) if raw or pixels.shape[2] == 3 else over_white(colour, pixels[..., 3])


def from_pillow(picture: Image.Image, *, raw: bool = False) -> NDArray[Any]:
    """A Pillow image's pixels, as grey or RGB."""
    if picture.mode in ("I", "F") or picture.mode.startswith("I;16") or (raw and picture.mode == "P"):
        return np.array(picture)
    mode = "L" if picture.mode in ("1", "L", "LA") else "RGB"
    if raw or not picture.has_transparency_data:
        return np.array(picture if picture.mode == mode else picture.convert(mode))
    pixels = np.asarray(picture.convert(mode + "A"))
    return over_white(pixels[..., :-1], pixels[..., -1])


def over_white(colour: NDArray[Any], alpha: NDArray[Any], premultiplied: bool = False) -> NDArray[Any]:
    """The picture as it shows on a white page. What lies under transparent pixels is often arbitrary."""
    is_float = colour.dtype.kind == "f"
    white = 1 if is_float else np.iinfo(colour.dtype).max
    shown = np.array(colour, order="C")
    for row in np.flatnonzero((alpha != white).any(axis=1)):
        cover = alpha[row, :, None] / np.float32(white)
        mixed = (shown[row] if premultiplied else shown[row] * cover) + white * (1 - cover)
        shown[row] = mixed if is_float else np.minimum(np.rint(mixed), white)
    return shown[..., 0] if shown.shape[2] == 1 else shown
