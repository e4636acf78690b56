"""Which tests a stage draws on. That depends on how much is labelled.

A few strokes cannot support tests at particular offsets and directions: those fit the places painted. So
strokes get the words and filters at the pixel itself, with a few tests of its nearest neighbours.
"""

import numpy as np

from fernery._core import segment_training as native
from fernery.training.pixels.box_tests import (
    CONTEXT,
    IMAGE,
    Tests,
    centred_tests,
    draw_tests,
    image_planes,
    word_tests,
)
from fernery.training.pixels.examples import Examples
from fernery.training.pixels.held_out import CroppedSet

_NEAR_TESTS, _NEAR_LEVELS = 40, 2


def draw_pool(examples: Examples, data: CroppedSet, effort: int, rng: np.random.Generator) -> Tests:
    """The tests of the stage that follows those in `data`."""
    tests = [word_tests(examples.channels)] if data.cascade.words.names() else []
    # The second of two classes says nothing new.
    planes, finest = (
        range(examples.class_count if examples.class_count > 2 else 1),
        max(1, data.cascade.step_log2),
    )
    levels = range(finest, min(finest + 3, native.LEVELS))
    if examples.is_sparse:
        near = image_planes(examples.channels, range(_NEAR_LEVELS))
        tests.append(draw_tests(rng, effort * _NEAR_TESTS, IMAGE, near, centred=0))
        tests += [centred_tests(CONTEXT, level, planes) for level in levels if data.cascade.stages]
        return np.concatenate(tests)

    count = effort * min(600, 400 + 10 * examples.class_count + 10 * examples.channels) - sum(map(len, tests))
    count = max(count, _NEAR_TESTS) // (2 if data.cascade.stages else 1)
    tests.append(draw_tests(rng, count, IMAGE, image_planes(examples.channels, range(native.LEVELS))))
    if data.cascade.stages:
        # A place matters only in pictures of whole scenes.
        places = [
            examples.class_count + axis for axis in range(native.PLACE_PLANES) if data.notes[0].prior.size
        ]
        context = dict.fromkeys(levels, (*planes, *places))
        tests.append(draw_tests(rng, count, CONTEXT, context, min(0.5, 4 * len(planes) / count)))
    return np.concatenate(tests)
