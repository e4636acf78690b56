"""The classifier's commands."""

import warnings
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from fernery.classify import Classifier
from fernery.commands.batch import Batch
from fernery.commands.jobs import Evaluation, Training
from fernery.commands.options import Config, Jobs, Preset, Scheduler
from fernery.commands.results import print_facts
from fernery.config import configure
from fernery.datasets.labelled import LabelledImages, read_labelled
from fernery.io.images import Pixels
from fernery.parallel import on_cluster

Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A folder with a folder for each class, or a CSV of image,label."),
]
Learner = Annotated[str | None, typer.Option(metavar="NAME", help="ferns, forest or svm.")]
Roi = Annotated[bool | None, typer.Option("--roi/--no-roi", help="Also learn where the object is.")]


def _with_classes(examples: LabelledImages, data: Path) -> LabelledImages:
    if len(np.unique(examples.labels)) < 2:
        raise ValueError(
            f"{data}: it has only the class {str(examples.labels[0])!r}; at least two are needed"
        )
    return examples


def train(
    job: Training,
    data: Data,
    *,
    learner: Learner = None,
    roi: Roi = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report, with any learned regions.")
    ] = None,
) -> None:
    """Learn to name images, and print a cross-validated estimate of the accuracy."""
    from fernery.classify.report import training_sections

    model = job.configure(Classifier, learner=learner, roi=roi)
    examples = _with_classes(job.read(read_labelled, data, report), data)
    model.fit(*examples)
    facts = {"images": len(examples.images), "classes": len(model.classes_), **_estimate(model)}
    job.finish(model, facts, partial(training_sections, model, examples, facts))


def _estimate(model: Classifier) -> dict[str, object]:
    known = np.isfinite(model.cv_score_)
    return {"cross-validated accuracy (mean per class)": f"{model.cv_score_:.1%}"} if known else {}


def describe(model: Classifier) -> dict[str, object]:
    return {"searches windows": "yes" if model.searches_windows_ else "no", **_estimate(model)}


def predict(model: Classifier, batch: Batch) -> None:
    batch.draw(_draw)
    corners = ["x0", "y0", "x1", "y1"] if model.searches_windows_ else []
    with batch.table(["label", "probability", *corners]) as write:
        for picture, (label, probability, box) in batch.map(partial(_classify, model)):
            where = [f"{corner:.1f}" for corner in box] if corners else []
            write(picture, [label, f"{probability:.4f}", *where])


def _classify(model: Classifier, pixels: Pixels) -> tuple[str, float, NDArray[Any]]:
    (probabilities,), (box,) = model.classify([pixels])
    return model.classes_.astype(str)[probabilities.argmax()], probabilities.max(), box


def _draw(pixels: Pixels, answer: tuple[str, float, NDArray[Any]]) -> NDArray[np.uint8]:
    from fernery.io.drawing import draw_boxes

    label, probability, box = answer
    return draw_boxes(pixels, box, [f"{label} {probability:.0%}"])


def evaluate(model: Classifier, job: Evaluation) -> None:
    from fernery.classify.report import Answers, classification_sections

    (images, labels, _), data = job.read(read_labelled), job.data
    strangers = np.setdiff1d(labels, model.classes_.astype(str))
    if len(strangers) == len(np.unique(labels)):
        raise ValueError(f"{data}: the model knows none of its classes, such as {str(strangers[0])!r}")
    if len(strangers):
        warnings.warn(
            f"{data}: the model cannot be right on classes it never saw: {', '.join(strangers)}", stacklevel=1
        )
    answers = Answers.of(model, images, labels)
    job.finish(answers.figures(), "Classification report", partial(classification_sections, answers))


def splits(
    data: Data,
    per_class: Annotated[int, typer.Option(metavar="N", min=1, help="Training images of each class.")] = 30,
    repeats: Annotated[int, typer.Option(metavar="N", min=1, help="How many splits.")] = 10,
    first: Annotated[int, typer.Option(metavar="SEED", min=0, help="The seed of the first split.")] = 0,
    max_test: Annotated[int, typer.Option(metavar="N", min=1, help="Most test images of a class.")] = 50,
    preset: Preset = None,
    config: Config = None,
    learner: Learner = None,
    roi: Roi = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Train and test a classifier on repeated random splits, and print its mean per-class rates."""
    from fernery.evaluation.splits import repeated_splits

    model = configure(Classifier, config, preset=preset, learner=learner, roi=roi, n_jobs=jobs)
    examples, seeds = _with_classes(read_labelled(data), data), range(first, first + repeats)
    with on_cluster(scheduler):
        scores = repeated_splits(model, *examples, per_class=per_class, splits=seeds, max_test=max_test)
    rates = {f"split {seed}": f"{rate:.1%}" for seed, rate in zip(seeds, scores.rates, strict=True)}
    print_facts({**rates, "mean per-class rate": scores})
