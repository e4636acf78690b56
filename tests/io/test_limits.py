"""A file past a limit is refused by name, with little memory."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

import fernery
from conformance.checks import CAN_CAP_MEMORY, cap_memory, in_forked_child, write_sparse
from fernery._core import Archive
from fernery.config import read_config
from fernery.datasets import read_boxes


def encoded(kind):
    data = io.BytesIO()
    Image.new("RGB", (16, 16)).save(data, kind)
    return data.getvalue()


def png(width, height):
    data = encoded("PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def jpeg(width, height):
    data = encoded("JPEG")
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]


def tiff(**tags):
    data = io.BytesIO()
    tifffile.imwrite(data, np.zeros((16, 16), np.uint8), metadata=None)
    data.seek(0)
    with tifffile.TiffFile(data) as file:
        for name, value in tags.items():
            file.pages.first.tags[name].overwrite(value)
    return data.getvalue()


def model(arrays, length):
    return Archive().to_bytes()[:12] + struct.pack("<IQ", arrays, length)


def model_with_a_vast_array():
    array = struct.pack("<I1sIIqQ", 1, b"a", 0, 1, 1 << 33, 1 << 33)
    data = model(1, 24 + len(array) + 4) + array
    return data + struct.pack("<I", zlib.crc32(data))


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
XML = f'<!DOCTYPE annotation [<!ENTITY e0 "x">{ENTITIES}]><annotation>&e10;</annotation>'
ALIASES = "e0: &e0 [x]\n" + "".join(f"e{n + 1}: &e{n + 1} [{f'*e{n}, ' * 10}]\n" for n in range(12))

# The file's start, its length if zeros follow, and the message.
FILES = {
    "vast.png": (png(50000, 60000), None, "50000 x 60000 pixels; the limit"),
    "long.png": (png(1 << 29, 1), None, "1048576 on a side"),
    "allowed.png": (png(30000, 30000), None, "not enough memory"),
    "vast.jpg": (jpeg(65000, 65000), None, "65000 x 65000 pixels; the limit"),
    "film.jpg": (b"", 1 << 32, "not a JPEG"),
    "vast.tif": (tiff(ImageWidth=50000, ImageLength=60000), None, "50000 x 60000 pixels; the limit"),
    "deep.tif": (
        tiff(ImageWidth=9000, ImageLength=9000, SamplesPerPixel=900),
        None,
        "900 channels; the limit",
    ),
    "vast.fern": (model(0, 17 << 30), 17 << 30, "limit"),
    "short.fern": (model(0, 8 << 30), 100, "has 100 bytes"),
    "lying.fern": (model_with_a_vast_array(), None, "damaged"),
    "vast.csv": (b"", 1 << 31, "limit"),
    "vast.json": (b"", 1 << 31, "limit"),
    "vast.xml": (b"", 1 << 25, "limit"),
    "vast.toml": (b"", 1 << 21, "limit"),
    "entities.xml": (XML.encode(), None, "XML entity"),
    "wide-entities.xml": (XML.encode("utf-16"), None, "XML entity"),
    "train.yaml": (f"{ALIASES}names: [a]\ntrain: *e12".encode(), None, "must be a path"),
    "path.yaml": (f"{ALIASES}names: [a]\npath: *e12".encode(), None, "must be a path"),
    "names.yaml": (f"{ALIASES}names: *e12".encode(), None, "must list the classes"),
}


def read(path):
    if path.suffix == ".fern":
        return fernery.load(path)
    if path.suffix == ".toml":
        return read_config(path, fernery.Classifier)
    return fernery.read_image(path) if path.suffix in (".png", ".jpg", ".tif") else read_boxes(path.parent)


@pytest.mark.parametrize("name", FILES)
def test_a_file_past_a_limit_is_refused_under_a_memory_cap(tmp_path, name):
    start, length, message = FILES[name]
    if "memory" in message and not CAN_CAP_MEMORY:
        pytest.skip("needs a limit on the address space")
    write_sparse(tmp_path / name, start, length or len(start))

    def check(say):
        cap_memory(2**28)
        with pytest.raises(ValueError, match=f"{name}: .*{message}"):
            read(tmp_path / name)

    try:
        in_forked_child(check, seconds=60)
    finally:
        (tmp_path / name).unlink()
