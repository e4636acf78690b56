"""Joining the options that a task declares to those of a command that all tasks share."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from inspect import Parameter
from typing import Annotated, Any, get_args


def joined(
    command: Callable[..., None], more: Iterable[Parameter], summary: str | None = None
) -> Callable[..., None]:
    """The command with more parameters in place of its `**own`."""

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        command(**arguments)

    shared = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
    parameters = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in (*shared, *more)]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    wrapper.__doc__ = summary or command.__doc__
    return wrapper


def own_options(function: Callable[..., Any]) -> dict[str, Parameter]:
    """A task's options are its keyword-only parameters."""
    return {name: p for name, p in inspect.signature(function).parameters.items() if p.kind is p.KEYWORD_ONLY}


def merged_options(functions: Mapping[str, Callable[..., Any]]) -> list[Parameter]:
    """The options of the functions for several kinds of model. One that they share has the help of each.

    All default to None, so that a task gets only those that the user gave.
    """
    merged: dict[str, Parameter] = {}
    helps: dict[str, dict[str, list[str]]] = {}  # for each option, the kinds that have each text
    for kind, function in functions.items():
        for name, parameter in own_options(function).items():
            hint, option = get_args(parameter.annotation)
            default = f" [default: {parameter.default}]" if parameter.default else ""
            helps.setdefault(name, {}).setdefault(f"{option.help}{default}", []).append(kind)
            option = copy.copy(option)
            option.help = " ".join(f"[{', '.join(kinds)}] {text}" for text, kinds in helps[name].items())
            merged[name] = parameter.replace(annotation=Annotated[hint, option], default=None)
    return list(merged.values())
