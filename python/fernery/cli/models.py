"""The commands that start from a model file, and hand over to the module of its task."""

import inspect
import platform
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from fernery import __version__, _core
from fernery.cli.signatures import joined, merged_options, own_options
from fernery.commands.batch import Batch
from fernery.commands.jobs import Evaluation
from fernery.commands.options import Draw, Inputs, Jobs, Overwrite, Scheduler, VideoFormat
from fernery.commands.results import print_facts
from fernery.loading import load
from fernery.parallel import on_cluster
from fernery.tasks import TASKS

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]

_TASKS = {task.kind: task for task in TASKS if task.kind}
_SHORT_OPTIONS = ("-o", "-j")


def _task_function(kind: str, name: str) -> Callable[..., Any] | None:
    return getattr(_TASKS[kind].module("cli"), name, None) if kind in _TASKS else None


def with_task_options(command: Callable[..., None], arguments: Sequence[str]) -> Callable[..., None]:
    """`predict` or `evaluate` with every task's options, unless the line has none: each task is an import."""
    shared = {*_SHORT_OPTIONS, *map(_spelt, inspect.signature(command).parameters)}
    if all(argument.partition("=")[0] in shared for argument in arguments if argument.startswith("-")):
        return joined(command, [])
    functions = {kind: _task_function(kind, command.__name__) for kind in _TASKS}
    return joined(command, merged_options({kind: own for kind, own in functions.items() if own}))


def _spelt(option: str) -> str:
    return "--" + option.replace("_", "-")


def _bind(name: str, model: Any, path: Path, options: Mapping[str, Any]) -> Callable[[Any], None]:
    """The task's function of this name, with the model and those options that the user gave."""
    function = _task_function(model.kind, name)
    if function is None:
        raise ValueError(f"{path}: `fernery {name}` does not take {model.kind} models; use it from Python")
    given = {option: value for option, value in options.items() if value is not None}
    for option in given.keys() - own_options(function).keys():
        raise ValueError(f"{path}: {_spelt(option)} does not apply to {model.kind} models")
    return partial(function, model, **given)


def predict(
    model: Model,
    inputs: Inputs,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="OUT", help="A file for the table, or a folder for the masks."),
    ] = None,
    draw: Draw = None,
    video_format: VideoFormat = "mp4",
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    **own: Any,
) -> None:
    """Run a model on images, folders or videos.

    Results go to standard output as CSV. A bad file is named, the rest are finished, and the status is 1.
    """
    loaded = load(model).set_params(n_jobs=jobs)
    run = _bind("predict", loaded, model, own)
    batch = Batch(
        inputs,
        loaded.kind,
        kept=[model],
        out=out,
        draw=draw,
        video_format=video_format,
        overwrite=overwrite,
        n_jobs=jobs,
        slices=getattr(loaded, "n_channels_", None) == 1,
    )
    with on_cluster(scheduler), batch:
        run(batch)


def evaluate(
    model: Model,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled data, laid out as for training.")],
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="train, val or test. [default: val, or else test]")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a report.")] = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    **own: Any,
) -> None:
    """Score a model on labelled data."""
    loaded = load(model).set_params(n_jobs=jobs)
    run = _bind("evaluate", loaded, model, own)
    with on_cluster(scheduler):
        run(
            Evaluation(
                model=loaded, model_file=model, data=data, split=split, report=report, overwrite=overwrite
            )
        )


def info(
    model: Annotated[Path | None, typer.Argument(metavar="[MODEL]", help="A model file.")] = None,
) -> None:
    """Describe a model or, without one, this installation."""
    print_facts(_installation() if model is None else _model_facts(model))


def _installation() -> dict[str, object]:
    return {
        "fernery": __version__,
        "model format": _core.FORMAT_VERSION,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "threads": _core.available_threads(),
        "simd": f"{_core.simd_level()} (available: {', '.join(_core.simd_levels())})",
    }


def _model_facts(path: Path) -> dict[str, object]:
    model = load(path)
    facts = {"kind": model.kind, "size": f"{path.stat().st_size:,} bytes", "settings": repr(model)}
    if hasattr(model, "classes_"):
        facts["classes"] = f"{len(model.classes_)} ({', '.join(map(str, model.classes_))})"
    describe = _task_function(model.kind, "describe")
    return facts | (describe(model) if describe else {})
