"""What held-out images say of a classifier: its accuracy, with an interval, and what is familiar to it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery.classify.labelled_set import Labelling
from fernery.classify.score_learner import vouch_for_lone_specimens
from fernery.evaluation.classification import mean_class_rate, rate_interval
from fernery.training.quantising import Floats

_MOST_KEPT = 1000
_GAIN_POWER, _LEAST_SUPPORT = 0.75, 0.2
"""A class's support is divided by this power of its usual one, which is at least this share of the mean."""
_USUAL_QUANTILE = 0.7
"""Evidence is usual from this quantile over the root of the number of classes: among many, a stranger's
margin is small anyway."""
_STRANGE_SHARE = 0.6
"""Of the usual evidence."""


class HeldOut(NamedTuple):
    """Answers for training images, each from a model that never saw its specimen."""

    examples: Labelling
    labels: NDArray[np.integer]
    """−1 for an image that was not tested."""
    supports: Floats
    """As the core's Familiarity takes them."""
    other_specimens: int = 0
    """Those of a large set that are not among the examples."""

    def write(self, archive: Archive) -> None:
        examples = self.examples
        tested = ~examples.lone & (self.labels >= 0)
        rate, interval = np.nan, (np.nan, np.nan)
        if tested.any():
            rate = mean_class_rate(examples.labels[tested], self.labels[tested])
            interval = rate_interval(rate, examples.labels[tested], examples.specimens[tested])
        archive["cv_score"], archive["cv_interval"] = np.float64(rate), np.array(interval)
        archive["specimens"] = np.int32(examples.n_specimens + self.other_specimens)
        archive.put_section("familiarity", self._familiarity(self.labels >= 0))

    def _familiarity(self, tested: NDArray[np.bool_]) -> Archive:
        supports, labels = vouch_for_lone_specimens(self.supports, self.examples), self.examples.labels
        own = np.bincount(labels, supports[np.arange(len(labels)), labels]) / np.bincount(labels)
        gains = own.clip(max(_LEAST_SUPPORT * own.mean(), 1e-3)) ** -_GAIN_POWER
        evidence = np.sort((supports[tested] * gains).max(axis=1))
        usual = np.quantile(evidence, _USUAL_QUANTILE / np.sqrt(len(gains)))
        strange = min(_STRANGE_SHARE * usual, usual)
        kept = min(len(evidence), _MOST_KEPT)
        archive = Archive()
        archive["gains"] = gains.astype(np.float32)
        archive["held_out"] = evidence[((np.arange(kept) + 0.5) * len(evidence) / kept).astype(int)].astype(
            np.float32
        )
        archive["strange"], archive["usual"] = np.float32(strange), np.float32(usual)
        return archive


class Trained(NamedTuple):
    """What a method's recipe gives."""

    section: Archive
    held_out: HeldOut
    regions: Floats | None = None
    """Those that it was trained on, in the images' pixels."""
