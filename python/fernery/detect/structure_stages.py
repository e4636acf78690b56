"""The structure kernel as a detector of its own, and as a second stage behind a cascade."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fernery.detect.draft import Draft, Windows
from fernery.detect.examples import Cut, Mined, WindowSource
from fernery.detect.mining import Learned, Round, mine_and_learn
from fernery.detect.positives import Positives
from fernery.detect.settings import Settings, shared_out
from fernery.detect.shapes import Shape
from fernery.detect.structure import Arrays, StructureTrainer
from fernery.parallel import ordered_map

_ROUNDS = 3
_SLOPE, _EVEN_ODDS = 5.0, 0.05  # from the SVM's score, whose margins are at ±1, to log odds
_SECOND_OPINION = 1.0  # the log odds that a unit of that score adds to a cascade's


def train_structure_detector(
    data: WindowSource,
    draft: Draft,
    shapes: Sequence[Shape],
    positives: Sequence[Positives],
    settings: Settings,
    seed: int,
) -> Learned:
    """The whole-window detector mines the background, and the parts are added in the last round."""

    def learn(draft: Draft, turn: Round) -> Draft:
        negatives = [[found.windows for found in own] for own in turn.mined]
        own_settings = replace(settings, parts=0, kernel="linear") if turn.rounds_left else settings
        draft = _fit_all(draft, shapes, turn.positives, negatives, own_settings, seed, data.n_jobs)
        return _scaled(draft, len(shapes), _SLOPE, -_SLOPE * _EVEN_ODDS)

    quotas = [min(shared_out(3000, len(shapes)), 500 + 10 * own.objects) for own in positives]
    return mine_and_learn(data, draft, positives, quotas, _ROUNDS, settings, seed, learn)


def train_second_stage(
    data: WindowSource,
    draft: Draft,
    shapes: Sequence[Shape],
    positives: Sequence[Positives],
    mistakes: Sequence[Sequence[Mined]],
    settings: Settings,
    seed: int,
) -> Draft:
    """Its background is what a cascade's last two rounds of mining found."""
    cuts = [
        Cut.exactly(image, s, box.astype(float))
        for s, rounds in enumerate(mistakes)
        for found in [found for found in rounds if len(found.boxes)][-2:]
        for image, box in zip(found.images, found.boxes, strict=True)
    ]
    negatives: list[list[Windows]] = [[] for _ in shapes]
    for cut, windows in zip(cuts, data.cut(draft, cuts, seed), strict=True):
        negatives[cut.shape].append(windows)
    draft = _fit_all(draft, shapes, positives, negatives, settings, seed, data.n_jobs)
    return _scaled(draft, len(shapes), _SECOND_OPINION, 0)


def _fit_all(
    draft: Draft,
    shapes: Sequence[Shape],
    positives: Sequence[Positives],
    negatives: Sequence[Sequence[Windows]],
    settings: Settings,
    seed: int,
    n_jobs: int | None,
) -> Draft:
    """The draft with new scorers."""
    jobs = [(s, shape, positives[s].windows, negatives[s]) for s, shape in enumerate(shapes)]
    work = partial(_fit_one, draft, settings, seed, n_jobs)
    for s, arrays in enumerate(list(ordered_map(work, jobs, n_jobs, "fitting the SVM", libraries=True))):
        draft = draft.with_scorer(s, arrays)
    return draft


def _fit_one(
    draft: Draft,
    settings: Settings,
    seed: int,
    n_jobs: int | None,
    job: tuple[int, Shape, Windows, Sequence[Windows]],
) -> Arrays:
    number, shape, positives, negatives = job
    trainer = StructureTrainer(draft, number, positives, np.concatenate(negatives), settings.C, seed, n_jobs)
    whole = trainer.whole_window()
    if (settings.parts, settings.kernel) == (0, "linear"):
        return whole
    return trainer.with_parts(whole, shape.object_size, settings.parts, settings.kernel)


def _scaled(draft: Draft, shapes: int, gain: float, offset: float) -> Draft:
    for s in range(shapes):
        draft = draft.with_arrays(s, {"gain": np.float32(gain), "offset": np.float32(offset)})
    return draft
