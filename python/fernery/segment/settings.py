"""A segmenter's presets, and the checks on its arguments."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core.segmenter import MAX_CLASS_WEIGHT
from fernery.arguments import number, whole
from fernery.datasets.mask_classes import MaskClasses
from fernery.datasets.masks import pack
from fernery.errors import unknown

# What a preset leaves out has the default of its recipe.
MASK_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "best": {"n_trees": 72, "n_candidates": 30, "max_examples": 300_000, "most_stages": 3, "effort": 2},
    "paper": {"normalise": False},
}
# In volumes the networks do more than the trees, and cost less to run.
VOLUME_PRESETS = MASK_PRESETS | {
    "default": {"n_trees": 6, "units": 24, "epochs": 10},
    "best": MASK_PRESETS["best"] | {"n_trees": 24, "units": 48, "epochs": 12},
}
# Strokes show too little for context or many trees to repay their time, and their user is waiting.
STROKE_PRESETS = MASK_PRESETS | {
    "default": {"n_trees": 12, "most_stages": 1},
    "best": MASK_PRESETS["best"] | {"most_stages": 2},
}


def class_factors(class_weight: Any, classes: MaskClasses, names: Mapping[int, str]) -> NDArray[np.float32]:
    """A factor for each class. A key is a class's value or colour, that as text, or its name."""
    keys = classes.keys.tolist()
    factors = np.ones(len(keys), np.float32)
    if class_weight is None:
        return factors
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None or a dict from classes to factors, not {class_weight!r}")
    places = {name: keys.index(key) for key, name in names.items()}
    places |= {classes.name(key): place for place, key in enumerate(keys)}
    for key, factor in class_weight.items():
        if (text := _as_text(key, classes)) not in places:
            raise unknown("class in class_weight", text, places)
        factors[places[text]] = number(f"class_weight[{key!r}]", factor, 0, MAX_CLASS_WEIGHT)
    if not factors.any():
        raise ValueError("class_weight must leave some class a factor above 0")
    return factors


def _as_text(key: Any, classes: MaskClasses) -> str:
    if isinstance(key, tuple) and len(key) == 3 and classes.form == "colours":
        key = int(
            pack(np.array([whole("a colour in class_weight", value, 0, 255) for value in key], np.uint8))
        )
    is_whole = isinstance(key, Integral | np.bool_) or (isinstance(key, float | np.floating) and key % 1 == 0)
    return classes.name(int(key)) if is_whole else str(key)
