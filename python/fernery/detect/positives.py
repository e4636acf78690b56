"""The windows of a shape's objects: mirrored, and jittered as a scan will meet them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from fernery.detect.draft import Draft, Windows
from fernery.detect.examples import Cut, WindowSource
from fernery.detect.shapes import Boxes, Shape

_MOST_COPIES, _COPIES_A_VIEW = 20, 4
_DEGREES, _STRETCH = 12, 0.08


@dataclass(frozen=True)
class Positives:
    windows: Windows
    rows: NDArray[np.intp]  # each window's box, in the annotations
    loose: Windows  # framed less well, for box refinement
    changes: NDArray[np.float64]  # from each loose window's frame to its true box

    @property
    def objects(self) -> int:
        return len(np.unique(self.rows))


def cut_positives(
    data: WindowSource,
    draft: Draft,
    shapes: Sequence[Shape],
    mirrored: NDArray[np.bool_],
    most: int,
    seed: int,
) -> list[Positives]:
    """About `most` windows for each shape, or fewer where it has few boxes. `mirrored` is for each class."""
    random, owners = np.random.default_rng(seed), data.truth.owners()
    cuts, origins = [], []
    for s, shape in enumerate(shapes):
        sides = (False, True) if mirrored[shape.label] else (False,)
        members = np.sort(random.permutation(shape.members)[:most])
        copies = int(np.clip(most // (len(sides) * len(members)), 1, _MOST_COPIES))
        # Few boxes cannot show how much objects vary, so turned and stretched copies stand in for the rest.
        views = max(1, copies // _COPIES_A_VIEW)
        copies, stretch = copies // views, _STRETCH if views > 1 else 0
        frames = shape.frame(data.truth.boxes[members])
        for (row, frame), side, view in product(zip(members, frames, strict=True), sides, range(views)):
            close = _jittered(frame, shape, copies, 0.5, 0.04, stretch, random)
            loose = _jittered(frame, shape, (copies + 1) // 2, 1.2, 0.12, stretch, random)
            degrees = random.uniform(-_DEGREES, _DEGREES) if view else 0
            cuts.append(Cut(owners[row], s, np.vstack([close, loose]), side, degrees))
            changes = _box_changes(loose, data.truth.boxes[[row]]) * (-1 if side else 1, 1, 1, 1)
            origins.append((np.full(copies, row), changes))
    parts: list[list[tuple[NDArray[np.generic], ...]]] = [[] for _ in shapes]
    for cut, windows, (rows, changes) in zip(cuts, data.cut(draft, cuts, seed), origins, strict=True):
        parts[cut.shape].append((windows[: len(rows)], rows, windows[len(rows) :], changes))
    return [Positives(*map(np.concatenate, zip(*own, strict=True))) for own in parts]


def _box_changes(frames: Boxes, boxes: Boxes) -> NDArray[np.float64]:
    """From each frame to its box: the centre's shift in frame sizes, and the log of each side's growth."""
    sides = frames[:, 2:] - frames[:, :2]
    shifts = (boxes[:, :2] + boxes[:, 2:] - frames[:, :2] - frames[:, 2:]) / 2
    return np.hstack([shifts / sides, np.log((boxes[:, 2:] - boxes[:, :2]) / sides)])


def _jittered(
    frame: Boxes,
    shape: Shape,
    count: int,
    cells: float,
    growth: float,
    stretch: float,
    random: np.random.Generator,
) -> Boxes:
    """Copies of a frame, moved by up to so many cells and grown and stretched by up to those shares."""
    sides = frame[2:] - frame[:2]
    centres = frame[:2] + sides / 2 + random.uniform(-cells, cells, (count, 2)) * sides / shape.object_size
    halves = (
        sides
        / 2
        * np.exp(random.uniform(-growth, growth, (count, 1)) + random.uniform(-stretch, stretch, (count, 2)))
    )
    return np.hstack([centres - halves, centres + halves])
