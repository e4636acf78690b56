"""The forest that judges candidates, and what is chosen by its held-out verdicts."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, learn
from fernery._core import objects as native
from fernery.evaluation.objects import LEAST_IOU
from fernery.objects.candidates import LEAST_RISE, Candidates, joined
from fernery.parallel import execution

# The forest's classes are: no match, a bare match and a good one. A good one wins over a bare one within it.
_GRADES, _MERITS = (LEAST_IOU, 0.7), np.array([0, 0.75, 1])
_TREES, _TRIED_TRAITS, _LEAST_LEAF, _MOST_ROWS = 128, 6, 3, 60_000
# In order of preference. A low one does no better on pictures like training's, and splits objects in others.
_LEAST_MERITS = (0.45, 0.5, 0.4, 0.55, 0.35, 0.6)
_ENOUGH_IOU = 0.9
_SLACK = 0.5  # standard errors, that a choice must gain over a preferred one


class Judge(NamedTuple):
    archive: Archive
    """The core's Splitter."""
    trial: int
    held_out: NDArray[np.int64]
    """For each crop, its true, found and matched objects."""


def fit_judge(
    trials: Sequence[Sequence[Candidates]],
    smallest: Sequence[int],
    largest: int,
    seed: int,
    n_jobs: int | None,
) -> Judge:
    """`trials` has, for each threshold of the relief, each crop's candidates. The forest learns from all.

    The threshold is the one whose candidates fit best. The least merit and size are those that score best.
    """
    each = [joined(trial) for trial in trials]
    best = int(np.argmax([np.minimum(trial.best_ious, _ENOUGH_IOU).sum() for trial in each]))
    candidates, (forest, merits) = each[best], _grow(joined(each), seed, n_jobs)
    merits = np.split(merits, np.cumsum([len(trial.parents) for trial in each]))[best]
    crops = np.repeat(np.arange(len(trials[best])), [len(part.parents) for part in trials[best]])
    true = np.array([len(part.best_ious) for part in trials[best]])

    def outcome(least_merit: float, least_area: int) -> NDArray[np.int64]:
        gains = np.where(candidates.areas < least_area, -1, merits - least_merit)
        is_found = native.choose(candidates.parents, gains) == np.arange(len(gains))
        kinds = (is_found, is_found & (candidates.ious > LEAST_IOU))
        return np.stack([true, *(np.bincount(crops[kind], minlength=len(true)) for kind in kinds)], axis=1)

    options = list(product(_LEAST_MERITS, smallest))
    outcomes = [outcome(*option) for option in options]
    scores, errors = np.array([held_out_score(own) for own in outcomes]).T
    chosen = int(np.argmax(scores >= scores.max() - _SLACK * errors[scores.argmax()]))
    archive = Archive()
    archive["least_rise"], archive["smallest"] = np.int32(LEAST_RISE), np.int32(options[chosen][1])
    archive["largest"], archive["gains"] = (
        np.int32(largest),
        (_MERITS - options[chosen][0]).astype(np.float32),
    )
    archive.put_section("forest", forest.archive())
    return Judge(archive, best, outcomes[chosen])


def _grow(
    candidates: Candidates, seed: int, n_jobs: int | None
) -> tuple[learn.TableForest, NDArray[np.float64]]:
    """The forest, and each candidate's merit by the trees that saw nothing of its block."""
    settings, run = learn.ForestSettings(), execution(n_jobs)
    settings.trees, settings.bootstrap, settings.seed = _TREES, True, seed
    settings.sample_share = min(1, _MOST_ROWS / len(candidates.ious))
    settings.tree.candidates, settings.tree.min_leaf = _TRIED_TRAITS, _LEAST_LEAF
    table, grades = candidates.traits, np.searchsorted(_GRADES, candidates.ious)
    groups = np.unique(candidates.blocks, return_inverse=True)[1]
    forest = learn.TableForest.fit(
        table, grades, len(_MERITS), None, learn.TableTests(), settings, run, groups
    )
    shares = forest.out_of_bag(table, grades, None, settings, run, groups)
    unseen = ~shares.any(axis=1)  # as when the set is one block
    if unseen.any():
        shares[unseen] = forest.predict(table[unseen], run)
    return forest, shares @ _MERITS


def held_out_score(counts: NDArray[np.int64]) -> tuple[float, float]:
    """TP / (TP + FP + FN) and its standard error, from `Judge.held_out`.

    The error is that over the crops, but never less than that of independent objects.
    """
    true, found, matched = counts.T
    cases = true + found - matched
    total = max(1, int(cases.sum()))
    score, cautious = matched.sum() / total, (matched.sum() + 1) / (total + 2)
    among_crops = (
        np.sqrt(((matched - score * cases) ** 2).sum() * len(cases) / max(1, len(cases) - 1)) / total
    )
    return float(score), float(max(among_crops, np.sqrt(cautious * (1 - cautious) / total)))
