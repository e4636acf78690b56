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
_MOST_SHARE = 2 / 3  # at which three slices count alike
_LEAST_SHARE, _USUAL_SHARE = 0.05, 0.6
_OBJECTION = 1.15  # times the least loss
_WIDTH, _MOST_PASSES = 1.7, 3  # of the smoothing, in gaps: detail finer than that has moved by the next slice


def fit_blend(examples: Examples, folds: Folds, data: CroppedSet) -> tuple[float, int] | None:
    """The share and passes of the core's Blend, if it helps."""
    judged = np.flatnonzero(folds.is_held_out)
    if len(judged) < _LEAST_JUDGED or np.ptp(examples.classes[judged]) == 0:
        return None
    passes = int(np.clip(np.log2(_WIDTH * examples.gap) - data.cascade.stages[-1].step_log2, 0, _MOST_PASSES))
    chosen = np.zeros(len(examples.classes), bool)
    chosen[judged[:: len(judged) // _MOST_JUDGED + 1]] = True
    found = data.map(partial(_evidence, chosen, passes), "comparing slices")
    evidence = np.concatenate([logs for _, logs in found], axis=2)
    order = np.concatenate([crop.examples[chosen[crop.examples]] for crop in data.crops])
    fit = partial(fit_fusion, classes=examples.classes[order], importance=examples.weights(order))
    (own, beside), _, loss = fit(evidence)
    if examples.is_sparse:  # a few strokes give a poor estimate, but can still object to the usual share
        usual = (1 - _USUAL_SHARE) * evidence[:1] + _USUAL_SHARE * evidence[1:]
        if fit(usual).loss < _OBJECTION * loss:
            return _USUAL_SHARE, passes
    share = min(_MOST_SHARE, float(beside / max(own + beside, 1e-9)))
    return (share, passes) if share >= _LEAST_SHARE else None


def _evidence(chosen: NDArray[np.bool_], passes: int, view: View) -> NDArray[np.float32]:
    """(own, wholly blended) × classes × pixels of log posteriors."""
    pixels, own = view.crop.pixels[chosen[view.crop.examples]], view.result(0)
    lattices = own, own.blended(view.result(-1), view.result(1), 1, passes)
    posteriors = np.stack([view.scene.interpolate(lattice, pixels, 0).T for lattice in lattices])
    return np.asarray(np.log(posteriors + native.POSTERIOR_FLOOR), np.float32)
