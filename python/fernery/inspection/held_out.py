"""Measuring each training image by a model that has not seen it, and scaling the maps by the results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import inspect as _native
from fernery.inspection.measures import Floats, Groups, usual_and_deviation
from fernery.inspection.plan import MapPlan, plan_maps
from fernery.parallel import execution, ordered_map

Description = tuple[list[float], list[NDArray[np.uint8]]]
"""An image's pose and parts, from the core's Describer."""
Maps = list[Floats]
"""An image's distances, by each measure."""

FOLDS = 4


@dataclass(frozen=True)
class HeldOut:
    """What the trusted images teach, and every image's maps under the model of the other folds."""

    describer: _native.Describer
    poses: list[list[float]]
    measures: Archive
    maps: list[Maps]
    scales: list[list[tuple[Floats, Floats]]]
    """Each map's usual distances and spreads: without each fold in turn, and last with them all."""

    def fusion(self, fold: int = -1, unit: float = 1) -> Archive:
        """The core's Fusion, which gives scores in this unit."""
        archive, plans = Archive(), plan_maps(self.describer.levels())
        for at, (usual, spreads) in enumerate(self.scales[fold]):
            archive[f"scale{at}/usual"], archive[f"scale{at}/gains"] = (
                usual,
                plans[at].weight / unit / spreads,
            )
        return archive

    def scores(self) -> Floats:
        """Each image's score. Its own fold has no say in the scales, either."""
        scores = np.empty(len(self.maps), np.float32)
        for fold in range(FOLDS):
            own = slice(fold, None, FOLDS)
            scores[own] = _native.fused_scores(
                self.fusion(fold), self.describer, self.maps[own], self.poses[own]
            )
        return scores


def hold_out(
    describer: _native.Describer,
    described: Sequence[Description],
    trusted: NDArray[np.bool_],
    n_jobs: int | None,
) -> HeldOut:
    poses, parts = (list(column) for column in zip(*described, strict=True))
    groups = [np.flatnonzero(trusted & (np.arange(len(parts)) % FOLDS == fold)) for fold in range(FOLDS)]
    *partial, whole = _learn(describer.levels(), parts, groups, n_jobs)
    maps: list[Maps] = [[]] * len(parts)
    for fold, measures in enumerate(partial):
        maps[fold::FOLDS] = _native.measure(measures, describer, parts[fold::FOLDS], execution(n_jobs))
    scales = [list(_scales(np.array(own), groups)) for own in zip(*maps, strict=True)]
    return HeldOut(describer, poses, whole, maps, [list(fold) for fold in zip(*scales, strict=True)])


def _learn(
    levels: int, parts: Sequence[Sequence[NDArray[np.uint8]]], groups: Groups, n_jobs: int | None
) -> list[Archive]:
    """The core's Measures: without each group in turn, and last with them all."""

    def learn(plan: MapPlan) -> list[Archive]:
        return list(plan.learner([own[plan.part] for own in parts], groups))

    plans, models = plan_maps(levels), [Archive() for _ in range(len(groups) + 1)]
    for at, sections in enumerate(ordered_map(learn, plans, n_jobs, "learning", libraries=True, local=True)):
        for model, section in zip(models, sections, strict=True):
            section["blur"] = np.float32(plans[at].blur)
            model.put_section(f"measure{at}", section)
    return models


def _scales(maps: Floats, groups: Groups) -> Iterator[tuple[Floats, Floats]]:
    """Usual distances, and spreads by which a good image's excess has a deviation of 1 over the frame.

    A busy place's deviation is added to each, so that a plain background does not magnify a speck of dust.
    """
    # An image that is far out of line, such as the only one of a variant, would dull the map for all.
    middle = np.median(maps[np.concatenate(groups)], axis=0)
    peaks = (maps - middle).max(axis=(1, 2), keepdims=True).clip(1e-3)
    maps = middle + (maps - middle) * np.minimum(1, 2 * np.median(peaks) / peaks)
    for left_out in range(len(groups) + 1):
        kept = maps[np.concatenate([group for at, group in enumerate(groups) if at != left_out])]
        usual, deviations = usual_and_deviation(kept.mean(axis=0), (kept * kept).mean(axis=0))
        deviations = np.maximum(deviations, np.float32(0.1))  # images with no noise at all would give 0
        spreads = deviations + np.quantile(deviations, 0.95).astype(np.float32)
        yield usual, spreads * np.sqrt(np.mean((deviations / spreads) ** 2))
