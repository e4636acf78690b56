"""Trains the core's LearnedTests: the default's ridge regression and ferns, on the published pyramids."""

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core.paper_classifier import Describer
from fernery.classify.cue_weights import choose_weights
from fernery.classify.labelled_set import Labelling
from fernery.classify.score_learner import fit_score_learner
from fernery.classify.settings import Learner, PaperSettings
from fernery.training.descriptions import Descriptions
from fernery.training.ridge import FOLDS, RidgeClassifier

MAX_IMAGES = 15_000
"""Their Gram matrix and its inverse take 3.6 GB."""
_REGULARISER = 1
"""Far more than Fisher vectors need, as these rows are hardly longer than they are many."""


def fit_learned_tests(
    table: NDArray[np.uint8], describer: Describer, examples: Labelling, settings: PaperSettings
) -> dict[str, Archive]:
    """Its sections. An image's rows of the table, its region and any copies, are averaged into one."""
    each = table.reshape(len(examples.labels), -1, table.shape[1])
    means = np.array([np.rint(own.mean(axis=0)) for own in each], np.uint8) if each.shape[1] > 1 else table
    rows = Descriptions(*describer.rooted(means))
    weights = choose_weights(examples, rows, np.ones(len(rows.parts)))
    ridge = RidgeClassifier(rows, weights, examples.targets, examples.n_jobs, regulariser=_REGULARISER)
    learner = Learner.of({name: value for name, value in vars(settings).items() if value is not None})
    stack, _ = fit_score_learner(ridge.held_out(examples.folds(FOLDS)), examples, learner)
    return {"scorer": ridge.linear_map(), "stack": stack}
