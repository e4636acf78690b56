"""Grows the ferns or forest that turn class scores into probabilities: the core's ScoreLearner."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from fernery._core import Archive, learn
from fernery.classify.labelled_set import Labelling
from fernery.classify.settings import Learner
from fernery.parallel import execution
from fernery.training.calibration import fit_sharpness, held_out_loss
from fernery.training.quantising import Floats

_SHARPNESS = 0.75
"""Of the softmax that the tests look at, on standardised scores."""
_LEAST_DEVIATION = 0.1
"""As a share of that of perfect scores. Scores that vary less are noise, and are not magnified."""
_NONZEROS = 50
_FOLDS = 4
_CHECKING_SHARE = 1 / 4
"""Of the ferns or trees, for the models that only cross-validate."""
_FLOOR = 0.1
"""Added to a posterior before its logarithm is taken, as a share of chance."""
_SCORE_SPECIMENS = 7
"""The scores themselves weigh this over the specimens in a class, as few of them fill the leaves poorly."""


def fit_score_learner(
    scores: Floats, examples: Labelling, learner: Learner, honest: NDArray[np.bool_] | None = None
) -> tuple[Archive, NDArray[np.intp]]:
    """(the core's ScoreLearner, each image's label by a learner that never saw it), from held-out scores.

    If only some images' scores are `honest`, those alone calibrate it, and the others' labels are given as
    −1.
    """
    (count, classes), labels, n_jobs = scores.shape, examples.labels, examples.n_jobs
    honest = np.ones(count, bool) if honest is None else honest
    scores = vouch_for_lone_specimens(scores, examples)
    means, gains = standardiser(scores, labels)
    standard = (scores - means) * gains
    table = softmax(_SHARPNESS * standard, axis=1).astype(np.float32)

    def grow(rows: Any, share: float) -> learn.TableFerns | learn.TableForest:
        return _grow(table[rows], labels[rows], learner, share, n_jobs, examples.seed)

    posteriors = np.full(scores.shape, 1 / classes)
    for fold in examples.folds(_FOLDS):
        if len(fold) < count:
            others = np.delete(np.arange(count), fold)
            posteriors[fold] = grow(others, _CHECKING_SHARE).predict(table[fold], execution(n_jobs))
    score_weight = _SCORE_SPECIMENS * float(np.mean(1 / examples.specimens_a_class.clip(1)))
    logits = np.log(posteriors + _FLOOR / classes) + score_weight * standard
    confidence = fit_sharpness(logits[honest], labels[honest], len(np.unique(examples.specimens[honest])))

    archive = Archive()
    archive.put_text("learner", learner.learner)
    archive.put_section(learner.learner, grow(slice(None), 1).archive())
    archive["means"], archive["gains"] = means.astype(np.float32), gains.astype(np.float32)
    archive["sharpness"], archive["floor"] = np.float32(_SHARPNESS), np.float32(_FLOOR / classes)
    archive["posterior_weight"], archive["score_weight"] = (
        np.float32(confidence),
        np.float32(confidence * score_weight),
    )
    return archive, np.where(honest, logits.argmax(axis=1), -1)


def vouch_for_lone_specimens(scores: Floats, examples: Labelling) -> Floats:
    """A class's only specimen was scored by a model without the class, so it gets the usual true score."""
    lone, targets = examples.lone, examples.targets > 0
    usual = np.clip(np.median(scores[~lone][targets[~lone]]), 0.2, 1) if not lone.all() else 0.5
    return np.where(lone[:, None], scores + usual * (targets - scores), scores)


def standardiser(scores: Floats, labels: NDArray[np.integer]) -> tuple[Floats, Floats]:
    """(means, gains) that put the classes' scores on one scale; ridge favours large and uniform classes."""
    weights = _balancing_weights(labels)
    means = np.average(scores, axis=0, weights=weights)
    deviations = np.sqrt(np.average((scores - means) ** 2, axis=0, weights=weights))
    least = _LEAST_DEVIATION / np.sqrt(len(means))
    # Ferns would find patterns even in rounding errors, so scores that vary no more than those are dropped.
    return means, (deviations > least / 20) / np.maximum(deviations, max(deviations.mean() / 4, least))


def standardised_loss(scores: Floats, labels: NDArray[np.integer]) -> float:
    """How poor held-out scores are, as the stack will see them."""
    means, gains = standardiser(scores, labels)
    return held_out_loss((scores - means) * gains, labels)


def _balancing_weights(labels: NDArray[np.integer]) -> NDArray[np.float32]:
    """Every class weighs the same, and the mean image 1."""
    weights = 1 / np.bincount(labels)[labels]
    balanced: NDArray[np.float32] = (weights / weights.mean()).astype(np.float32)
    return balanced


def _grow(
    table: NDArray[np.float32],
    labels: NDArray[np.integer],
    learner: Learner,
    share: float,
    n_jobs: int | None,
    seed: int,
) -> learn.TableFerns | learn.TableForest:
    classes, size = table.shape[1], max(1, round(learner.n_estimators * share))
    tests, ferns = learn.TableTests(), learn.FernSettings()
    tests.nonzeros = min(_NONZEROS, classes)
    ferns.ferns, ferns.bits, ferns.seed = size, learner.fern_bits, seed
    ferns.candidates = 1 if learner.tests == "random" else ferns.candidates
    examples = table, labels, classes, _balancing_weights(labels), tests
    if learner.learner == "ferns":
        return learn.TableFerns.fit(*examples, ferns, execution(n_jobs))
    forest = learn.ForestSettings()
    forest.trees, forest.seed = size, seed
    tree = forest.tree
    tree.candidates, tree.criterion, tree.thresholds = ferns.candidates, ferns.criterion, ferns.thresholds
    tree.max_depth, tree.min_split = learner.max_depth, min(10, max(2, len(labels) // classes // 2))
    return learn.TableForest.fit(*examples, forest, execution(n_jobs))
