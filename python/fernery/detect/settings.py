"""A detector's settings, with their presets and limits."""

from dataclasses import dataclass
from typing import Any

from fernery.arguments import choice, flag, number, whole
from fernery.kernels.structure import BASE_KERNELS

METHODS = ("boosted", "bayes", "structure")

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"method": "bayes", "C": 0.1},
    "best": {
        "rescore": True,
        "C": 0.1,
        "depth": 3,
        "shrinkage": 0.2,
        "most_trees": 4096,
        "rounds": 5,
        "cell": 3,
        "object_cells": 18,
        "levels_per_base": 2,
    },
}


@dataclass(frozen=True)
class Settings:
    """`Detector` documents the first group. The presets alone set the rest."""

    method: str = "boosted"
    min_size: float | None = None
    mirror: bool | None = None
    turn: bool | None = None
    any_angle: bool = False
    overlap: float = 0.65
    refine: bool = True
    verify: bool | None = None
    rescore: bool = False
    complete: bool | None = None
    n_estimators: int | None = None
    depth: int | None = None
    bits: int = 8
    parts: int = 4
    kernel: str = "linear"
    C: float = 0.02  # the published 0.1 fits a few thousand windows too closely

    cell: int = 4  # pixels a side of a channel cell, where the objects are large enough
    object_cells: float = 14  # the root of an object's area in the window
    context: float = 0.25  # the window's rim on each side, as a share of that
    levels_per_octave: int = 8
    levels_per_base: int = 4  # levels that are pooled from one computation of the channels
    means: int = 2  # box means over 2×2 and 4×4 cells
    positives: int = 10_000  # windows that jitter makes of a shape's boxes, at most
    negatives: int = 5000  # windows that a round of mining adds, at most
    most_trees: int = 2048  # for a shape with many boxes
    rounds: int = 4  # of mining and learning
    pool: int = 16_384  # random tests among which a round of boosting chooses
    background_overlap: float = 0.3  # the IoU with an object below which a window is background
    shrinkage: float | None = None

    def __post_init__(self) -> None:
        choice("method", self.method, dict.fromkeys(METHODS))
        choice("kernel", self.kernel, dict.fromkeys(BASE_KERNELS))
        for check, name, least, most in (
            (whole, "depth", 1, 4),
            (whole, "bits", 1, 8),
            (whole, "parts", 0, 8),
            (whole, "n_estimators", 4, 16_384),
            (number, "overlap", 0, 1),
            (number, "min_size", 4, 100_000),
            (number, "C", 1e-6, 1000),
        ):
            if (value := getattr(self, name)) is not None:
                check(name, value, least, most)  # type: ignore[arg-type]
        for name in ("mirror", "turn", "any_angle", "refine", "verify", "rescore", "complete"):
            if (value := getattr(self, name)) is not None:
                flag(name, value)


def shared_out(windows: int, shapes: int) -> int:
    """A shape's allowance of windows. Past eight shapes they share, so that many classes fit in memory."""
    return int(windows * min(1, max(0.1, 8 / shapes)))
