"""Classes painted with only a dab or a few, which any wide test tells from the rest by mere position.

Their examples are copied, and each copy is given the surroundings of some other example. Only tests about as
small as the paint are then worth learning from.
"""

import numpy as np
from numpy.typing import NDArray

from fernery.training.pixels.box_tests import Tests, spans
from fernery.training.pixels.examples import Examples

_SMALL_AREA = 128  # painted pixels
_COPIES = 500  # for each such class
_LEAST_SPAN = 4  # in pixels


def transplant_dabs(
    examples: Examples,
    tests: Tests,
    values: NDArray[np.uint8],
    order: NDArray[np.int64],
    rng: np.random.Generator,
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """`values` is tests × examples, whose numbers are `order`. Returns both with the copies added."""
    areas, all_values, all_numbers = examples.areas.sum(axis=0), [values], [order]
    if areas.max() < _SMALL_AREA:  # there are no other surroundings to give
        return values, order
    for label in np.flatnonzero(areas < _SMALL_AREA):
        wide = spans(tests) > max(_LEAST_SPAN, np.sqrt(areas[label]))
        copied = rng.choice(np.flatnonzero(examples.classes[order] == label), _COPIES)
        donors = rng.integers(len(order), size=_COPIES)
        all_values.append(np.where(wide[:, None], values[:, donors], values[:, copied]))
        all_numbers.append(order[copied])
    return np.concatenate(all_values, axis=1), np.concatenate(all_numbers)
