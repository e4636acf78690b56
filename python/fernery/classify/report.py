"""A classifier's report: per-class rates, the confusion matrix, the worst mistakes and the regions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.labelled import LabelledImages
from fernery.evaluation.classification import ClassificationScores, calibration_error, classification_scores
from fernery.io.drawing import draw_boxes
from fernery.io.images import ImageLike
from fernery.reports.page import Section

_THUMBNAILS = 20
_CONFUSIONS = 10


@dataclass
class Answers:
    """What a classifier said of labelled image files. Labels are texts."""

    images: Sequence[str]
    truth: NDArray[np.str_]
    classes: NDArray[np.str_]
    probabilities: NDArray[Any]
    boxes: NDArray[Any] | None
    """The winning windows, if the model searches for them."""

    @classmethod
    def of(cls, model: Any, images: Sequence[str], truth: NDArray[np.str_]) -> "Answers":
        probabilities, boxes = model.classify(images)
        return cls(
            images,
            truth,
            model.classes_.astype(str),
            probabilities,
            boxes if model.searches_windows_ else None,
        )

    @cached_property
    def predicted(self) -> NDArray[np.str_]:
        return np.asarray(self.classes[self.probabilities.argmax(axis=1)])

    @cached_property
    def scores(self) -> ClassificationScores:
        return classification_scores(self.truth, self.predicted)

    def figures(self) -> dict[str, object]:
        return {
            "images": len(self.images),
            "accuracy": f"{self.scores.accuracy:.1%}",
            "mean per-class rate": f"{self.scores.mean_class_rate:.1%}",
            "calibration error": f"{calibration_error(self.probabilities, self.predicted == self.truth):.3f}",
        }


def classification_sections(answers: Answers) -> list[Section]:
    sections = [Section("Summary").figures(answers.figures()), _rates(answers.scores)]
    sections += [_confusions(answers.scores), _mistakes(answers)]
    if answers.boxes is not None:
        right = np.flatnonzero(answers.predicted == answers.truth).tolist()
        title, about = "Regions found", "The winning window in images that were named rightly."
        sections.append(
            _regions(
                title, about, [answers.images[i] for i in right], answers.truth[right], answers.boxes[right]
            )
        )
    return sections


def training_sections(model: Any, examples: LabelledImages, facts: Mapping[str, object]) -> list[Section]:
    sections = [Section("Summary").figures(facts)]
    if (regions := getattr(model, "regions_", None)) is not None:
        about = "Where training took the object to be."
        sections.append(_regions("Learned regions", about, examples.images, examples.labels, regions))
    return sections


def _rates(scores: ClassificationScores) -> Section:
    columns = (scores.classes, scores.confusion.sum(axis=1), scores.class_rates, scores.precisions)
    rows = [[column[i] for column in columns] for i in np.argsort(scores.class_rates, kind="stable")]
    section = Section("Per-class rates").text("The weakest class comes first.")
    return section.table(["class", "images", "named rightly", "precision"], rows)


def _confusions(scores: ClassificationScores) -> Section:
    section = Section("Confusion matrix").confusion(scores.classes.tolist(), scores.confusion)
    wrong = scores.confusion - np.diag(scores.confusion.diagonal())
    commonest = np.argsort(-wrong, axis=None, kind="stable")[: min(_CONFUSIONS, np.count_nonzero(wrong))]
    pairs = zip(*np.unravel_index(commonest, wrong.shape), strict=True)
    rows = [(scores.classes[true], scores.classes[given], wrong[true, given]) for true, given in pairs]
    return section.table(["true class", "taken for", "images"], rows) if rows else section


def _mistakes(answers: Answers) -> Section:
    confidence = answers.probabilities.max(axis=1)
    wrong = np.flatnonzero(answers.predicted != answers.truth)
    if not wrong.size:
        return Section("Worst mistakes").text("There are none.")

    def picture(i: int) -> tuple[ImageLike, str]:
        path = answers.images[i]
        caption = f"{answers.truth[i]} → {answers.predicted[i]} ({confidence[i]:.0%})\n{Path(path).name}"
        return path if answers.boxes is None else draw_boxes(path, answers.boxes[i]), caption

    worst = wrong[np.argsort(-confidence[wrong], kind="stable")[:_THUMBNAILS]]
    about = f"The {len(worst)} most confident of {len(wrong)} mistakes, as true class → answer."
    return Section("Worst mistakes").text(about).gallery(map(picture, worst))


def _regions(
    title: str, about: str, images: Sequence[str], labels: NDArray[np.str_], boxes: NDArray[Any]
) -> Section:
    """An even sample, so that the pictures are typical rather than the best."""
    chosen = np.linspace(0, len(images) - 1, min(_THUMBNAILS, len(images))).astype(int)
    pictures = ((draw_boxes(images[i], boxes[i]), f"{labels[i]}\n{Path(images[i]).name}") for i in chosen)
    return Section(title).text(about).gallery(pictures)
