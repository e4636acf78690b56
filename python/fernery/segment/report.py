"""A segmenter's scores, class by class, and the images that it gets most wrong."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.mask_pairs import Pair, pair_up
from fernery.datasets.segmentation import SegmentationSet
from fernery.evaluation.segmentation import SegmentationScores
from fernery.io.drawing import to_display
from fernery.reports.page import Section
from fernery.segment import Segmenter

_WORST_IMAGES = 8
_PANEL = 400  # pixels on the longer side of a picture, at most


def segmentation_sections(
    model: Segmenter, found: SegmentationSet, scores: SegmentationScores
) -> list[Section]:
    """`scores` are those of `model.evaluate` on the set."""
    names = [
        model.mask_classes_.name(key, found.names or model.class_names_) for key in scores.classes.tolist()
    ]
    summary = Section("Summary").figures(
        {
            "mean IoU": f"{scores.mean_iou:.1%}",
            "global accuracy": f"{scores.accuracy:.1%}",
            "class-average accuracy": f"{scores.mean_class_accuracy:.1%}",
            "images": len(scores.image_accuracy),
        }
    )
    summary.text(f"In training, {model.mask_classes_.ignoring()}.")
    rows = zip(names, scores.iou, scores.class_accuracy, scores.confusion.sum(axis=1), strict=True)
    classes = Section("Classes").table(
        ["class", "IoU", "accuracy", "pixels"],
        [(name, iou, accuracy, f"{pixels:,}") for name, iou, accuracy, pixels in rows if pixels],
    )
    confusion = Section("Confusion matrix").text("In pixels.").confusion(names, scores.confusion)
    return [summary, classes, _worst_images(model, found, scores), confusion]


def _worst_images(model: Segmenter, found: SegmentationSet, scores: SegmentationScores) -> Section:
    section = Section("Worst images")
    names = [
        model.mask_classes_.name(key, found.names or model.class_names_)
        for key in model.mask_classes_.keys.tolist()
    ]
    coloured = [place for place in range(len(names)) if place != model.background_]
    section.gallery(((np.full((48, 96, 3), model.colours_[c]), names[c]) for c in coloured), size=80)
    if model.background_ is not None:
        section.text(f"Class {names[model.background_]} is left clear.")
    labels = (None, found.masks) if found.is_strokes else (found.masks, None)
    pairs = pair_up(found.images, *labels, volumes=model.gap_ is not None)
    for index in np.argsort(scores.image_accuracy, kind="stable")[:_WORST_IMAGES]:
        if not np.isnan(accuracy := scores.image_accuracy[index]):
            captions = (pairs[index].image_name, "truth", f"prediction: {accuracy:.1%} right")
            section.gallery(zip(_panels(model, pairs[index]), captions, strict=True), size=280)
    return section


def _panels(model: Segmenter, pair: Pair) -> Iterator[NDArray[np.uint8]]:
    pixels, mask = pair.read()
    survey = mask.survey(sparse=True)
    thinned = (slice(None, None, -(-max(pixels.shape[:2]) // _PANEL)),) * 2
    truth = model.mask_classes_.indices(survey)[np.searchsorted(survey.values, mask.pixels[thinned])]
    paint = model.painter(legend=False)
    yield to_display(pixels[thinned])
    yield paint(pixels[thinned], truth)
    if pair.volume is None:
        (indices,) = model.class_indices([pixels])
    else:
        indices = next(model.stream(pair.volume, range(pair.z, pair.z + 1))).class_indices
    yield paint(pixels[thinned], indices[thinned])
