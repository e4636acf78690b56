"""Checks on the constructors' arguments, each of which names the argument at fault."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from fernery.errors import unknown

Choice = TypeVar("Choice")
Settings = TypeVar("Settings")

LARGEST = 2**30


def whole(name: str, value: Any, least: int, most: int = LARGEST) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or not least <= int(value) <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def number(name: str, value: Any, least: float, most: float) -> float:
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


def count_or_share(name: str, value: Any, least: int, total: float) -> float:
    """A whole number stands for itself, and a float for that share of the total."""
    if isinstance(value, Integral):
        return whole(name, value, least)
    if not isinstance(value, Real) or not 0 < float(value) <= 1:
        raise ValueError(f"{name} must be a whole number, or a share above 0 and at most 1, not {value!r}")
    return float(value) * total


def choice(name: str, value: Any, choices: Mapping[Any, Choice]) -> Choice:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise unknown(name, value, choices)
    return choices[value]


def flag(name: str, value: Any) -> bool:
    return choice(name, value, {False: False, True: True})


def filled(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """One of the core's settings structs with these fields set."""
    for name, value in values.items():
        wanted = "a whole number" if isinstance(getattr(settings, name), int) else "a number"
        try:
            setattr(settings, name, value)
        except TypeError:
            raise ValueError(f"{name} must be {wanted} of a usual size, not {value!r}") from None
    return settings
