"""A box of a picture or a volume, with enough of its surroundings to be labelled as in the whole."""

from dataclasses import dataclass
from typing import Any

from fernery.arguments import whole
from fernery.io.images import Pixels
from fernery.io.volumes import Volume

Box = tuple[int, int, int, int]

_MARGIN = 256  # all that a stage learned from strokes sees, with its smoothing and its specks
_ALIGNMENT = 32  # the core's largest cell


def checked_box(box: Any, height: int, width: int) -> Box:
    if box is None:
        return 0, 0, width, height
    if not hasattr(box, "__len__") or len(box) != 4:
        raise ValueError(f"box must be (x0, y0, x1, y1), not {box!r}")
    x0, y0 = whole("the box's x0", box[0], 0, width - 1), whole("the box's y0", box[1], 0, height - 1)
    return x0, y0, whole("the box's x1", box[2], x0 + 1, width), whole("the box's y1", box[3], y0 + 1, height)


def checked_slices(slices: Any, depth: int) -> range:
    chosen = range(depth) if slices is None else slices
    if not isinstance(chosen, range) or chosen.step != 1 or not 0 <= chosen.start <= chosen.stop <= depth:
        raise ValueError(f"slices must be a range within {range(depth)}, not {slices!r}")
    return chosen


@dataclass(frozen=True)
class Surroundings:
    """The slices of a volume, cut down to a box and a margin."""

    volume: Volume
    box: Box

    @property
    def corner(self) -> tuple[int, ...]:
        return tuple(max(0, start - _MARGIN) // _ALIGNMENT * _ALIGNMENT for start in self.box[:2])

    def __len__(self) -> int:
        return len(self.volume)

    def __getitem__(self, z: int) -> Pixels:
        left, top = self.corner
        return self.volume.read(z)[top : self.box[3] + _MARGIN, left : self.box[2] + _MARGIN]
