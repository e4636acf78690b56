"""JPEG, through a binding of libjpeg-turbo that passes its warnings on.

Decoders fill in what a file lacks with grey and only warn, as they do of faults that harm nothing.
"""

import io
import re
from typing import Any

import numpy as np
import simplejpeg
from numpy.typing import NDArray
from PIL.JpegImagePlugin import JpegImageFile

_SCAN, _END = b"\xff\xda", b"\xff\xd9"
_LOSS = re.compile(r"premature end of data|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_UNUSED = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
_FEW_BYTES = 256
_DAMAGED = "it is truncated or damaged"


def decode_jpeg(data: bytes, header: Any, start: int, least_pixels: int | None) -> NDArray[Any]:
    """The stored pixels, grey or RGB. `header` is Pillow's picture, and the first scan is at `start`.

    With `least_pixels`, the sides are divided by 2, 4 or 8, rounding up, if that leaves as many.
    """
    width, height = header.size
    step = next((n for n in (8, 4, 2) if least_pixels and width * height >= least_pixels * n * n), 1)
    if not data.endswith(_END):
        data += _END  # whether more than the marker is missing is for the decoder to say
    if header.info.get("progressive") and _lacks_scans(data, start, header.layers):
        raise ValueError(_DAMAGED)
    try:
        pixels: NDArray[Any] = simplejpeg.decode_jpeg(
            data,
            {"L": "GRAY", "CMYK": "CMYK"}.get(header.mode, "RGB"),
            min_height=-(-height // step),
            min_width=-(-width // step),
        )
    except ValueError as warning:
        if _LOSS.search(str(warning)) or _lost_its_place(data, start, str(warning)):
            raise ValueError(_DAMAGED) from None
        # Only the first warning is told. A picture that depends on what follows its data lacks some.
        end = data.find(_END, start)
        pixels = _leniently(data)
        if not np.array_equal(pixels, _leniently(data[:end] + b"\x5a\xa5" * 256 + _END)):
            raise ValueError(_DAMAGED) from None
        return pixels
    if header.mode == "CMYK":
        return _leniently(data)
    return pixels[..., 0] if header.mode == "L" else pixels


def _lacks_scans(data: bytes, start: int, components: int) -> bool:
    """No decoder warns of a file cut between two scans. Each band must have been sent to its last bit."""
    at, end, finished = data.rfind(_SCAN, 0, start), data.find(_END, start), set()
    while 0 <= at < end - 4:
        *listed, first, last, bits = data[at + 5 : at + 8 + 2 * data[at + 4]].ljust(3, b"\xff")
        if bits & 15 == 0:
            finished |= {(part, band) for part in listed[::2] for band in (0, 1) if first <= band <= last}
        at = data.find(_SCAN, at + 2, end)
    return len(finished) < 2 * components


def _lost_its_place(data: bytes, start: int, warning: str) -> bool:
    """Damage can make the picture end early, with much data left over. Cameras pad with one value."""
    unused = int(found[1]) if (found := _UNUSED.search(warning)) else 0
    end = data.find(_END, start)
    return unused > _FEW_BYTES and len(set(data[end - unused : end])) > 2


def _leniently(data: bytes) -> NDArray[Any]:
    picture = JpegImageFile(io.BytesIO(data))
    return np.array(picture.convert("RGB") if picture.mode == "CMYK" else picture)
