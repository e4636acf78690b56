"""From a planar target's arguments to the core's settings."""

from typing import Any

from fernery._core import planar as native
from fernery.arguments import choice, filled, flag

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"keypoints": 400, "ferns": 30, "bits": 12},
    "best": {"keypoints": 4096, "ferns": 48, "bits": 15, "views": 3000},
}


def native_settings(values: dict[str, Any], seed: int) -> native.Settings:
    """Checked settings. What `values` leaves out has the core's default."""
    checked: dict[str, Any] = {"seed": seed}
    if "motion" in values:
        checked["motion"] = choice("motion", values["motion"], native.Motion.__members__)
    if "strict" in values:
        checked["strict"] = flag("strict", values["strict"])
    settings = filled(native.Settings(), values | checked)
    settings.check()
    return settings
