"""Choosing how a stage's posteriors are smoothed, fused and interpolated, by their held-out log loss."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import segment_training as native
from fernery.training.pixels.examples import Examples
from fernery.training.pixels.folds import Folds
from fernery.training.pixels.fusion import Fusion, fit_fusion
from fernery.training.pixels.held_out import CroppedSet, Raw, View
from fernery.training.pixels.skill import beats_chance

# How strongly edges hold posteriors back, over the square of the images' contrast.
SMOOTHING_SHARPNESS, EDGE_SHARPNESS = 10.0, 20.0
PRIOR_TERMS = 3
# From the core's terms to those whose weights may not be negative: a window's lead over the picture's mean
# window, the whole picture, and that mean.
_PRIOR_EVIDENCE = np.array([[1, 0, -1], [0, 1, 0], [0, 0, 1]], np.float32)
_WIDEST_SMOOTHING_LOG2 = 6  # in pixels
_MOST_JUDGED = 400_000  # pixels × classes
_LEAST_JUDGED = 50
_EASY_LOSS = 0.1


class Refinement(NamedTuple):
    archive: Archive
    loss: float  # NaN if nothing could be held out
    edge_sharpness: float  # for interpolation, should this stage be the last
    prior_gain: float  # the loss that the prior removed
    learned: bool | None  # whether held-out pixels were labelled clearly better than by chance


class _Trial(NamedTuple):
    """Classes × pixels of log posteriors."""

    smoothed: NDArray[np.float32]  # (plain, along edges) × passes of them
    others: NDArray[np.float32]  # the networks' logits, then the stage before
    raw: Raw


def fit_refinement(examples: Examples, folds: Folds, data: CroppedSet, stage: native.Stage) -> Refinement:
    """The stage's own posteriors are kept in `data`, for the passes that follow."""
    judged = np.flatnonzero(folds.is_held_out)
    judged = judged[:: len(judged) * max(32, examples.class_count) // _MOST_JUDGED // 2 + 1]
    sharpness, edges = (value / examples.contrast**2 for value in (SMOOTHING_SHARPNESS, EDGE_SHARPNESS))
    if len(judged) < _LEAST_JUDGED or np.ptp(examples.classes[judged]) == 0:
        plain = Fusion(np.ones(1), np.zeros(examples.class_count), np.nan)
        return Refinement(_archive(1, sharpness, plain), np.nan, edges, 0, None)

    # Strokes inside regions always ask for more smoothing, which small things would not survive.
    step_log2 = data.cascade.step_log2
    most = (
        2
        if examples.mask_classes.from_strokes
        else min(native.MAX_SMOOTHING_PASSES, _WIDEST_SMOOTHING_LOG2 - step_log2)
    )
    chosen = np.zeros(len(examples.classes), bool)
    chosen[judged] = True
    work = partial(_try_passes, stage, step_log2, chosen, most, (sharpness, edges))
    numbers, smoothed, others = [], [], []
    for crop, trial in data.map(work, "judging on held-out pixels"):
        data.keep(crop, trial.raw)
        numbers.append(crop.examples[chosen[crop.examples]])
        smoothed.append(trial.smoothed)
        prior = _prior_at(data.notes[crop.number].prior, examples, crop.source, numbers[-1])
        others.append(np.concatenate([trial.others, prior]))
    order = np.concatenate(numbers)
    (blind, guided), rest = np.concatenate(smoothed, axis=-1), np.concatenate(others, axis=-1)
    if (folds.of_examples == native.NO_FOLD).any():
        rest[0] = 0  # networks slight a rare class, and this one could not object
    fit = partial(fit_fusion, classes=examples.classes[order], importance=examples.weights(order))

    passes, best = 0, fit(np.concatenate([guided[:1], rest]))
    while passes < most:
        fusion = fit(np.concatenate([guided[passes + 1][None], rest]), start=best)
        if fusion.loss > 0.999 * best.loss:
            break
        passes, best = passes + 1, fusion
    # Easy pixels lie far from any outline, so they say nothing against following the edges.
    if (fusion := fit(np.concatenate([blind[passes][None], rest]), start=best)).loss < best.loss > _EASY_LOSS:
        best, edges = fusion, 0.0
    gain = fit(np.stack([guided[passes], *rest[:2]])).loss - best.loss if len(rest) > 2 else 0.0
    evidence = np.concatenate([(guided if edges else blind)[passes][None], rest])
    scores = np.tensordot(best.weights, evidence, 1) + best.biases[:, None]
    scores[~np.isin(np.arange(len(scores)), examples.classes[order])] = -np.inf
    learned = beats_chance(scores.argmax(axis=0), examples.classes[order], folds.units[order])
    if examples.mask_classes.from_strokes:  # the painted pixels say nothing of how common a class is
        best = best._replace(biases=np.zeros(examples.class_count))
    return Refinement(_archive(passes, sharpness, best), best.loss, edges, gain, learned)


def _archive(passes: int, sharpness: float, fusion: Fusion) -> Archive:
    weights = np.pad(fusion.weights, (0, 3 + PRIOR_TERMS - len(fusion.weights)))
    weights[3:] = weights[3:] @ _PRIOR_EVIDENCE
    # Where held-out pixels defeat the forest, it is still the best guess for images like those it saw.
    weights[0] = max(weights[0], 0.25 - weights[2])
    archive = Archive()
    archive["passes"], archive["sharpness"] = np.int32(passes), np.float32(sharpness)
    archive["weights"], archive["biases"] = weights.astype(np.float32), fusion.biases.astype(np.float32)
    return archive


def _try_passes(
    stage: native.Stage,
    step_log2: int,
    chosen: NDArray[np.bool_],
    most: int,
    sharpness: tuple[float, float],
    view: View,
) -> _Trial:
    pixels = view.crop.pixels[chosen[view.crop.examples]]

    def logs(lattice: native.Lattice, edges: float) -> NDArray[np.float32]:
        posteriors = view.scene.interpolate(lattice, pixels, edges).T
        return np.asarray(np.log(posteriors + native.POSTERIOR_FLOOR), np.float32)

    lattice = view.classify(stage, step_log2)
    raw, smoothed = (lattice.posteriors(), lattice.logits()), []
    logits = view.scene.interpolate(native.Lattice(step_log2, raw[1]), pixels, 0).T
    for passes in range(most + 1):
        if passes:
            view.scene.smooth(lattice, passes - 1, sharpness[0])
        smoothed.append([logs(lattice, 0), logs(lattice, sharpness[1])])
    earlier = np.zeros_like(logits) if view.earlier is None else logs(view.earlier, 0)
    return _Trial(np.array(smoothed).swapaxes(0, 1), np.stack([logits, earlier]), raw)


def _prior_at(
    prior: NDArray[np.float32], examples: Examples, source: int, numbers: NDArray[np.int64]
) -> NDArray[np.float32]:
    """Terms × classes × pixels of an image's grid, which is bilinear between the centres of its cells."""
    if not prior.size:
        return np.zeros((0, examples.class_count, len(numbers)), np.float32)
    side = len(prior)
    places = ((examples.pixels[numbers] + 0.5) * side / examples.shapes[source][::-1] - 0.5).clip(0, side - 1)
    across, down = np.maximum(0, 1 - np.abs(places.T[..., None] - np.arange(side)))
    shares = (down[:, :, None] * across[:, None]).reshape(len(numbers), side * side).astype(np.float32)
    return np.tensordot((prior.reshape(side * side, *prior.shape[2:]) @ _PRIOR_EVIDENCE.T).T, shares.T, 1)
