"""A stage's networks, from the bytes of its tests to the classes. Each leaves one fold out.

They are trained side by side on the same batches, with dropout on the tests (Srivastava et al., 2014) and
AdaGrad's scaling of the steps (Duchi et al., 2011).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core.segment_training import FOLDS, UNIT_BLOCK
from fernery.features.rounding import round_to_bytes

Floats = NDArray[np.float32]

_BATCH, _LEAST_STEPS = 256, 100
_RATE = 0.012  # at the start; it falls evenly to nothing
_KEPT = 0.75  # of the tests, in each batch
_LEAST_SPREAD = 4  # in bytes, so that the rounding of a nearly constant test is not taken for a signal
_MOST_BLOCKS = 4
_LEAST_STEP = 1e-8  # of a unit's whole weights; decay takes an idle unit's to nothing


class _Layers(NamedTuple):
    weights: Floats  # tests × the units of all the networks
    biases: Floats  # those units × 1
    outputs: Floats  # networks × classes × units
    output_biases: Floats  # networks × classes × 1


def fit_networks(
    values: NDArray[np.uint8],
    classes: NDArray[np.int32],
    class_count: int,
    weights: Floats,
    folds: NDArray[np.int8],
    rng: np.random.Generator,
    decay: float = 0,
    units: int | None = None,
    epochs: int = 4,
) -> Archive:
    """The archive of the core's Networks. `values` is tests × examples.

    `decay` times half the square of each weight is added to the mean loss. `units` is a multiple of
    UNIT_BLOCK.
    """
    order = _shuffled_by_weight(weights, rng)
    values, labels = values.take(order, axis=1), classes[order]
    seen = folds[order] != np.arange(FOLDS)[:, None, None]
    sample = values[:, : 8 * _BATCH].astype(np.float32)
    means, scales = (
        sample.mean(axis=1, keepdims=True),
        1 / (sample.std(axis=1, keepdims=True) + _LEAST_SPREAD),
    )

    units = units or UNIT_BLOCK * min(_MOST_BLOCKS, 1 + class_count // 6)
    layers = _random_layers(len(values), units, class_count, rng)
    squares = [np.full_like(layer, 1e-12) for layer in layers]
    steps = max(_LEAST_STEPS, epochs * len(classes) // _BATCH)
    for step in range(steps):
        start = rng.integers(len(order) - _BATCH + 1)
        batch, kept = slice(start, start + _BATCH), rng.permutation(len(values))[: round(_KEPT * len(values))]
        inputs = values[kept, batch].astype(np.float32)
        inputs -= means[kept]
        inputs *= scales[kept] / _KEPT
        thinned = layers._replace(weights=layers.weights[kept])
        truth = labels[batch] == np.arange(class_count)[:, None]
        gradients = _gradients(thinned, inputs, truth, seen[..., batch])
        if decay:
            gradients.weights[:] += decay * _BATCH * thinned.weights
            gradients.outputs[:] += decay * _BATCH * layers.outputs
        rate = _RATE * (1 - step / steps) * (step + 1) ** 0.5
        changed: list[NDArray[np.int64] | slice] = [kept, *[slice(None)] * 3]
        for layer, square, gradient, rows in zip(layers, squares, gradients, changed, strict=True):
            square[rows] = total = square[rows] + gradient**2
            layer[rows] -= rate * gradient / np.sqrt(total)
    return _archive(layers, means, scales)


def _shuffled_by_weight(weights: Floats, rng: np.random.Generator) -> NDArray[np.int64]:
    """The examples' numbers, each about as often as its weight says, and enough for several batches."""
    ends, count = weights.cumsum(dtype=np.float64), max(len(weights), 4 * _BATCH)
    return rng.permutation(np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count))


def _random_layers(tests: int, units: int, class_count: int, rng: np.random.Generator) -> _Layers:
    return _Layers(
        rng.normal(0, 0.5 / tests**0.5, (tests, FOLDS * units)).astype(np.float32),
        np.zeros((FOLDS * units, 1), np.float32),
        rng.normal(0, 0.7 / units**0.5, (FOLDS, class_count, units)).astype(np.float32),
        np.zeros((FOLDS, class_count, 1), np.float32),
    )


def _gradients(layers: _Layers, inputs: Floats, truth: NDArray[np.bool_], seen: NDArray[np.bool_]) -> _Layers:
    """Of the sum of each network's log loss on the examples that it may see. Examples are columns."""
    count = inputs.shape[1]
    units = np.maximum(layers.weights.T @ inputs + layers.biases, 0).reshape(FOLDS, -1, count)
    logits = layers.outputs @ units + layers.output_biases
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -20))  # clear of slow denormals
    errors = (odds / odds.sum(axis=1, keepdims=True) - truth) * seen
    blame = (layers.outputs.swapaxes(1, 2) @ errors * (units > 0)).reshape(-1, count)
    return _Layers(
        inputs @ blame.T,
        blame.sum(axis=1, keepdims=True),
        errors @ units.swapaxes(1, 2),
        errors.sum(axis=2, keepdims=True),
    )


def _archive(layers: _Layers, means: Floats, scales: Floats) -> Archive:
    """The core takes halved bytes and whole weights, and each class's logit less the first class's."""
    whole, steps = round_to_bytes((2 * scales * layers.weights).T)
    gains = steps[:, None].clip(_LEAST_STEP)
    typical = means / 2 - 0.25  # halving drops a quarter, on average
    biases = layers.biases / gains - whole.astype(np.float32) @ typical
    outputs = np.concatenate([layers.outputs * gains.reshape(FOLDS, 1, -1), layers.output_biases], axis=2)
    archive = Archive()
    archive["weights"] = whole.reshape(FOLDS, -1, len(means))
    archive["biases"], archive["outputs"] = biases.reshape(FOLDS, -1), outputs[:, 1:] - outputs[:, :1]
    return archive
