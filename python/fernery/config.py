"""TOML configs: the names of an estimator's constructor, and nothing else."""

import os
import re
import tomllib
import types
import typing
from collections.abc import Sequence
from typing import Any, TypeVar

from fernery.errors import naming, unknown
from fernery.estimator import Estimator
from fernery.io.csv_tables import MAX_SETTINGS_BYTES, read_text

E = TypeVar("E", bound=Estimator)

_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "a text in quotes"}


def read_config(path: str | os.PathLike[str], estimator: type[Estimator]) -> dict[str, Any]:
    """A config's settings, checked against the names and types of the estimator's constructor."""
    known, hints = estimator._defaults(), typing.get_type_hints(estimator.__init__)
    settings = {}
    with naming(path):
        text = read_text(path, MAX_SETTINGS_BYTES)
        try:
            table = tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            place = re.search(r"at line (\d+)", str(error))
            line = ": " + repr(text.split("\n")[int(place[1]) - 1][:80]) if place else ""
            raise ValueError(f"it is not valid TOML: {error}{line}") from None
        for name, value in table.items():
            if name not in known and isinstance(value, dict):
                raise ValueError(f"settings go at the top of the file, not under [{name}]")
            if name not in known:
                raise unknown("setting", name, known)
            if not _fits(value, hints.get(name, Any)):
                raise ValueError(f"{name} must be {_in_words(hints[name])}, not {value!r}")
            settings[name] = tuple(value) if isinstance(value, list) else value
    return settings


def configure(estimator: type[E], config: str | os.PathLike[str] | None, **options: Any) -> E:
    """An estimator with a config's settings, overridden by those options that are not None."""
    settings = {} if config is None else read_config(config, estimator)
    return estimator(**settings | {name: value for name, value in options.items() if value is not None})


def _choices(hint: Any) -> tuple[Any, ...]:
    """The plain types that a hint allows, less None, which TOML cannot write."""
    origin = typing.get_origin(hint)
    if origin in (typing.Union, types.UnionType):
        return tuple(choice for part in typing.get_args(hint) for choice in _choices(part))
    if origin is typing.Literal:
        return tuple({type(value): None for value in typing.get_args(hint)})
    return () if hint is type(None) else (list if origin in (tuple, Sequence) else origin or hint,)


def _fits(value: Any, hint: Any) -> bool:
    choices = _choices(hint)
    if any(choice not in (*_WORDS, list) for choice in choices):
        return True  # left for the estimator to check
    return type(value) in choices or (type(value) is int and float in choices)


def _in_words(hint: Any) -> str:
    return " or ".join(_WORDS.get(choice, "a list") for choice in _choices(hint))
