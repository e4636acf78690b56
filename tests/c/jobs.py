"""The other end of answers.c. Its structs are declared again here, as a caller in another language must."""

import ctypes
import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

OK, BAD_INPUT, BAD_MODEL, NO_MEMORY = 0, 1, 2, 6
TYPES = ["uint8", "uint16", "float32", "float64"]

BOX, CORNERS = ("box", "f4", 4), ("corners", "f4", (4, 2))
DETECTION = [("label", "i4"), ("score", "f4"), BOX, CORNERS, ("angle", "f4")]
INSPECTION = [("score", "f4"), ("defective", "i4")]
POSE = [("homography", "f8", (3, 3)), CORNERS, ("centre", "f4", 2)]
POSE += [("angle", "f4"), ("scale", "f4"), ("score", "f4"), ("inliers", "i4")]
MEASURES = [
    ("number", "i4"),
    ("touches_edge", "i4"),
    ("low", "i4", 3),
    ("high", "i4", 3),
    ("centre", "f8", 3),
]
MEASURES += [("size", "f8"), ("boundary", "f8"), ("axes", "f8", 3), ("angle", "f8")]
DTYPES = {
    "description": [("kind", "i4"), ("classes", "i4"), ("columns", "i4"), ("threshold", "f4"), ("gap", "f8")],
    "classification": [("label", "i4"), ("probability", "f4"), ("familiarity", "f4"), BOX],
    "sightings": [("found", "i4"), ("confidence", "f4"), BOX],
    "measures": MEASURES,
    **dict.fromkeys(["best", "detections"], DETECTION),
    **dict.fromkeys(["verdict", "inspection"], INSPECTION),
    **dict.fromkeys(["pose", "poses"], POSE),
    **dict.fromkeys(["probabilities", "confidences", "uncertainty", "map", "boxes"], "f4"),
    **dict.fromkeys(["status", "row_labels", "numbers"], "i4"),
    "labels": "u1",
    "values": "i8",
    "means": "f8",
}


@dataclass
class Job:
    model: Path | bytes | None
    """None to track."""
    values: np.ndarray
    """Z×Y×X×C with any strides, which C gets as they are."""
    threads: int = 1
    threshold: float = -1
    box: tuple = (0, 0, 0, 0)
    gap: float = 0
    packed: bool = False
    """Whether to leave the strides to their defaults."""

    def __bytes__(self):
        path = str(self.model).encode() + b"\0" if isinstance(self.model, Path) else b""
        contents = self.model if isinstance(self.model, bytes) else b""
        values = self.values
        reaches = np.int64(values.strides) * (np.int64(values.shape) - 1)
        low = values.ctypes.data + int(reaches.clip(max=0).sum())
        high = values.ctypes.data + int(reaches.clip(min=0).sum()) + values.itemsize
        depth, height, width, channels = values.shape
        layout = [
            TYPES.index(values.dtype.name) + 1,
            width,
            height,
            channels,
            depth,
            values.ctypes.data - low,
        ]
        layout += [0] * 4 if self.packed else values.strides[::-1]
        sizes = len(path), len(contents), high - low
        head = struct.pack("3qi5f10qd", *sizes, self.threads, self.threshold, *self.box, *layout, self.gap)
        return head + path + contents + ctypes.string_at(low, high - low)


def read_answers(data):
    """A dict for each job that was finished."""
    answers, parts, at = [], defaultdict(bytes), 0
    while at + 16 <= len(data):
        letters, size = struct.unpack_from("2q", data, at)
        name, at = data[at + 16 : at + 16 + letters].decode(), at + 16 + letters + size
        parts[name] += data[at - size : at]
        if name == "status":
            answer = {name: np.frombuffer(parts[name], DTYPES[name]) for name in parts.keys() & DTYPES}
            texts = {name: parts[name].decode(errors="replace") for name in ("message", "names")}
            texts["names"] = texts["names"].split("\0")[:-1]
            answers.append(answer | texts | {"status": answer["status"].item()})
            parts.clear()
    return answers
