"""An inspector's maps, in the core's order: what each judges, what learns it, and how much it counts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from fernery._core import Archive
from fernery.inspection.measures import Groups, Part, nearest_examples, tile_gaussians, usual_ranges
from fernery.inspection.stored_blocks import nearest_blocks


@dataclass(frozen=True)
class MapPlan:
    part: int
    """Of a description."""
    learner: Callable[[Part, Groups], Iterator[Archive]]
    blur: float = 0
    """In its own cells."""
    weight: float = 1


def plan_maps(levels: int) -> list[MapPlan]:
    return [
        *(MapPlan(level, tile_gaussians, 0.7 if level else 1.5) for level in range(levels - 1)),
        MapPlan(levels - 1, nearest_examples, weight=0.7),
        MapPlan(levels, usual_ranges),
        MapPlan(levels + 1, usual_ranges),
        MapPlan(levels + 2, partial(usual_ranges, slack=0), 1, weight=0.75),
        MapPlan(0, nearest_blocks, 1.5),
    ]
