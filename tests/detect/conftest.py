import numpy as np
import pytest

import fernery
from fernery.detect.demo import draw_scene


def garden(seed, count):
    generator = np.random.default_rng(seed)
    scenes = [draw_scene(generator, (128, 96), (24, 34)) for _ in range(count)]
    return [list(column) for column in zip(*scenes, strict=True)]


@pytest.fixture(scope="session")
def training():
    """(images, boxes, labels), with about ten boxes of each of two classes."""
    return garden(0, 6)


@pytest.fixture(scope="session")
def testing():
    return garden(1, 6)


@pytest.fixture(scope="session")
def detector(training):
    return fernery.Detector(n_estimators=64, n_jobs=1).fit(*training)
