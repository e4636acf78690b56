"""An object segmenter's presets, and the checks on its arguments."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from fernery.arguments import flag, whole
from fernery.training.pixels.limits import checked
from fernery.training.pixels.recipe import Recipe

# These are fields of the pixel stages' Recipe. The networks matter more than the trees, and cost less to run.
MAP_PRESETS: dict[str, dict[str, Any]] = {
    "default": {"n_trees": 6, "most_stages": 1, "units": 48, "epochs": 12},
    "best": {
        "n_trees": 24,
        "most_stages": 2,
        "units": 96,
        "epochs": 12,
        "max_examples": 300_000,
        "effort": 2,
    },
}
# The objects are then only guessed, and their user is waiting.
STROKE_PRESETS = MAP_PRESETS | {"default": MAP_PRESETS["default"] | {"max_examples": 40_000}}


class Settings(NamedTuple):
    pixels: Recipe
    normalise: bool | None
    min_size: int | None

    @classmethod
    def checked(cls, given: Mapping[str, Any], preset: str) -> "Settings":
        rest = dict(given)
        normalise = flag("normalise", rest.pop("normalise")) if "normalise" in rest else None
        min_size = whole("min_size", rest.pop("min_size"), 1) if "min_size" in rest else None
        return cls(Recipe(prior=False, **checked(rest, Recipe, preset)), normalise, min_size)
