"""The commands that start from a model file, and hand over to the module of its task."""

import inspect
import platform
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

import fernery
from fernery import _core
from fernery.commands.files import Inputs, check_output, print_facts
from fernery.commands.options import Jobs, Scheduler
from fernery.io.outputs import refuse_overwriting
from fernery.parallel import on_cluster

_TASKS = {"classifier": "classify", "segmenter": "segment", "detector": "detect", "planar_target": "planar"}

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]


def _task_function(model: Any, name: str) -> Callable[..., Any] | None:
    task = _TASKS.get(model.kind)
    return getattr(import_module(f"fernery.{task}.cli"), name, None) if task else None


def _bind(name: str, path: Path, jobs: int | None, **options: Any) -> Callable[[Any], None]:
    """The task's function of this name, with the model and those options that the user gave."""
    model = fernery.load(path).set_params(n_jobs=jobs)
    function = _task_function(model, name)
    if function is None:
        raise ValueError(f"{path}: `fernery {name}` does not take a {model.kind} model; use it from Python")
    given = {option: value for option, value in options.items() if value is not None and value is not False}
    for option in given.keys() - inspect.signature(function).parameters.keys():
        raise ValueError(f"{path}: --{option} does not apply to a {model.kind} model")
    return partial(function, model, **given)


def predict(
    model: Model,
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Images, folders or videos.")],
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="OUT", help="A file for the table, or a folder for the masks."),
    ] = None,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder for the inputs with the results drawn on them."),
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="SCORE", help="Detectors: the lowest score to keep, from 0 to 1.")
    ] = None,
    format: Annotated[str | None, typer.Option(metavar="NAME", help="Detectors: csv or coco.")] = None,
    probabilities: Annotated[
        bool,
        typer.Option("--probabilities", help="Segmenters: also write each class's probability, as TIFF."),
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Run a model on images, folders or videos.

    Results go to standard output as CSV. A bad file is named, the rest are finished, and the status is 1.
    """
    run = _bind(
        "predict",
        model,
        jobs,
        out=out,
        draw=draw,
        threshold=threshold,
        format=format,
        probabilities=probabilities,
    )
    files = Inputs(inputs)
    if out is not None and not out.is_dir():
        refuse_overwriting(out, [model])
        refuse_overwriting(out, files)
    with on_cluster(scheduler):
        run(files)
    files.finish()


def evaluate(
    model: Model,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Labelled data, laid out as for training.")],
    report: Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a report.")] = None,
    strokes: Annotated[bool, typer.Option("--strokes", help="Segmenters: 0 in a mask is unpainted.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Score a model on labelled data."""
    run = _bind("evaluate", model, jobs, report=report, strokes=strokes)
    check_output(report, [model, data])
    with on_cluster(scheduler):
        run(data)


def info(
    model: Annotated[Path | None, typer.Argument(metavar="[MODEL]", help="A model file.")] = None,
) -> None:
    """Describe a model or, without one, this installation."""
    print_facts(_installation() if model is None else _model_facts(model))


def _installation() -> dict[str, object]:
    return {
        "fernery": fernery.__version__,
        "model format": _core.FORMAT_VERSION,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "threads": _core.available_threads(),
        "simd": f"{_core.simd_level()} (available: {', '.join(_core.simd_levels())})",
    }


def _model_facts(path: Path) -> dict[str, object]:
    model = fernery.load(path)
    facts = {"kind": model.kind, "size": f"{path.stat().st_size:,} bytes", "settings": repr(model)}
    if hasattr(model, "classes_"):
        facts["classes"] = f"{len(model.classes_)} ({', '.join(map(str, model.classes_))})"
    describe = _task_function(model, "describe")
    return facts | (describe(model) if describe else {})
