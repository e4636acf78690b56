"""The classifier's commands."""

import warnings
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from fernery.classify import Classifier
from fernery.commands.files import Inputs, check_output, print_facts, result_table
from fernery.commands.options import Config, Jobs, ModelOut, Preset, Scheduler, Seed
from fernery.config import configure
from fernery.datasets.labelled import LabelledImages, read_labelled
from fernery.io.images import Page, Pixels, image_name, write_image
from fernery.io.outputs import OutputFolder
from fernery.parallel import on_cluster

Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A folder with a folder for each class, or a CSV of image,label."),
]
Learner = Annotated[str | None, typer.Option(metavar="NAME", help="ferns, forest or svm.")]
Roi = Annotated[bool | None, typer.Option("--roi/--no-roi", help="Also learn where the object is.")]


def _training_set(data: Path) -> LabelledImages:
    examples = read_labelled(data)
    if len(np.unique(examples.labels)) < 2:
        raise ValueError(
            f"{data}: it has only the class {str(examples.labels[0])!r}; at least two are needed"
        )
    return examples


def train(
    data: Data,
    out: ModelOut,
    preset: Preset = None,
    config: Config = None,
    learner: Learner = None,
    roi: Roi = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report, with any learned regions.")
    ] = None,
    jobs: Jobs = None,
    seed: Seed = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn to name images, and print a cross-validated estimate of the accuracy."""
    model = configure(
        Classifier, config, preset=preset, learner=learner, roi=roi, n_jobs=jobs, random_state=seed
    )
    examples = _training_set(data)
    for output in (out, report):
        check_output(output, [data, config, *examples.images])
    if report is not None and report.resolve() == out.resolve():
        raise ValueError(f"{report}: the model and the report need different names")
    with on_cluster(scheduler):
        model.fit(*examples)
    model.save(out)
    facts = {"images": len(examples.images), "classes": len(model.classes_), **_estimate(model)}
    print_facts({**facts, "model": out})
    if report is not None:
        from fernery.classify.report import learned_regions
        from fernery.reports.page import Section, write_report

        sections = [Section("Summary").figures(facts)]
        if (regions := getattr(model, "regions_", None)) is not None:
            sections.append(learned_regions(examples.images, examples.labels, regions))
        write_report(report, "Training report", sections, f"{model!r} on {data}")


def _estimate(model: Classifier) -> dict[str, object]:
    known = np.isfinite(model.cv_score_)
    return {"cross-validated accuracy (mean per class)": f"{model.cv_score_:.1%}"} if known else {}


def describe(model: Classifier) -> dict[str, object]:
    return {"searches windows": "yes" if model.searches_windows_ else "no", **_estimate(model)}


def predict(model: Classifier, inputs: Inputs, *, out: Path | None = None, draw: Path | None = None) -> None:
    check_output(out, [], table=True)
    drawings = None if draw is None else OutputFolder(draw, inputs)
    corners = ["x0", "y0", "x1", "y1"] if model.searches_windows_ else []
    with result_table(out, ["image", "label", "probability", *corners]) as table:
        for image, (label, probability, box) in inputs.map(partial(_classify, model), model.n_jobs):
            where = [f"{corner:.1f}" for corner in box] if corners else []
            table.write([image_name(image), label, f"{probability:.4f}", *where])
            if drawings is not None:
                with inputs.attempt(image_name(image)):
                    _draw(drawings, image, box, f"{label} {probability:.0%}")


def _classify(model: Classifier, pixels: Pixels) -> tuple[str, float, NDArray[Any]]:
    (probabilities,), (box,) = model.classify([pixels])
    return model.classes_.astype(str)[probabilities.argmax()], probabilities.max(), box


def _draw(folder: OutputFolder, image: Any, box: NDArray[Any], caption: str) -> None:
    from fernery.io.drawing import draw_boxes

    path = folder.path_for(image.path if isinstance(image, Page) else image, ".jpg")
    write_image(path, draw_boxes(image, box, [caption]))


def evaluate(model: Classifier, data: Path, *, report: Path | None = None) -> None:
    from fernery.classify.report import Answers, classification_sections
    from fernery.reports.page import write_report

    images, labels, _ = read_labelled(data)
    check_output(report, images)
    strangers = np.setdiff1d(labels, model.classes_.astype(str))
    if len(strangers) == len(np.unique(labels)):
        raise ValueError(f"{data}: the model knows none of its classes, such as {str(strangers[0])!r}")
    if len(strangers):
        warnings.warn(
            f"{data}: the model cannot be right on classes it never saw: {', '.join(strangers)}", stacklevel=1
        )
    answers = Answers.of(model, images, labels)
    print_facts(answers.figures())
    if report is not None:
        write_report(
            report, "Classification report", classification_sections(answers), f"{model!r} on {data}"
        )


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
    examples, seeds = _training_set(data), range(first, first + repeats)
    with on_cluster(scheduler):
        scores = repeated_splits(model, *examples, per_class=per_class, splits=seeds, max_test=max_test)
    rates = {f"split {seed}": f"{rate:.1%}" for seed, rate in zip(seeds, scores.rates, strict=True)}
    print_facts({**rates, "mean per-class rate": scores})
