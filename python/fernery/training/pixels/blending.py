"""How much a slice's last posteriors take from the slices on either side, by held-out log loss."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from fernery._core import segment_training as native
from fernery.training.pixels.examples import Examples
from fernery.training.pixels.folds import Folds
from fernery.training.pixels.fusion import fit_fusion
from fernery.training.pixels.held_out import CroppedSet, View

_MOST_JUDGED, _LEAST_JUDGED = 20_000, 50
_MOST_EVIDENCE, _MOST_SHARES = 2**22, 16  # further classes have one share between them
_MOST_SHARE = 2 / 3  # at which three slices count alike
_LEAST_SHARE = 0.05


def fit_blend(examples: Examples, folds: Folds, data: CroppedSet) -> list[float]:
    """The shares for the core's Lattice::blend, or none.

    Each class has its own, since a body goes on in the next slice where a thin sheet has moved.
    """
    judged, count = np.flatnonzero(folds.of_examples != native.NO_FOLD), examples.class_count
    if len(judged) < _LEAST_JUDGED or np.ptp(examples.classes[judged]) == 0:
        return []
    members = np.arange(min(count, _MOST_SHARES))[:, None] == np.arange(count).clip(0, _MOST_SHARES - 1)
    chosen = np.zeros(len(examples.classes), bool)
    chosen[judged[:: len(judged) // min(_MOST_JUDGED, _MOST_EVIDENCE // members.size) + 1]] = True
    found = data.map(partial(_evidence, chosen), "comparing slices")
    own, beside = np.concatenate([logs for _, logs in found], axis=2)
    order = np.concatenate([crop.examples[chosen[crop.examples]] for crop in data.crops])
    evidence = np.concatenate([own[None], members[..., None] * (beside - own)])
    weights = fit_fusion(evidence, examples.classes[order], examples.weights(order)).weights
    shares = np.minimum(_MOST_SHARE, weights[1:] / max(weights[0], 1e-9)) @ members
    return list(shares.tolist()) if shares.max() >= _LEAST_SHARE else []


def _evidence(chosen: NDArray[np.bool_], view: View) -> NDArray[np.float32]:
    """(own, beside) × classes × pixels of log posteriors."""
    pixels = view.crop.pixels[chosen[view.crop.examples]]
    before, own, after = (view.scene.interpolate(view.result(offset), pixels, 0).T for offset in (-1, 0, 1))
    return np.asarray(np.log(np.stack([own, (before + after) / 2]) + native.POSTERIOR_FLOOR), np.float32)
