"""The checks on the arguments of a recipe for labelling pixels."""

from collections.abc import Mapping
from typing import Any

from fernery._core.segmenter import MAX_STAGES
from fernery.arguments import flag, whole

_LIMITS = {
    "n_trees": (2, 1024),
    "max_depth": (1, 64),
    "n_candidates": (1, 10_000),
    "max_examples": (100, 5_000_000),
    "stages": (1, MAX_STAGES),
    "step": (1, 8),
    "patch_size": (1, 127),
}
_FLAGS = ("prior", "combined_tests")


def checked_step(step: Any) -> int:
    if step not in (1, 2, 4, 8):
        raise ValueError(f"step must be 1, 2, 4 or 8, not {step!r}")
    return int(step)


def checked(settings: Mapping[str, Any], recipe: type[Any], preset: str) -> dict[str, Any]:
    """The settings as arguments of a recipe, which is a dataclass."""
    values = dict(settings)
    for name, value in settings.items():
        if name not in recipe.__dataclass_fields__:
            raise ValueError(f"{name} does not apply to the preset {preset!r}")
        if name in _LIMITS:
            values[name] = whole(name, value, *_LIMITS[name])
        elif name in _FLAGS:
            values[name] = flag(name, value)
    checked_step(values.get("step", 1))
    return values
