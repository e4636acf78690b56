"""Learning the core's TextureWords from the training images, painted or not."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import segment_training as native
from fernery.features.k_means import k_means
from fernery.training.pixels.box_tests import IMAGE, WORD_COUNT, centred_tests, word_inputs
from fernery.training.pixels.held_out import CroppedSet, View

_SAMPLES, _MOST_CROPS, _ROUNDS = 4000, 24, 6
_BYTES_IN_DEVIATION = 14  # so that 7 bits hold 4.5 deviations either way


def learn_words(data: CroppedSet, channels: int, rng: np.random.Generator) -> Archive:
    """Clusters of standardised planes. A word's share falls by e over the mean square within clusters."""
    planes, crops = word_inputs(channels), data.crops[:: len(data.crops) // _MOST_CROPS + 1]
    work = partial(_sample, centred_tests(IMAGE, native.WORD_LEVEL, planes), _SAMPLES // len(crops))
    values = np.concatenate([found for _, found in data.map(work, "learning words", crops)], axis=1).T
    mean, gain = values.mean(axis=0), _BYTES_IN_DEVIATION / (values.std(axis=0) + 8)
    points = np.rint((values - mean) * gain + 64).clip(0, 127).astype(np.uint8)
    centres, nearest = k_means(np.pad(points, [(0, 0), (0, -len(planes) % 4)]), WORD_COUNT, rng, _ROUNDS)
    centres = centres[:, : len(planes)].astype(np.float64)
    spread = ((points - centres[nearest]) ** 2).sum(axis=1).mean() + 1
    centres -= 64
    slopes = 2 * centres * gain
    biases = -(centres**2).sum(axis=1) - slopes @ mean
    archive = Archive()
    archive["planes"] = np.array(planes, np.int32)
    archive["weights"] = (np.vstack([slopes.T, biases]) / (spread * np.log(2))).astype(np.float32)
    return archive


def _sample(tests: NDArray[np.int16], count: int, view: View) -> NDArray[np.int16]:
    return view.scene.respond(tests, view.crop.scattered(count))
