"""Opening a model file of any kind."""

from os import PathLike
from pkgutil import resolve_name
from typing import Any

from fernery._core import ModelError
from fernery.estimator import load_model
from fernery.tasks import ESTIMATORS


def load(path: str | PathLike[str]) -> Any:
    """The fitted estimator that `save` wrote to a file.

    Loading runs no code from the file. One that is damaged or too new raises `ModelError`, which names it.
    """
    return load_model(path, _estimator_for)


def _estimator_for(kind: str) -> Any:
    if kind not in ESTIMATORS:
        raise ModelError(f"this version of fernery knows no model of the kind {kind[:40]!r}")
    return resolve_name(ESTIMATORS[kind])
