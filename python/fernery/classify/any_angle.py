"""Decides on held-out images whether a set is better described upright or for any angle.

A description for any angle forgets pose, which tells upright classes apart. So it must win clearly, and must
not merge two classes that the upright one keeps apart, as it would those that differ by a turn or a mirror.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from fernery.classify.labelled_set import LabelledSet, Labelling
from fernery.classify.score_learner import standardiser
from fernery.classify.specimens import excerpt, with_described_copies
from fernery.training.calibration import fit_sharpness
from fernery.training.descriptions import Describer, Descriptions
from fernery.training.quantising import Floats
from fernery.training.ridge import FOLDS, Ridge, gram

_TRIAL_IMAGES, _TRIAL_CLASSES = 256, 12
"""Most upright sets are known by so few."""
_LEAST_GAIN, _LEAST_SHARE, _STANDARD_ERRORS = 0.03, 0.1, 1.5
"""What the mean loss must fall by: in nats, as a share of itself, and in the errors of that fall."""
_MERGED = (0.3, 2), (0.4, 1)
"""Two classes have merged if such a share of their specimens is mixed up, and that is so many errors more
than before. Near a half, the description cannot tell them apart at all."""


class Described(NamedTuple):
    examples: LabelledSet
    rows: Descriptions

    @classmethod
    def of(cls, examples: LabelledSet, rows: Descriptions) -> "Described":
        """It finds the copies among them."""
        return cls(with_described_copies(examples, excerpt(rows), examples.describer.priors), rows)


def better_description(
    upright: Described, learn_describer: Callable[[], Describer], describe: Callable[..., Descriptions]
) -> Described:
    """`learn_describer` gives one for any angle, and describe(describer, some rows) those images' rows."""
    everything = np.arange(len(upright.rows.bytes))
    chosen, trial = upright.examples.sample(_TRIAL_IMAGES, _TRIAL_CLASSES)
    is_partial = len(chosen) < len(everything)
    few = Described(trial, upright.rows.take(chosen)) if is_partial else upright
    if _losses(_held_out(few, trial), trial).mean() < 2 * _LEAST_GAIN:
        return upright
    describer = learn_describer()
    turned = Described.of(replace(trial, describer=describer), describe(describer, chosen))
    if not _wins(turned, few, 1 if is_partial else _STANDARD_ERRORS):
        return upright
    if not is_partial:
        return turned
    turned = Described.of(replace(upright.examples, describer=describer), describe(describer, everything))
    return turned if _wins(turned, upright, _STANDARD_ERRORS) else upright


def _wins(turned: Described, upright: Described, standard_errors: float) -> bool:
    examples = turned.examples  # its specimens include turned shots
    new, old = _held_out(turned, examples), _held_out(upright, examples)
    before = _losses(old, examples)
    gains = before - _losses(new, examples)
    error = gains.std() / np.sqrt(max(examples.n_specimens - 1, 1))
    needed = max(_LEAST_GAIN, _LEAST_SHARE * before.mean(), standard_errors * error)
    return bool(gains.mean() > needed) and not _merges_classes(new, old, examples)


def _held_out(described: Described, examples: Labelling) -> Floats:
    """Calibrated log probabilities, with the parts' prior weights."""
    kernel = gram(described.rows, described.rows, described.examples.describer.priors, examples.n_jobs)
    scores = Ridge(kernel, examples.targets).held_out(examples.folds(FOLDS))
    means, gains = standardiser(scores, examples.labels)
    standard = (scores - means) * gains
    return np.asarray(log_softmax(fit_sharpness(standard, examples.labels) * standard, axis=1))


def _losses(logs: Floats, examples: Labelling) -> Floats:
    return np.asarray(-logs[np.arange(len(logs)), examples.labels])


def _merges_classes(new: Floats, old: Floats, examples: Labelling) -> bool:
    weights = 1 / np.bincount(examples.specimens)[examples.specimens]

    def mixed_up(logs: Floats) -> Floats:
        counts = np.zeros((examples.n_classes,) * 2)
        np.add.at(counts, (examples.labels, logs.argmax(axis=1)), weights)
        np.fill_diagonal(counts, 0)
        return counts + counts.T

    now, before, sizes = mixed_up(new), mixed_up(old), examples.specimens_a_class
    shares, errors = (
        now / (2 * np.minimum(sizes[:, None], sizes)),
        (now - before) / np.sqrt(now + before + 1e-9),
    )
    return any(((shares >= share) & (errors > least)).any() for share, least in _MERGED)
