"""The verifier's small convolutional network, and its optimiser. The core has both of its passes."""

import numpy as np
from numpy.typing import NDArray

from fernery import _core
from fernery._core import conv_net
from fernery.parallel import execution

SIDE = 32  # pixels of a patch
# Filter side, stride, padding, filters.
_LAYERS = [
    (4, 2, 1, 16),
    (3, 1, 1, 16),
    (3, 2, 1, 32),
    (3, 1, 1, 32),
    (3, 2, 1, 64),
    (3, 1, 1, 64),
    (4, 1, 0, 64),
]
_RUN = 16  # a layer's filters come in multiples of this
_RATE, _PLAIN_RATE, _DECAY = 0.02, 0.003, 0.05
_MOMENTUM, _SQUARES = 0.9, 0.99

Floats = NDArray[np.float32]


class Network:
    """Hidden layers step along their orthogonalised momentum (Muon); biases and the last layer, by Adam."""

    def __init__(
        self, sample: NDArray[np.uint8], outputs: int, random: np.random.Generator, n_jobs: int | None
    ) -> None:
        """`sample` has some patches, whose channels set the scale of the input."""
        layers = np.array([*_LAYERS, (1, 1, 0, -(-outputs // _RUN) * _RUN)], np.int32)
        inputs = layers[:, 0] ** 2 * np.array([sample.shape[3], *layers[:-1, 3]])
        self._shapes = list(zip(inputs + 1, layers[:, 3], strict=True))
        self._weights, self._momentum, self._squares = np.zeros((3, (inputs + 1) @ layers[:, 3]), np.float32)
        for layer in self._layers(self._weights)[:-1]:
            layer[:-1] = random.normal(0, (2 / len(layer)) ** 0.5, layer[:-1].shape)
        self._archive, self._threads, self._steps = _core.Archive(), execution(n_jobs), 0
        self._archive["side"], self._archive["layers"] = np.int32(SIDE), layers
        self._archive["means"] = np.float32(sample.mean(axis=(0, 1, 2)))
        self._archive["gains"] = np.float32(1 / (sample.std(axis=(0, 1, 2)) + 2))
        self._archive["weights"] = self._weights
        self._native = conv_net.Learner(self._archive)

    def forward(self, patches: NDArray[np.uint8]) -> Floats:
        return self._native.forward(patches, self._threads)

    def step(self, slopes: Floats, pace: float) -> None:
        """Lowers a loss with these slopes in the last outputs. The pace scales the step, and is at most 1."""
        gradient = self._native.gradient(slopes, self._threads)
        self._steps += 1
        self._momentum += (1 - _MOMENTUM) * (gradient - self._momentum)
        arrays = map(self._layers, (self._weights, gradient, self._momentum, self._squares))
        for number, (weights, slope, momentum, squares) in enumerate(zip(*arrays, strict=True)):
            plain = slice(None) if number == len(_LAYERS) else slice(-1, None)
            squares[plain] += (1 - _SQUARES) * (slope[plain] ** 2 - squares[plain])
            spread = np.sqrt(squares[plain] / (1 - _SQUARES**self._steps)) + 1e-8
            weights[plain] -= pace * _PLAIN_RATE * momentum[plain] / spread
            if number < len(_LAYERS):
                ahead = _MOMENTUM * momentum[:-1] + (1 - _MOMENTUM) * slope[:-1]
                weights[:-1] *= 1 - pace * _RATE * _DECAY
                weights[:-1] -= pace * _RATE * _orthogonal(ahead)
        self._native.set_weights(self._weights)

    def archive(self, output_gains: NDArray[np.float64]) -> _core.Archive:
        """Its arrays, with the first few outputs multiplied by these."""
        archive, weights = self._archive.copy(), self._weights.copy()
        self._layers(weights)[-1][:, : len(output_gains)] *= output_gains
        archive["weights"] = weights
        return archive

    def _layers(self, values: Floats) -> list[Floats]:
        """Views with a row for each of a layer's inputs, and a last one for its biases."""
        pieces = np.split(values, np.cumsum([rows * filters for rows, filters in self._shapes[:-1]]))
        return [piece.reshape(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]


def _orthogonal(matrix: Floats) -> Floats:
    """The matrix with its singular values brought near 1, by Newton-Schulz steps on its small Gram matrix."""
    gram = matrix.T @ matrix
    length = float(np.trace(gram)) + 1e-20
    gram /= length
    product = identity = np.eye(len(gram), dtype=np.float32)
    for _ in range(4):
        factor = 3.4445 * identity - 4.775 * gram + 2.0315 * gram @ gram
        product, gram = product @ factor, factor @ gram @ factor
    return np.asarray(matrix @ (product / length**0.5))
