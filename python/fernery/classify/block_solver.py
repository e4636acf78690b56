"""Ridge regression on more images than one Gram matrix can take, in time that grows with their number.

A sample with equally many images of each class is solved exactly. The remainder is learned before it, a block
at a time: each block gets an exact fit to the errors that the weights so far make on it, and the fit is added
to them (the block Kaczmarz method). The sample is then the last block. As no earlier step saw it, its
closed-form held-out scores are out-of-fold scores of the whole model. As it is balanced, it also restores the
rare classes.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery import progress
from fernery.classify.labelled_set import Labelling
from fernery.classify.score_learner import standardised_loss
from fernery.classify.specimens import excerpt, with_described_copies
from fernery.classify.spill import SpilledRows, spilled
from fernery.training.descriptions import Descriptions
from fernery.training.folds import Rows, balanced_sample
from fernery.training.quantising import Floats
from fernery.training.ridge import FOLDS, Linear, RidgeClassifier

MOST_EXACT = 5_000
"""Up to so many images, one Gram matrix takes less time than the passes over blocks do."""
SAMPLE, _LEAST_OF_A_CLASS = 3_000, 4
BLOCK, _PASSES = 768, 3
_BLOCK_REGULARISER = 0.1
_SAMPLE_REGULARISERS = 0.03, 0.3, 3
"""Rare classes need the sample fitted closely; with noisy labels, that would undo what the rest taught."""


def exact_sample(labels: NDArray[np.integer], n_classes: int, seed: int) -> Rows:
    """The images that are solved exactly: all, if they are few enough."""
    if len(labels) <= MOST_EXACT:
        return np.arange(len(labels))
    return balanced_sample(labels, max(SAMPLE, _LEAST_OF_A_CLASS * n_classes), n_classes, seed)[0]


class Solved(NamedTuple):
    checked: RidgeClassifier
    """For held-out scores. It has not seen the remainder's shots of the sample's specimens."""
    final: RidgeClassifier
    other_specimens: int


def solve_in_blocks(
    examples: Labelling, sample: RidgeClassifier, remainder: Labelling, rows: Iterable[Descriptions]
) -> Solved:
    """The examples' fit, made again on top of a fit to the remainder, whose descriptions `rows` yields."""
    if len(remainder.labels) == 0:
        return Solved(sample, sample, 0)
    labels, folds = examples.labels, examples.folds(FOLDS)
    with spilled(rows, len(remainder.labels), sample.rows.parts) as stored:
        copies, others = _relatives(examples, sample, remainder, stored)
        start = _fit_blocks(None, remainder, stored, np.flatnonzero(~copies), sample.weights)
        checked = min(
            (sample.refitted(start, regulariser) for regulariser in _SAMPLE_REGULARISERS),
            key=lambda fit: standardised_loss(fit.held_out(folds), labels),
        )
        if not copies.any():
            return Solved(checked, checked, others)
        # The copies are learned among the others, since alone they would pull the weights their way.
        passes = _PASSES if copies.mean() > 0.5 else 1
        start = _fit_blocks(start, remainder, stored, np.arange(len(copies)), sample.weights, passes)
        return Solved(checked, sample.refitted(start, checked.regulariser), others)


def _blocks(rows: Rows) -> list[Rows]:
    return np.array_split(rows, -(-len(rows) // BLOCK)) if len(rows) else []


def _fit_blocks(
    model: Linear | None,
    examples: Labelling,
    stored: SpilledRows,
    rows: Rows,
    part_weights: Floats,
    passes: int = _PASSES,
) -> Linear | None:
    """The mean of the models of the last pass, as each leans towards the block that it saw last."""
    rng = np.random.default_rng(examples.seed)
    blocks = [block for _ in range(passes) for block in _blocks(rng.permutation(rows))]
    if not blocks:
        return model
    averaged = len(blocks) // passes
    weights, biases = (
        np.zeros((examples.n_classes, sum(stored.parts)), np.float32),
        np.zeros(examples.n_classes),
    )
    for done, block in enumerate(blocks, 1):
        with progress.listening(None):
            model = RidgeClassifier(
                stored.take(block),
                part_weights,
                examples.take(block).targets,
                examples.n_jobs,
                model,
                _BLOCK_REGULARISER,
            ).linear()
        if done > len(blocks) - averaged:
            weights += model.weights
            biases += model.biases
        progress.report("solving", done, len(blocks))
    weights /= averaged
    return Linear(weights, biases / averaged)


def _relatives(
    examples: Labelling, fit: RidgeClassifier, remainder: Labelling, stored: SpilledRows
) -> tuple[NDArray[np.bool_], int]:
    """(which images of the remainder show a specimen of the sample, how many other specimens they show).

    Each block of a class is compared with that class's sample, so copies in two blocks are counted twice.
    """
    related = np.isin(remainder.groups, examples.groups[examples.groups >= 0])
    others, known = len(np.unique(remainder.groups[~related & (remainder.groups >= 0)])), excerpt(fit.rows)
    for label in np.unique(remainder.labels):
        own = np.flatnonzero(examples.labels == label)
        for block in _blocks(np.flatnonzero((remainder.labels == label) & (remainder.groups < 0))):
            count = len(own) + len(block)
            rows = Descriptions.collect([known.take(own), excerpt(stored.take(block))], count, known.parts)
            both = Labelling.of(np.zeros(count, int), n_jobs=remainder.n_jobs)
            old, new = np.split(with_described_copies(both, rows, fit.weights).specimens, [len(own)])
            related[block] = np.isin(new, old)
            others += len(np.setdiff1d(new, old))
    return related, others
