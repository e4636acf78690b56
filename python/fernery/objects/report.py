"""An object segmenter's scores, its counts, and the images with the most mistakes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.object_maps import ObjectPair, pair_objects
from fernery.datasets.object_sets import ObjectSet
from fernery.evaluation.objects import Matching, ObjectScores
from fernery.io.drawing import to_display
from fernery.objects import ObjectSegmenter
from fernery.objects.drawing import draw_objects, rims_of
from fernery.reports.page import Section, new_plot

_WORST_IMAGES = 6
_PANEL = 512  # pixels on a side, at most
_MISTAKES = {
    "merged": ((255, 160, 0), "true objects that were found as part of another"),
    "split": ((0, 200, 255), "true objects that were found in pieces"),
    "missed": ((255, 40, 40), "true objects that were not found, or with too wrong an outline"),
    "false": ((230, 60, 255), "found objects that stand for no true one"),
}


def headline_figures(scores: ObjectScores) -> dict[str, object]:
    return {
        "images": len(scores.images),
        "objects": f"{scores.true_counts.sum():,} true, {scores.found_counts.sum():,} found",
        "score": f"{scores.score:.1%}",
        "F1": f"{scores.f1:.1%}",
        "count error": f"{scores.count_error:.1%}",
    }


def mistakes(scores: ObjectScores) -> dict[str, object]:
    return {f"{name} objects": scores.count(name) for name in _MISTAKES}


def object_sections(model: ObjectSegmenter, found: ObjectSet, scores: ObjectScores) -> list[Section]:
    """`scores` are those of `model.evaluate` on the set."""
    summary = Section("Summary").figures(headline_figures(scores))
    summary.text(
        "The score is TP / (TP + FP + FN), where a found object matches a true one if their IoU is above "
        "0.5. The count error is the mean over the images, each as a share of its true count."
    )
    rows = [(name, scores.count(name), meaning) for name, (_, meaning) in _MISTAKES.items()]
    kinds = Section("Mistakes").table(["kind", "objects", "meaning"], rows)

    axes, most = new_plot(4.5, 4), max(scores.true_counts.max(), scores.found_counts.max())
    axes.plot([0, most], [0, most], color="0.7")
    axes.plot(scores.true_counts, scores.found_counts, "o", alpha=0.7)
    axes.set(xlabel="true objects", ylabel="found objects")
    counts = Section("Counts").plot(axes, "Each image's found count against its true count")
    return [summary, kinds, counts, _worst_images(model, found, scores)]


def _worst_images(model: ObjectSegmenter, found: ObjectSet, scores: ObjectScores) -> Section:
    section, pairs = (
        Section("Worst images"),
        pair_objects(found.images, found.objects, volumes=model.gap_ is not None),
    )
    worst = np.argsort([-image.errors for image in scores.images], kind="stable")[:_WORST_IMAGES]
    if not scores.images[worst[0]].errors:
        return section.text("No image has a mistake.")
    section.gallery(
        [(np.full((48, 96, 3), own[0], np.uint8), name) for name, own in _MISTAKES.items()], size=80
    )
    for index in worst:
        if (own := scores.images[index]).errors:
            tally = ", ".join(f"{len(getattr(own, name))} {name}" for name in _MISTAKES)
            captions = (f"{pairs[index].pair.image_name}\n{own.true} true", f"{own.found} found", tally)
            section.gallery(zip(_panels(model, pairs[index], own), captions, strict=True), size=340)
    return section


def _panels(model: ObjectSegmenter, pair: ObjectPair, matching: Matching) -> list[NDArray[np.uint8]]:
    """The truth, the prediction and the mistakes; of a large image or a volume, where most mistakes are."""
    (slices, truth), volume = pair.read_slices(), pair.pair.volume
    images: list[Any] = [slices[0] if volume is None else volume]
    found = model.predict(images)[0].reshape(truth.shape)
    wrong = {
        name: np.isin(found if name == "false" else truth, getattr(matching, name)) for name in _MISTAKES
    }
    marks = np.logical_or.reduce(list(wrong.values()))
    z = int(marks.sum(axis=(1, 2)).argmax())
    window = _busiest(marks[z])
    part: tuple[int | slice, ...] = (z, *window)
    pixels, truth, found = slices[z][window], truth[part], found[part]
    marked = to_display(pixels)
    for name, (colour, _) in _MISTAKES.items():
        marked[wrong[name][part]] = marked[wrong[name][part]] // 2 + np.array(colour, np.uint8) // 2
    marked[rims_of(found)] = 255
    return [draw_objects(pixels, truth), draw_objects(pixels, found), marked]


def _busiest(marks: NDArray[np.bool_]) -> tuple[slice, ...]:
    starts = [np.minimum(np.arange(0, side, _PANEL), max(0, side - _PANEL)) for side in marks.shape]
    parts = [(slice(y, y + _PANEL), slice(x, x + _PANEL)) for y in starts[0] for x in starts[1]]
    return max(parts, key=lambda part: np.count_nonzero(marks[part]))
