"""From the boxes to the windows that will be scanned: one for each class and group of aspect ratios."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fernery import _core
from fernery.datasets.annotations import Annotations
from fernery.detect.settings import Settings
from fernery.detect.views import Poses

Boxes = NDArray[np.float64]

REACH = 2  # HOG cells that a part may move; at sigma = 1 the position kernel is 0.14 there
LEAST_SIZE = 7  # pixels, as the root of a box's area
_LEAST_CELLS = 5  # the same in cells; smaller objects would need the images enlarged
_LONGEST_SIDE = 64  # cells
_MOST_STRETCH = 1.5  # by which a box may be enlarged to fill its window
_ASPECT_TOLERANCE = 0.45  # in log(width / height); box refinement makes up this much
_FAR_ASPECT, _UNFIT_ASPECT = 0.8, 1.1
_OVERHANG = 0.25
_LEAST_GROUP, _MOST_GROUPS = 5, 4


@dataclass(frozen=True)
class Shape:
    """A window, and the boxes that it learns from."""

    label: int
    members: NDArray[np.intp]  # rows of the annotations
    sideways: NDArray[np.bool_]  # for each, whether it fits after a quarter turn; a row may be there twice
    turns: bool  # whether the window is scanned at other angles too
    object_size: tuple[float, float]  # width and height, in cells
    rim: float  # cells of context on each side
    first_level: int
    usual_level: int  # the first for objects as large as those in training
    overhang: float | None = None  # of an object past the image's edge, if it is learned cut off

    @property
    def cells(self) -> tuple[int, int]:
        """The window's columns and rows."""
        width, height = self.object_size
        return round(width + 2 * self.rim), round(height + 2 * self.rim)

    def frame(self, boxes: Boxes) -> Boxes:
        """Boxes of this shape's aspect ratio on the same centres."""
        size = np.array(self.object_size)
        half = np.outer(_scales(boxes, size), size) / 2
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        return np.hstack([centres - half, centres + half])

    def for_hog(self, factor: int) -> "Shape":
        """The same window in cells so many times as large, with room for parts to move."""
        width, height = self.object_size
        return replace(
            self, object_size=(width / factor, height / factor), rim=max(1.5, self.rim / factor) + REACH
        )

    def archive(self) -> _core.Archive:
        archive = _core.Archive()
        archive["label"], archive["first_level"] = np.int32(self.label), np.int32(self.first_level)
        archive["columns"], archive["rows"] = map(np.int32, self.cells)
        archive["object_width"], archive["object_height"] = map(np.float32, self.object_size)
        if self.overhang is not None:
            archive["overhang"] = np.float32(self.overhang)
        if self.turns:
            archive["turns"] = np.int32(1)
        archive["gain"], archive["offset"] = np.float32(1), np.float32(0)
        return archive


def _scales(boxes: Boxes, size: NDArray[np.float64]) -> NDArray[np.float64]:
    """By how much a rectangle must grow to match each box. The longer side is steadier, so it leads."""
    ratios = (boxes[:, 2:] - boxes[:, :2]) / size
    return np.asarray(np.exp(np.log(ratios) @ (size**2 / (size**2).sum())))


