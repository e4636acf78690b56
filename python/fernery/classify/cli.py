"""The classifier's commands."""

import warnings
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

from fernery.arguments import number
from fernery.classify import Classifier
from fernery.commands.batch import Batch, Input
from fernery.commands.jobs import Evaluation, Training
from fernery.commands.options import Config, Jobs, Preset, Scheduler
from fernery.commands.results import print_facts
from fernery.commands.terminal import note
from fernery.config import configure
from fernery.datasets.labelled import LabelledImages, read_labelled
from fernery.io.images import Pixels
from fernery.labels import number_groups, specimens_of
from fernery.parallel import on_cluster

Data = Annotated[
    Path,
    typer.Argument(metavar="DATA", help="A folder with a folder for each class, or a CSV of image,label."),
]
Learner = Annotated[str | None, typer.Option(metavar="NAME", help="ferns, forest or svm.")]
Roi = Annotated[bool | None, typer.Option("--roi/--no-roi", help="Also learn where the object is.")]
AnyAngle = Annotated[
    bool | None,
    typer.Option(
        "--any-angle/--no-any-angle",
        help="Take every turn and mirror as the same. By default, held-out images decide.",
    ),
]
SizeCue = Annotated[
    bool | None,
    typer.Option("--size-cue/--no-size-cue", help="Use a picture's size, for crops at one magnification."),
]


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
    any_angle: AnyAngle = None,
    size_cue: SizeCue = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report, with any learned regions.")
    ] = None,
) -> None:
    """Learn to name images, and print a cross-validated estimate of the accuracy."""
    from fernery.classify.report import training_sections

    model = job.configure(Classifier, learner=learner, roi=roi, any_angle=any_angle, size_cue=size_cue)
    examples = _with_classes(job.read(read_labelled, data, report), data)
    model.fit(*examples, groups=examples.groups)
    facts = {"images": len(examples.images), "classes": len(model.classes_), **_findings(model)}
    if np.isfinite(model.cv_score_) and (untested := _with_one_specimen(examples)):
        facts["not tested, having one specimen"] = ", ".join(untested)
    job.finish(model, facts, partial(training_sections, model, examples, facts))


def _with_one_specimen(examples: LabelledImages) -> list[str]:
    specimens = specimens_of(number_groups(examples.groups, len(examples.labels)))
    names = np.unique(examples.labels).tolist()
    return [name for name in names if np.ptp(specimens[examples.labels == name]) == 0]


def _findings(model: Classifier) -> dict[str, object]:
    facts: dict[str, object] = {} if model.n_specimens_ is None else {"specimens": model.n_specimens_}
    is_chosen = model.any_angle is None and model.preset != "paper" and model.learner != "svm"
    is_tested = np.isfinite(model.cv_score_)
    how = " (chosen on held-out images)" if is_chosen and is_tested and model.n_specimens_ is not None else ""
    facts["any angle"] = ("yes" if model.any_angle_ else "no") + how
    low, high = model.cv_interval_
    interval = f" (95% interval: {low:.1%} to {high:.1%})" if np.isfinite(low) else ""
    facts["cross-validated accuracy (mean per class)"] = (
        f"{model.cv_score_:.1%}{interval}" if is_tested else "unknown, as no class has two specimens"
    )
    return facts


def describe(model: Classifier) -> dict[str, object]:
    return {"searches windows": "yes" if model.searches_windows_ else "no", **_findings(model)}


class _Answer(NamedTuple):
    label: str
    """Empty if its probability is under the threshold."""
    probabilities: NDArray[Any]
    familiarity: float
    box: NDArray[Any]


def predict(
    model: Classifier,
    batch: Batch,
    *,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="SCORE", help="Leave the label empty below this probability, from 0 to 1."),
    ] = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add every class's probability.")
    ] = False,
) -> None:
    least = 0 if threshold is None else number("--threshold", threshold, 0, 1)
    batch.draw(_draw)
    corners = ["x0", "y0", "x1", "y1"] if model.searches_windows_ else []
    classes = [f"probability_{name}" for name in model.classes_.astype(str)] if probabilities else []
    with batch.table(["label", "probability", *corners, "familiarity", *classes]) as write:
        for picture, answer in batch.map_inputs(partial(_classify, model, least)):
            where = [f"{corner:.1f}" for corner in answer.box] if corners else []
            shares = [f"{share:.4f}" for share in answer.probabilities] if classes else []
            familiarity = "" if np.isnan(answer.familiarity) else f"{answer.familiarity:.3f}"
            write(picture, [answer.label, f"{answer.probabilities.max():.4f}", *where, familiarity, *shares])


def _classify(model: Classifier, threshold: float, given: Input) -> _Answer:
    (probabilities,), (familiarity,), (box,) = model.assess([given.image])
    label = model.classes_.astype(str)[probabilities.argmax()] if probabilities.max() >= threshold else ""
    return _Answer(label, probabilities, familiarity, box)


def _draw(pixels: Pixels, answer: _Answer) -> NDArray[np.uint8]:
    from fernery.io.drawing import draw_boxes

    return draw_boxes(pixels, answer.box, [f"{answer.label or '?'} {answer.probabilities.max():.0%}"])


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
    keep_copies: Annotated[
        bool,
        typer.Option("--keep-copies", help="Test on copies of training images, as published protocols do."),
    ] = False,
    preset: Preset = None,
    config: Config = None,
    learner: Learner = None,
    roi: Roi = None,
    any_angle: AnyAngle = None,
    size_cue: SizeCue = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Train and test a classifier on repeated random splits, and print its mean per-class rates."""
    from fernery.evaluation.splits import repeated_splits

    model = configure(
        Classifier,
        config,
        preset=preset,
        learner=learner,
        roi=roi,
        any_angle=any_angle,
        size_cue=size_cue,
        n_jobs=jobs,
    )
    examples, seeds = _with_classes(read_labelled(data), data), range(first, first + repeats)
    with on_cluster(scheduler):
        scores = repeated_splits(
            model,
            *examples,
            groups=examples.groups,
            per_class=per_class,
            splits=seeds,
            max_test=max_test,
            keep_copies=keep_copies,
        )
    if scores.copies:
        note(
            f"{scores.copies} image(s) repeat others. Those that repeat a training image were not tested on."
        )
    rates = {f"split {seed}": f"{rate:.1%}" for seed, rate in zip(seeds, scores.rates, strict=True)}
    print_facts({**rates, "mean per-class rate": scores})
