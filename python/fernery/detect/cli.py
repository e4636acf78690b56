"""The detector's commands."""

import warnings
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

from fernery.arguments import choice, number
from fernery.commands.batch import Batch
from fernery.commands.jobs import Evaluation, Training
from fernery.commands.options import Count
from fernery.commands.terminal import note
from fernery.datasets.box_list import UNNAMED
from fernery.detect import Detections, Detector
from fernery.errors import naming
from fernery.io.images import Pixels


def train(
    job: Training,
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Boxes as CSV, COCO, VOC, YOLO and others.")],
    *,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="boosted, bayes or structure.")] = None,
    any_angle: Annotated[
        bool | None, typer.Option("--any-angle", help="Find objects at every angle, with turned boxes.")
    ] = None,
) -> None:
    """Learn to find objects, from boxes."""
    from fernery.datasets.boxes import read_boxes

    model = job.configure(Detector, method=method, any_angle=any_angle)
    examples = job.read(read_boxes, data)
    count = sum(map(len, examples.boxes))
    if count == 0:
        raise ValueError(f"{data}: it has no boxes to learn from")
    if examples.corners is not None and not model.any_angle:
        note("The boxes are turned. Without --any-angle, the upright boxes around them are learned.")
    model.fit(examples.images, examples.corners or examples.boxes, examples.labels, ignore=examples.ignore)
    used = count - len(model.unused_boxes_) - sum(int(flags.sum()) for flags in examples.ignore)
    facts = {
        "images": len(examples.images),
        "boxes used": f"{used} of {count}",
        "classes": len(model.classes_),
    }
    job.finish(model, facts | describe(model))


def describe(model: Detector) -> dict[str, object]:
    sizes = ", ".join(
        f"{label} {width:.0f} x {height:.0f}" for label, width, height in model.smallest_objects_
    )
    expected = "unknown: no images were held out"
    if model.expected_ap_ is not None:
        mean, error, objects = model.expected_ap_
        expected = f"{mean:.1%} ± {error:.1%}, from {objects} held-out objects"
    return {
        "method": model.method_ + (", at any angle" if model.any_angle_ else ""),
        "threshold": model.threshold,
        "smallest objects": sizes,
        "expected AP at IoU 0.5": expected,
    }


@dataclass
class _Answer:
    found: Detections
    size: tuple[int, ...]


def predict(
    model: Detector,
    batch: Batch,
    *,
    threshold: Annotated[
        float | None, typer.Option(metavar="SCORE", help="The lowest score to keep, from 0 to 1.")
    ] = None,
    format: Annotated[str | None, typer.Option(metavar="NAME", help="csv or coco.")] = None,
    count: Count = False,
) -> None:
    format = format or ("coco" if batch.out is not None and batch.out.suffix.lower() == ".json" else "csv")
    write = choice("format", format.lower(), {"csv": _write_csv, "coco": _write_coco})
    if count and write is _write_coco:
        raise ValueError("--count writes CSV, not COCO's JSON")
    if threshold is not None:
        model.set_params(threshold=number("--threshold", threshold, 0, 1))
    batch.draw(partial(_draw, model))
    (_write_counts if count else write)(model, batch)


def _detect(model: Detector, pixels: Pixels) -> _Answer:
    return _Answer(model.predict([pixels])[0], pixels.shape[1::-1])


def _draw(model: Detector, pixels: Pixels, answer: _Answer) -> NDArray[np.uint8]:
    return answer.found.draw(pixels, model.classes_)


def _write_csv(model: Detector, batch: Batch) -> None:
    from fernery.datasets.box_table import CORNERS, SIDES

    columns = ["label", *SIDES, "score", *(["angle", *CORNERS] if model.any_angle_ else [])]
    with batch.table(columns) as write:
        for picture, answer in batch.map(partial(_detect, model)):
            found = answer.found
            for k, label in enumerate(found.labels.astype(str)):
                row = [label, *(f"{side:.1f}" for side in found.boxes[k]), f"{found.scores[k]:.4f}"]
                if found.corners is not None and found.angles is not None:
                    angle = round(float(found.angles[k]), 1) % 360
                    row += [f"{value:.1f}" for value in (angle, *found.corners[k].flat)]
                write(picture, row)
            if len(found) == 0:  # so that a clean picture differs from one that was never run
                write(picture, [None] * len(columns))


def _write_counts(model: Detector, batch: Batch) -> None:
    with batch.table(["label", "count"]) as write:
        for picture, answer in batch.map(partial(_detect, model)):
            for label in model.classes_:
                write(picture, [str(label), int((answer.found.labels == label).sum())])


def _write_coco(model: Detector, batch: Batch) -> None:
    from fernery.datasets.coco import CocoWriter

    classes, ids = model.classes_.astype(str).tolist(), batch.listing.categories
    if ids is not None and len(ids) == 1 and classes == [UNNAMED]:
        ids = {UNNAMED: next(iter(ids.values()))}
    with batch.stream() as stream:
        writer = cache(lambda: CocoWriter(stream(), classes, ids))
        for picture, answer in batch.map(partial(_detect, model)):
            image = {"file_name": picture.image, "width": answer.size[0], "height": answer.size[1]}
            image |= picture.source.coco or ({} if picture.frame is None else {"frame": picture.frame})
            found = answer.found
            writer().add(image, found.boxes, found.labels.astype(str).tolist(), found.scores, found.corners)
        if writer.cache_info().currsize:
            writer().finish()


def evaluate(model: Detector, job: Evaluation) -> None:
    from fernery.datasets.boxes import read_boxes
    from fernery.detect.report import Findings, detection_sections

    examples, data = job.read(read_boxes), job.data
    present, known = np.unique(np.concatenate(examples.labels)).tolist(), model.classes_.astype(str).tolist()
    by_class = [UNNAMED] not in (present, known)
    strangers = [name for name in present if by_class and name not in known]
    with naming(data):
        if strangers and len(strangers) == len(present):
            raise ValueError(f"the model knows none of its classes, such as {strangers[0]!r}")
        if not present:
            raise ValueError("it has no boxes to score against")
    if strangers:
        warnings.warn(
            f"{data}: the model cannot find classes it never saw: {', '.join(strangers)}", stacklevel=1
        )
    findings = Findings.of(model, examples, by_class=by_class)
    job.finish(
        findings.figures() | findings.class_figures(),
        "Detection report",
        partial(detection_sections, findings),
    )