def plan_shapes(
    truth: Annotations, settings: Settings, poses: Poses | None = None
) -> tuple[int, list[Shape]]:
    """(the cell size in pixels, the shapes). A box that is in no shape is too small or too odd in shape."""
    sides = truth.boxes[:, 2:] - truth.boxes[:, :2]
    least = LEAST_SIZE if settings.min_size is None else min(LEAST_SIZE, settings.min_size / _MOST_STRETCH)
    usable = ~truth.ignored & (sides.min(axis=1) >= 1) & (sides.prod(axis=1) >= least**2)
    groups = []
    for label in np.unique(truth.labels[usable]):
        rows = np.flatnonzero(usable & (truth.labels == label))
        sideways = np.zeros(len(rows), bool)
        if poses is not None and poses.views[label, 1::2].any():
            rows, sideways = np.tile(rows, 2), np.concatenate([sideways, ~sideways])
        boxes = np.where(sideways[:, None], truth.boxes[rows][:, [1, 0, 3, 2]], truth.boxes[rows])
        aspects = np.log(sides[rows, 0] / sides[rows, 1]) * np.where(sideways, -1, 1)
        for group in group_aspects(aspects):
            unit = np.exp(np.clip(np.median(aspects[group]), -4, 4) * np.array([0.5, -0.5]))
            groups.append((int(label), rows[group], sideways[group], unit, _scales(boxes[group], unit)))

    # A few tiny boxes must not make the window coarse for all the others.
    smallest = [settings.min_size or max(0.9 * np.quantile(s, 0.05), 0.3 * np.median(s)) for *_, s in groups]
    cell = int(np.clip(min(smallest, default=0) // 9, 2, settings.cell))
    shapes = []
    for (label, rows, sideways, unit, sizes), small in zip(groups, smallest, strict=True):
        cells = min(np.clip(small / cell, _LEAST_CELLS, settings.object_cells), _LONGEST_SIDE / unit.max())
        # Where that costs no enlarging, the scan also looks for objects smaller than any that it has seen.
        reach = small if settings.min_size else max(0.6 * small, cells * cell)
        octaves = np.log2(np.array([reach, max(reach, 0.85 * small)]) / (cells * cell))
        first, usual = np.floor(settings.levels_per_octave * octaves + 1e-6).astype(int).tolist()
        fit = sizes * _MOST_STRETCH >= min(reach, cells * cell)
        size = np.maximum(cells * unit, 1)
        turns, rim = poses is not None and bool(poses.turns[label]), max(2, settings.context * cells)
        is_cut = poses is not None and poses.cut_off > 0 and poses.views[label, 2] and not turns
        overhang = _OVERHANG if is_cut else None
        if fit.any():
            shapes.append(
                Shape(label, rows[fit], sideways[fit], turns, (size[0], size[1]), rim, first, usual, overhang)
            )
    return cell, shapes


def plan_angles(shapes: Sequence[Shape]) -> int:
    """How many a scan takes in a quarter turn. A long object's ends leave its window sooner."""
    lengths = [max(shape.object_size) / min(shape.object_size) for shape in shapes if shape.turns]
    return int(np.clip(np.ceil(3 * np.sqrt(max(lengths))), 4, 8)) if lengths else 1


def group_aspects(aspects: NDArray[np.float64]) -> list[NDArray[np.intp]]:
    """The fewest groups, by k-medians, that leave nine in ten log aspect ratios near their group's median."""
    best = np.zeros(len(aspects), np.intp)
    for count in range(1, _MOST_GROUPS + 1):
        centres = np.linspace(np.quantile(aspects, 0.05), np.quantile(aspects, 0.95), count)
        for _ in range(10):
            nearest = np.abs(aspects[:, None] - centres).argmin(axis=1)
            kept = [k for k in np.unique(nearest) if (nearest == k).sum() >= _LEAST_GROUP]
            centres = np.array([np.median(aspects[nearest == k]) for k in kept] or [np.median(aspects)])
        distances = np.abs(aspects[:, None] - centres)
        best = distances.argmin(axis=1)
        if np.mean(distances.min(axis=1) <= _ASPECT_TOLERANCE) >= 0.9:
            break
    # Boxes far from every group get a window of their own if they are enough, and none if it cannot fit them.
    offsets = aspects - centres[best]
    best[np.abs(offsets) > _UNFIT_ASPECT] = -1
    for k, far in enumerate((offsets < -_FAR_ASPECT, offsets > _FAR_ASPECT)):
        if far.sum() >= _LEAST_GROUP:
            best[far] = _MOST_GROUPS + k
    groups = [np.flatnonzero(best == k) for k in np.unique(best[best >= 0])]
    return groups or [np.arange(len(aspects))]
