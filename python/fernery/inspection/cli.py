"""The inspector's commands."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

from fernery.commands.batch import Batch
from fernery.commands.jobs import Evaluation, Training
from fernery.commands.products import Maps
from fernery.commands.terminal import complain
from fernery.inspection import Inspection, Inspector
from fernery.inspection.settings import LEAST_IMAGES, check_rate
from fernery.io.images import Pixels

_Rate = Annotated[
    float | None,
    typer.Option(metavar="SHARE", help="The share of good parts that may be rejected, such as 0.02."),
]


def train(
    job: Training,
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A folder of good pictures, or MVTec's layout.")
    ],
    *,
    false_reject_rate: _Rate = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="N", help="Inspect at the area of N x N pixels, or give full. [default: 256]"),
    ] = None,
    align: Annotated[str | None, typer.Option(metavar="NAME", help="auto, none, shift or turn.")] = None,
    screen: Annotated[
        bool | None, typer.Option(help="Leave out good pictures that look defective. [default: yes]")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a report of the training.")
    ] = None,
) -> None:
    """Learn to find defects, from good parts."""
    from fernery.datasets.inspection import read_inspection_folder
    from fernery.inspection.report import training_figures, training_sections

    side = int(size) if size and size.isdecimal() else size
    model = job.configure(
        Inspector, false_reject_rate=false_reject_rate, size=side, align=align, screen=screen
    )
    parts = job.read(read_inspection_folder, data, report)
    if (count := (~parts.defective).sum()) < LEAST_IMAGES:
        raise ValueError(f"{data}: at least {LEAST_IMAGES} good images are needed, and it has {count}")
    model.fit(*parts)
    for at in model.suspects_:
        complain(
            f"{parts.images[at]}: it looks defective, with a score of {model.training_scores_[at]:.2f}",
            "warning",
        )
    job.finish(model, training_figures(model) | describe(model), partial(training_sections, model, parts))


def describe(model: Inspector) -> dict[str, object]:
    return {
        "threshold": f"{model.threshold_:.2f}",
        "inspected at": "{} x {}".format(*model.size_),
        "alignment": model.align_,
    }


def predict(
    model: Inspector,
    batch: Batch,
    *,
    false_reject_rate: _Rate = None,
    maps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for each input's map, as a TIFF of floats.")
    ] = None,
) -> None:
    _set_rate(model, false_reject_rate)
    batch.draw(_draw)
    if maps is not None:
        batch.add(Maps(maps, _map_of, "defect map"))
    with batch.table(["score", "defective", "boxes"]) as write:
        for picture, found in batch.map(model.inspect, _without_map):
            boxes = "|".join(" ".join(map(str, box)) for box in found.boxes.astype(int).tolist())
            write(picture, [f"{found.score:.4f}", int(found.defective), boxes])


def evaluate(model: Inspector, job: Evaluation, *, false_reject_rate: _Rate = None) -> None:
    from fernery.datasets.inspection import read_inspection_folder
    from fernery.inspection.report import Findings, inspection_sections

    _set_rate(model, false_reject_rate)
    findings = Findings.of(model, job.read(read_inspection_folder))
    job.finish(findings.figures(), "Inspection report", partial(inspection_sections, findings))


def _set_rate(model: Inspector, rate: float | None) -> None:
    if rate is not None:
        model.set_params(false_reject_rate=check_rate("--false-reject-rate", rate))


def _draw(pixels: Pixels, found: Inspection) -> NDArray[np.uint8]:
    return found.draw(pixels)


def _map_of(pixels: Pixels, found: Inspection) -> NDArray[np.float32]:
    return found.map


def _without_map(found: Inspection) -> Inspection:
    return replace(found, map=np.empty((0, 0), np.float32))
