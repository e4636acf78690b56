"""A detector's report: its scores, its curves and its worst mistakes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fernery.boxes import boxes_around, corners_of
from fernery.datasets.box_list import BoxedImages
from fernery.detect import Detections, Detector
from fernery.evaluation.detection import DetectionScores, detection_scores
from fernery.io.drawing import draw_outlines, to_display
from fernery.io.images import read_image
from fernery.reports.page import Section, new_plot

_MISTAKES = 18
_MOST_CURVES = 10
_TRUE, _WRONG, _MISSED = (40, 200, 80), (240, 50, 50), (255, 190, 0)
_CLOSE_UP = 270  # pixels


@dataclass
class Findings:
    """What a detector found in a labelled set, with no threshold, and how that scores."""

    data: BoxedImages
    found: Sequence[Detections]
    scores: DetectionScores
    threshold: float

    @classmethod
    def of(cls, model: Detector, data: BoxedImages, *, by_class: bool = True) -> Self:
        turned = model.any_angle_ and data.corners
        found, shapes = model.predict_labelled(data.images, turned or data.boxes)
        labels = data.labels if by_class else None
        scores = detection_scores(found, shapes, labels, difficult=data.difficult, crowd=data.crowd)
        boxes = list(map(boxes_around, shapes)) if turned else shapes
        upright = replace(data, boxes=boxes, corners=shapes if turned else None)
        return cls(upright, found, scores, model.threshold)

    def figures(self) -> dict[str, object]:
        objects = sum(curve.objects for curve in self.scores.curves.values())
        true = sum(int(((best >= self.threshold) & (best > 0)).sum()) for best in self.scores.best_scores)
        false = len(self.false_detections())
        return {
            "images": len(self.found),
            "objects": objects,
            **({} if self.data.corners is None else {"overlap": "of turned boxes"}),
            "AP at IoU 0.5": f"{self.scores.ap50:.1%}",
            "AP at IoU 0.5 to 0.95": f"{self.scores.ap:.1%}",
            "log-average miss rate": f"{self.scores.log_average_miss_rate:.1%}",
            f"precision at {self.threshold:g}": f"{true / (true + false):.1%}"
            if true + false
            else "none found",
            f"recall at {self.threshold:g}": f"{true / objects:.1%}",
        }

    def class_figures(self) -> dict[str, object]:
        """Each class's AP, if there are several."""
        return {
            f"class {name}": f"AP {curve.average_precision:.1%}, of {curve.objects} objects"
            for name, curve in self.scores.curves.items()
            if len(self.scores.curves) > 1
        }

    def false_detections(self) -> list[tuple[float, int, int]]:
        """(score, image, detection) for those that pass the threshold, highest first."""
        wrong = [
            (float(found.scores[k]), i, int(k))
            for i, (found, false) in enumerate(zip(self.found, self.scores.false, strict=True))
            for k in np.flatnonzero(false & (found.scores >= self.threshold))
        ]
        return sorted(wrong, reverse=True)

    def misses(self) -> list[tuple[float, int, int]]:
        """(score, image, box) for the objects that the threshold loses, lowest first."""
        return sorted(
            (float(best[k]), i, int(k))
            for i, best in enumerate(self.scores.best_scores)
            for k in np.flatnonzero((best < self.threshold) | (best == 0))
        )


def detection_sections(findings: Findings) -> list[Section]:
    rows = [
        (
            name,
            curve.objects,
            curve.average_precision,
            curve.log_average_miss_rate,
            *curve.at(findings.threshold),
        )
        for name, curve in findings.scores.curves.items()
    ]
    header = ["class", "objects", "AP at IoU 0.5", "log-average miss rate", "precision", "recall"]
    false = Section("Most confident false detections")
    missed = Section("Worst misses")
    for section, pictures, legend in (
        (false, list(_false_pictures(findings)), "Red is the detection, and green are the true boxes."),
        (missed, list(_missed_pictures(findings)), "Yellow is the object that was missed."),
    ):
        section.text(legend).gallery(pictures) if pictures else section.text("None at this threshold.")
    summary = Section("Summary").figures(findings.figures()).table(header, rows)
    return [summary, _curves(findings), false, missed]


def _curves(findings: Findings) -> Section:
    section, precision, misses = Section("Curves"), new_plot(), new_plot()
    curves = sorted(findings.scores.curves.items(), key=lambda item: -item[1].objects)
    if len(curves) > _MOST_CURVES:
        section.text(f"The {_MOST_CURVES} classes with most objects.")
    lines = []
    for _, curve in curves[:_MOST_CURVES]:
        lines += precision.plot(curve.recall, curve.precision)
        precision.plot(*curve.at(findings.threshold)[::-1], "o", color=lines[-1].get_color())
        misses.step(
            np.append(curve.false_per_image, 10).clip(1e-3), 1 - np.append(0, curve.recall), where="pre"
        )
    precision.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    misses.set(
        xlabel="false detections per image",
        ylabel="miss rate",
        xscale="log",
        xlim=(1e-3, 10),
        ylim=(-0.02, 1),
    )
    misses.xaxis.set_major_formatter("{x:g}")
    for axes in (precision, misses):
        axes.legend(lines, [f" {name}" for name, _ in curves[:_MOST_CURVES]], fontsize="small")
    section.plot(precision, "Precision against recall; a dot marks the threshold")
    return section.plot(misses, "Miss rate against false detections")


def _false_pictures(findings: Findings) -> Iterator[tuple[NDArray[np.uint8], str]]:
    for score, i, k in findings.false_detections()[:_MISTAKES]:
        picture = _close_up(findings.data, i, findings.found[i].outlines[k], _WRONG)
        yield picture, f"{findings.found[i].labels[k]} {score:.2f}\n{Path(findings.data.images[i]).name}"


def _missed_pictures(findings: Findings) -> Iterator[tuple[NDArray[np.uint8], str]]:
    for score, i, k in findings.misses()[:_MISTAKES]:
        picture = _close_up(findings.data, i, _outlines(findings.data, i)[k], _MISSED)
        outcome = f"scored {score:.2f}" if score else "not found"
        yield picture, f"{findings.data.labels[i][k]}, {outcome}\n{Path(findings.data.images[i]).name}"


def _outlines(data: BoxedImages, index: int) -> NDArray[np.float64]:
    return corners_of(data.boxes[index]) if data.corners is None else data.corners[index]


def _close_up(
    data: BoxedImages, index: int, outline: NDArray[Any], colour: tuple[int, int, int]
) -> NDArray[np.uint8]:
    """A square around a box's corners, with it and the true boxes drawn."""
    from PIL import Image

    pixels, box = read_image(data.images[index]), boxes_around(outline[None])[0]
    centre, half = (box[:2] + box[2:]) / 2, 0.75 * max(*(box[2:] - box[:2]), 8)
    x0, y0 = np.clip(centre - half, 0, np.subtract(pixels.shape[1::-1], 1)).astype(int)
    x1, y1 = np.maximum(centre + half, (x0 + 1, y0 + 1)).astype(int)
    crop = Image.fromarray(to_display(pixels[y0:y1, x0:x1]))
    zoom = _CLOSE_UP / max(crop.size)
    shown = crop.resize((max(1, round(crop.width * zoom)), max(1, round(crop.height * zoom))))
    outlines = (np.vstack([_outlines(data, index), outline[None]]) - (x0, y0)) * zoom
    return draw_outlines(shown, outlines, colours=[_TRUE] * (len(outlines) - 1) + [colour])
