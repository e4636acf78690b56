"""Training soft cascades of boosted trees or of Bayes ferns, over rounds of hard-negative mining."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery import _core
from fernery._core import detect as _native
from fernery.detect.draft import Draft, Windows
from fernery.detect.examples import Mined, WindowSource
from fernery.detect.mining import Learned, Round, mine_and_learn
from fernery.detect.positives import Positives
from fernery.detect.settings import Settings, shared_out
from fernery.detect.shapes import Shape
from fernery.parallel import execution, ordered_map

_STEP = _native.CASCADE_STEP
_FERNS = 256
_FLOOR = -1.2 * _native.VOTES_PER_UNIT  # of the running sum, where there are many boxes
_SLOPE = 8.0  # log odds for a score as large as the training objects' median

_MANY_OBJECTS, _USUAL_SHARE, _TRIAL_TREES = 600, 0.33, 96  # see _weak_share


def train_cascades(
    data: WindowSource,
    draft: Draft,
    shapes: Sequence[Shape],
    positives: Sequence[Positives],
    settings: Settings,
    seed: int,
) -> Learned:
    weak: list[float | None] = [_USUAL_SHARE] * len(shapes)
    copied = ~data.copies.is_original[data.truth.owners()]

    def learn(draft: Draft, turn: Round) -> Draft:
        if turn.rounds_left == 1:  # measured here and kept, so that the trial scores as the last round will
            distinct = (np.count_nonzero(~copied[np.unique(own.rows)]) for own in positives)
            weak[:] = [_USUAL_SHARE if objects > _MANY_OBJECTS else None for objects in distinct]
        jobs = [
            (s, positives[s].objects, turn.positives[s], turn.mined[s], weak[s]) for s in range(len(shapes))
        ]
        work = partial(_train_one, draft, settings, copied, turn.rounds_left, turn.seed, data.n_jobs)
        results = list(ordered_map(work, jobs, data.n_jobs, f"{turn.name}: learning"))
        for s, (arrays, share) in enumerate(results):
            draft, weak[s] = draft.with_arrays(s, arrays), share
        return draft

    most = shared_out(settings.negatives, len(shapes))
    quotas = [min(most, 1000 + 10 * own.objects) for own in positives]
    return mine_and_learn(data, draft, positives, quotas, settings.rounds, settings, seed, learn)


def _train_one(
    draft: Draft,
    settings: Settings,
    copied: NDArray[np.bool_],
    rounds_left: int,
    seed: int,
    n_jobs: int | None,
    job: tuple[int, int, Positives, list[Mined], float | None],
) -> tuple[_core.Archive, float | None]:
    """(a shape's new scorer and its scale, its `_weak_share`, which is measured unless the job has it)."""
    shape, objects, positives, mined, weak = job
    if objects > _MANY_OBJECTS:  # enough to choose a third level of tests on
        settings = replace(settings, depth=settings.depth or 3, shrinkage=settings.shrinkage or 0.25)
    learn = partial(
        _Learner, draft, shape, np.concatenate([found.windows for found in mined]), settings, seed, n_jobs
    )
    if settings.method == "bayes":
        learner = learn(positives.windows, settings.n_estimators or _FERNS)
        background = learner.sums(learner.negatives)
        floors, even, slope = _bayes_limits(
            learner.own_sums(), background, len(mined[0].windows), positives.objects
        )
    else:
        # The rounds that only serve mining get fewer trees.
        trees = settings.n_estimators or int(np.clip(4 * objects, 1024, settings.most_trees))
        learner = learn(positives.windows, min(trees, max(32, trees >> 2 * rounds_left)))
        typical = np.maximum(np.median(learner.own_sums(), axis=0), 1)
        if weak is None:  # a copy of a picture would vouch for the objects that are left out
            weak = _weak_share(learn, positives.without(copied), min(trees, _TRIAL_TREES))
        floors = _FLOOR - np.clip(0.3 - weak, 0, 0.7) * typical
        even, slope = np.clip(weak / 2, -0.05, 0.4) * typical[-1], _SLOPE / typical[-1]
    arrays = _core.Archive()
    arrays.put_section("scorer", learner.scorer)
    arrays["scorer/floors"] = np.clip(floors, -30000, 30000).astype(np.int16)
    arrays["gain"], arrays["offset"] = np.float32(slope), np.float32(-slope * even)
    return arrays, weak


@dataclass
class _Learner:
    """Trees or ferns, trained on construction."""

    draft: Draft
    shape: int
    negatives: Windows
    settings: Settings
    seed: int
    n_jobs: int | None
    positives: Windows
    count: int

    def __post_init__(self) -> None:
        steps, native = -(-self.count // _STEP), self.draft.native
        examples, threads = (self.shape, self.positives, self.negatives), execution(self.n_jobs)
        if self.settings.method == "bayes":
            self.scorer = native.count_ferns(*examples, steps * _STEP, self.settings.bits, self.seed, threads)
        else:
            boost, pool = (
                _native.BoostSettings(),
                int(np.clip(16 * self.count, 2048, self.settings.pool)),
            )
            boost.trees, boost.depth, boost.seed = (
                steps * _STEP,
                self.settings.depth or boost.depth,
                self.seed,
            )
            boost.shrinkage = self.settings.shrinkage or boost.shrinkage
            # Where one test separates the examples, only seeing different tests makes the trees differ.
            boost.screened = min(boost.screened, pool // 16)
            self.scorer = native.boost_trees(*examples, pool, boost, threads)
        self.scorer["floors"] = np.zeros(steps, np.int16)

    def sums(self, windows: Windows) -> NDArray[np.float32]:
        """Each window's running sum at each step."""
        return self.draft.with_scorer(self.shape, self.scorer).explain(self.shape, windows, self.n_jobs)

    def own_sums(self) -> NDArray[np.float32]:
        return self.sums(self.positives[:: 1 + len(self.positives) // 1000])


def _weak_share(learn: Callable[[Windows, int], _Learner], positives: Positives, trees: int) -> float:
    """What a weak new object scores, as a share of the training objects' median.

    Boosting separates its training set, so new objects score lower, and far lower where it saw only a few
    varied ones. A short trial without a third of them measures this, as the lower quartile of that third.
    """
    if positives.objects < 3:
        return 0
    _, objects = np.unique(positives.rows, return_inverse=True)
    held = objects % 3 == 0
    trial = learn(positives.windows[~held], trees)
    scores = trial.sums(positives.windows[held])[:, -1]
    each = [np.quantile(scores[objects[held] == one], 0.75) for one in np.unique(objects[held])]
    return float(np.quantile(each, 0.25) / max(np.median(trial.own_sums()[:, -1]), 1))


def _bayes_limits(
    sums: NDArray[np.float32], background: NDArray[np.float32], random: int, objects: int
) -> tuple[NDArray[Any], float, float]:
    """(a floor for each step, the score of even odds, the slope of the log odds).

    The ferns are far from independent, so their product is much too sure to serve as a score. Even odds are
    put where as many objects are lost as background windows pass. The floors let through nearly all objects,
    and a falling share of the first `random` background windows.
    """
    spread = sums.std(axis=0) + 1
    ranked = np.sort(background[:, -1])[::-1]
    lost = np.searchsorted(np.sort(sums[:, -1]), ranked) * (objects / len(sums))
    even = float(ranked[min(int((lost > np.arange(len(ranked))).sum()), len(ranked) - 1)])
    steps = np.arange(len(spread))
    passing = np.maximum(0.3 * (steps + 1.0) ** -1.5, 0.002)
    common = np.sort(background[:random], axis=0)[((1 - passing) * random).astype(int), steps]
    return np.minimum(np.quantile(sums, 0.02, axis=0), common), even, 3 / float(spread[-1])
