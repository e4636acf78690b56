"""The windows of a shape's objects: flipped and turned if they may be, and jittered as in a scan."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import MAX_IMAGE_SIDE
from fernery.detect.draft import Draft, Windows
from fernery.detect.examples import Cut, WindowSource
from fernery.detect.refinement import Framings, box_changes
from fernery.detect.shapes import Boxes, Shape
from fernery.detect.views import Poses
from fernery.training.views import VIEWS

_MOST_COPIES = 20  # of a box in one view
_MOST_IN_ALL, _MOST_IF_TURNING = 64, 128  # of a box, over its views
_COPIES_A_TILT, _DEGREES, _STRETCH = 4, 12, 0.08
_MOST_CUT_OFF = 0.5  # of a side
_STEP_SHARE = 0.6  # of the step between a scan's angles, by which a turning window may be off


@dataclass(frozen=True)
class Positives:
    windows: Windows
    rows: NDArray[np.intp]  # each window's box, in the annotations

    @property
    def objects(self) -> int:
        return len(np.unique(self.rows))

    def without(self, left_out: NDArray[np.bool_]) -> "Positives":
        """Those whose boxes are not marked, or all if that leaves none."""
        kept = ~left_out[self.rows]
        return Positives(self.windows[kept], self.rows[kept]) if 0 < kept.sum() < len(kept) else self


def cut_positives(
    data: WindowSource, draft: Draft, shapes: Sequence[Shape], poses: Poses, most: int, seed: int
) -> tuple[list[Positives], list[Framings]]:
    """About `most` windows for each shape, or fewer where it has few boxes; and loose ones to refine."""
    random, owners, places = np.random.default_rng(seed), data.truth.owners(), data.truth.places()
    cuts, origins = [], []
    for s, shape in enumerate(shapes):
        allowed = poses.views[shape.label]
        members, views = np.nonzero(allowed & (np.arange(VIEWS) % 2 == shape.sideways[:, None]))
        chosen = np.sort(random.permutation(len(members))[:most])
        members, views = members[chosen], views[chosen]
        in_all = _MOST_IF_TURNING if shape.turns else _MOST_IN_ALL
        copies = min(most // len(members), _MOST_COPIES, in_all // allowed.sum())
        # Few boxes cannot show how much objects vary, so tilted and stretched copies stand in for the rest.
        tilts = max(1, copies // _COPIES_A_TILT)
        copies, stretch = copies // tilts, _STRETCH if tilts > 1 else 0
        reach = _STEP_SHARE * 90 / draft.angles if shape.turns else _DEGREES
        for row, view in zip(shape.members[members], views.tolist(), strict=True):
            for tilt in range(tilts):
                place, crop = places[row], None
                if shape.overhang is not None and random.random() < poses.cut_off:
                    place, crop = _cut_off(place, random)
                half = (place[2:4] - place[:2])[:: -1 if view % 2 else 1] / 2
                box = np.concatenate([-half, half])[None]
                frame = shape.frame(box)[0]
                close = _jittered(frame, shape, copies, 0.5, 0.04, stretch, random)
                loose = _jittered(frame, shape, (copies + 1) // 2, 1.2, 0.12, stretch, random)
                degrees = random.uniform(-reach, reach) if (tilt and crop is None) or shape.turns else 0
                cuts.append(Cut(owners[row], s, place, np.vstack([close, loose]), view, degrees, crop))
                origins.append((np.full(copies, row), box_changes(loose, box, -degrees)))
    parts: list[list[tuple[NDArray[np.generic], ...]]] = [[] for _ in shapes]
    for cut, windows, (rows, changes) in zip(cuts, data.cut(draft, cuts, seed), origins, strict=True):
        views = np.full(len(changes), cut.view)
        parts[cut.shape].append((windows[: len(rows)], rows, windows[len(rows) :], changes, views))
    tables = [list(map(np.concatenate, zip(*own, strict=True))) for own in parts]
    split = len(fields(Positives))
    return [Positives(*own[:split]) for own in tables], [Framings(*own[split:]) for own in tables]


def _cut_off(place: NDArray[Any], random: np.random.Generator) -> tuple[NDArray[Any], tuple[int, ...] | None]:
    """(what is left of an upright box if the picture ends inside it, that picture's box)."""
    side = random.integers(4)
    edge = round(place[side] + random.uniform(0.1, _MOST_CUT_OFF) * (place[(side + 2) % 4] - place[side]))
    left, crop = place.copy(), [0, 0, MAX_IMAGE_SIDE, MAX_IMAGE_SIDE]
    left[side] = crop[side] = edge
    return (left, tuple(crop)) if (left[2:4] - left[:2]).min() >= 2 else (place, None)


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
