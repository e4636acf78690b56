"""Which tests a stage draws on. That depends on how much is labelled.

A few strokes cannot support tests at particular offsets and directions: those fit the places painted. So
strokes get the words and filters at the pixel itself, with a few tests of its nearest neighbours.
"""

from functools import partial

import numpy as np

from fernery._core import segment_training as native
from fernery.training.pixels.box_tests import (
    CONTEXT,
    IMAGE,
    Tests,
    centred_tests,
    draw_tests,
    either_side,
    image_planes,
    word_tests,
)
from fernery.training.pixels.examples import Examples
from fernery.training.pixels.held_out import CroppedSet

_NEAR_TESTS, _NEAR_LEVELS = 40, 2
# In slices. What the later stages read adds to the first one's, and all of it must be kept in memory.
_LATER_REACH = 4
_THICK = 3  # a gap across which filters see other things, so that only the blend is of use
_VOLUME_LEVELS = 5  # wider boxes would leave a volume's small tiles mostly margin


def draw_pool(examples: Examples, data: CroppedSet, effort: int, rng: np.random.Generator) -> Tests:
    """The tests of the stage that follows those in `data`."""
    tests = [word_tests(examples.channels)] if data.cascade.words.names() else []
    # The second of two classes says nothing new.
    planes = range(examples.class_count if examples.class_count > 2 else 1)
    finest = max(1, data.cascade.stages[-1].step_log2 if data.cascade.stages else 0)
    levels = range(finest, min(finest + 3, native.LEVELS))
    # A box of over an eighth of a slice mostly tells the place, which a few volumes cannot teach.
    widest = (
        min(_VOLUME_LEVELS, max(3, examples.narrowest.bit_length() - 3)) if examples.gap else native.LEVELS
    )
    reach = _LATER_REACH if data.cascade.stages or examples.is_sparse else native.SLICE_REACH
    draw = partial(draw_tests, rng, gap=examples.gap, reach=reach)
    if examples.is_sparse:
        if 0 < examples.gap < _THICK and tests:
            tests.append(either_side(tests[0], examples.gap, reach))
        near = image_planes(examples.channels, range(_NEAR_LEVELS))
        tests.append(draw(effort * _NEAR_TESTS, IMAGE, near, centred=0))
        tests += [centred_tests(CONTEXT, level, planes) for level in levels if data.cascade.stages]
        return np.concatenate(tests)

    count = effort * min(600, 400 + 10 * examples.class_count + 10 * examples.channels) - sum(map(len, tests))
    count = max(count, _NEAR_TESTS) // (2 if data.cascade.stages else 1)
    tests.append(
        draw(
            count,
            IMAGE,
            image_planes(examples.channels, range(widest)),
        )
    )
    if data.cascade.stages:
        # A place matters only in pictures of whole scenes.
        places = [
            examples.class_count + axis for axis in range(native.PLACE_PLANES) if data.notes[0].prior.size
        ]
        context = dict.fromkeys(levels, (*planes, *places))
        tests.append(draw(count, CONTEXT, context, min(0.5, 4 * len(planes) / count)))
    return np.concatenate(tests)
