"""The small network's outputs and gradient against a naive one in double precision."""

from itertools import pairwise

import numpy as np
import pytest

from fernery import _core
from fernery._core import conv_net

LAYERS = [(4, 2, 1, 16), (3, 1, 1, 48), (3, 2, 1, 32), (3, 1, 0, 16)]
SIDE, MEANS, GAINS = 11, (100, 20, 128), (0.01, 0.005, 0.02)


def layer_shapes():
    channels = [len(MEANS), *(filters for *_, filters in LAYERS)]
    return [
        (reach * reach * c + 1, filters) for (reach, *_, filters), c in zip(LAYERS, channels, strict=False)
    ]


def random_weights(generator):
    return np.concatenate([generator.normal(0, s[0] ** -0.5, s).ravel() for s in layer_shapes()])


def archive_of(weights, layers=LAYERS):
    archive = _core.Archive()
    archive["side"], archive["layers"] = np.int32(SIDE), np.int32(layers)
    archive["means"], archive["gains"], archive["weights"] = map(np.float32, (MEANS, GAINS, weights))
    return archive


def naive(patches, weights):
    values = (patches - np.array(MEANS)) * GAINS
    for (reach, stride, pad, _), shape in zip(LAYERS, layer_shapes(), strict=True):
        own, weights = weights[: np.prod(shape)].reshape(shape), weights[np.prod(shape) :]
        padded = np.pad(values, ((0, 0), (pad, pad), (pad, pad), (0, 0)))
        views = np.lib.stride_tricks.sliding_window_view(padded, (reach, reach), (1, 2))[
            :, ::stride, ::stride
        ]
        sums = np.moveaxis(views, 3, 5).reshape(*views.shape[:3], -1) @ own[:-1] + own[-1]
        values = np.maximum(sums, 0)
    return sums.reshape(len(patches), -1)


def test_outputs_and_gradient_match_the_formula(simd_level):
    generator = np.random.default_rng(0)
    weights, patches = random_weights(generator), generator.integers(0, 256, (11, SIDE, SIDE, 3), np.uint8)
    net, slopes = conv_net.Learner(archive_of(weights)), generator.normal(size=(11, 16))
    np.testing.assert_allclose(net.forward(patches, _core.Execution(2)), naive(patches, weights), atol=1e-5)

    gradient = net.gradient(slopes, _core.Execution(2))
    ends = np.cumsum([0, *map(np.prod, layer_shapes())])
    for start, end in pairwise(ends):
        step = np.zeros(len(weights))
        step[start:end] = generator.normal(0, 1e-8, end - start)
        change = ((naive(patches, weights + step) - naive(patches, weights - step)) * slopes).sum() / 2
        assert gradient @ step == pytest.approx(change, rel=1e-3)


@pytest.mark.parametrize("last", [(2, 1, 0, 16), (4, 1, 0, 16), (3, 0, 0, 16), (3, 1, 0, 15), (3, 1, 0, 32)])
def test_layers_that_do_not_fit_are_refused(last):
    with pytest.raises(_core.ModelError):
        conv_net.Learner(archive_of(random_weights(np.random.default_rng(0)), [*LAYERS[:-1], last]))
