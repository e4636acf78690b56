"""An inspector's reports: the scores, escapes against false rejects, and the worst of each."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.inspection import InspectionSet
from fernery.errors import naming
from fernery.evaluation.inspection import area_under_roc, count_pixels, pixel_area_under_roc
from fernery.inspection import Inspector
from fernery.inspection.thresholds import Scores
from fernery.io.images import Pixels, map_images, read_image, upright_mask
from fernery.reports.page import Section, new_plot

_WORST = 8


@dataclass
class Findings:
    """An inspector's scores on a labelled set."""

    model: Inspector
    data: InspectionSet
    scores: Scores
    pixel_area: float | None
    """Under the ROC curve of pixels, if every defect has a mask."""

    @classmethod
    def of(cls, model: Inspector, data: InspectionSet) -> Self:
        bare = [image for image, bad, mask in zip(*data, data.masks, strict=True) if bad and mask is None]
        if bare and any(data.masks):
            warnings.warn(f"{bare[0]}: it has no mask, so pixels are not scored", stacklevel=2)
        if bare or not any(data.masks):
            return cls(model, data, model.decision_function(data.images), None)
        work, scores, counts = partial(_with_pixels, model), [], np.zeros((2, 1), np.int64)
        for score, own in map_images(
            work, data.images, data.images, data.masks, n_jobs=model.n_jobs, stage="inspecting"
        ):
            scores.append(score)
            counts = counts + own
        area = pixel_area_under_roc(counts) if counts.any(axis=1).all() else None
        return cls(model, data, np.array(scores, np.float32), area)

    def good_and_defective(self) -> tuple[Scores, Scores]:
        return self.scores[~self.data.defective], self.scores[self.data.defective]

    def figures(self) -> dict[str, object]:
        (good, bad), threshold = self.good_and_defective(), self.model.threshold_
        figures: dict[str, object] = {"images": len(self.scores)}
        if len(good) and len(bad):
            figures["image AUROC"] = f"{area_under_roc(good, bad):.1%}"
        if self.pixel_area is not None:
            figures["pixel AUROC"] = f"{self.pixel_area:.1%}"
        figures["threshold"] = f"{threshold:.2f}"
        for name, scores in (("good parts rejected", good), ("defects caught", bad)):
            if len(scores):
                figures[name] = _share(scores > threshold)
        return figures


def _with_pixels(
    model: Inspector, pixels: Pixels, image: str, mask: str | None
) -> tuple[float, NDArray[np.int64]]:
    found, inside = model.inspect(pixels), np.zeros(pixels.shape[:2], bool)
    if mask is not None:
        with naming(mask):
            values = np.atleast_3d(upright_mask(read_image(mask, raw=True), image, pixels.shape)).max(axis=2)
        inside = values > (
            127 if values.max() > 127 and Path(mask).suffix.lower() in (".jpg", ".jpeg") else 0
        )
    return found.score, count_pixels(found.map, inside)


def _share(marks: NDArray[np.bool_]) -> str:
    return f"{marks.mean():.1%} ({marks.sum()} of {len(marks)})"


def training_figures(model: Inspector) -> dict[str, object]:
    """What to expect of a model. The interval is that of the quantile which held-out scores gave it."""
    from scipy.special import betaincinv

    rate, count, doubts = model.expected_reject_rate_, len(model.good_scores_), len(model.suspects_)
    rank = rate * (count + 1)
    low, high = betaincinv(rank, count + 1 - rank, [0.05, 0.95])
    figures: dict[str, object] = {
        "good images": len(model.training_scores_) - len(model.defect_scores_),
        "false rejects to expect": f"{100 * rate:.2g}% (90% interval {low:.1%} to {max(high, rate):.1%})",
    }
    if doubts:
        figures["look defective"] = (
            f"{doubts}; if they are good, expect {doubts / (count + doubts):.1%} more false rejects"
        )
    if len(model.defect_scores_):
        figures["known defects caught"] = _share(model.defect_scores_ > model.threshold_)
    return figures


def training_sections(model: Inspector, data: InspectionSet) -> list[Section]:
    scores, bad = model.training_scores_, model.defect_scores_
    worst = Section("Worst good images").text(
        "The scores are held out. The maps are the finished model's, which may have learned from them."
    )
    worst.gallery(_pictures(model, data, scores, _ranked(-scores, ~data.defective)))
    return [
        Section("Summary").figures(training_figures(model)),
        _curves(scores[~data.defective], bad, model.threshold_),
        worst,
    ]


def inspection_sections(findings: Findings) -> list[Section]:
    model, data, scores = findings.model, findings.data, findings.scores
    kinds, rejected = np.array(data.kinds), scores > model.threshold_
    rows = [
        (kind, (kinds == kind).sum(), rejected[kinds == kind].mean()) for kind in dict.fromkeys(data.kinds)
    ]
    sections = [
        Section("Summary").figures(findings.figures()).table(["kind", "images", "rejected"], rows),
        _curves(*findings.good_and_defective(), model.threshold_),
    ]
    for title, chosen in (
        ("Good parts that score highest", _ranked(-scores, ~data.defective)),
        ("Defects that score lowest", _ranked(scores, data.defective)),
    ):
        if len(chosen):
            sections.append(Section(title).gallery(_pictures(model, data, scores, chosen)))
    return sections


def _ranked(keys: Scores, among: NDArray[np.bool_]) -> NDArray[np.intp]:
    return np.flatnonzero(among)[np.argsort(keys[among], kind="stable")[:_WORST]]


def _pictures(
    model: Inspector, data: InspectionSet, scores: Scores, chosen: Iterable[int]
) -> Iterable[tuple[NDArray[np.uint8], str]]:
    for at in chosen:
        pixels = read_image(data.images[at])
        verdict = "rejected" if scores[at] > model.threshold_ else "passed"
        yield (
            model.inspect(pixels).draw(pixels),
            f"{scores[at]:.2f}, {verdict}\n{data.kinds[at]}/{Path(data.images[at]).name}",
        )


def _curves(good: Scores, bad: Scores, threshold: float) -> Section:
    section, spread = Section("Scores"), new_plot()
    every = np.concatenate([good, bad, [threshold]]).clip(0.1)
    edges = np.geomspace(every.min() / 1.1, every.max() * 1.1, 40)
    for name, scores, colour in (("good", good, "tab:green"), ("defective", bad, "tab:red")):
        if len(scores):
            spread.stairs(
                np.histogram(scores.clip(0.1), edges)[0],
                edges,
                fill=True,
                alpha=0.6,
                color=colour,
                label=name,
            )
    spread.axvline(threshold, color="black", linestyle="--", label="threshold")
    spread.set(xlabel="score", ylabel="images")
    spread.set_xscale("log", base=2)
    spread.xaxis.set_major_formatter("{x:g}")
    spread.legend()
    section.plot(spread, "The scores of good and of defective parts")
    if len(good) and len(bad):
        cuts, trade = np.append(np.unique([0, *good, *bad]), threshold), new_plot()
        passed, escapes = (np.searchsorted(np.sort(own), cuts, "right") / len(own) for own in (good, bad))
        trade.plot(100 - 100 * passed[:-1], 100 * escapes[:-1])
        trade.plot(100 - 100 * passed[-1], 100 * escapes[-1], "ko")
        trade.set(xlabel="false rejects (% of good parts)", ylabel="escapes (% of defects)")
        section.plot(trade, "Escapes against false rejects; a dot marks the threshold")
    return section
