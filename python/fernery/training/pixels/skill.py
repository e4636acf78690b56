"""Whether stages have learned anything, and whether they have learned it the right way round."""

import numpy as np
from numpy.typing import NDArray

from fernery.training.pixels.examples import Examples
from fernery.training.pixels.held_out import CroppedSet, View

_LEAST_SKILL = 0.1  # of the way from chance to a perfect class-average accuracy
_STANDARD_ERRORS = 2.5
_MOST_CROPS = 12


def beats_chance(labels: NDArray[np.intp], classes: NDArray[np.int32], units: NDArray[np.int64]) -> bool:
    """Whether the class-average accuracy is clearly above chance. Pixels of one unit may err together."""
    right, counts = labels == classes, np.bincount(classes)
    recalls, present = np.bincount(classes, right) / counts.clip(1), np.count_nonzero(counts)
    _, numbers = np.unique(units, return_inverse=True)
    deviations = np.bincount(numbers, (right - recalls[classes]) / (counts[classes] * present))
    error, chance = np.sqrt(deviations @ deviations), 1 / present
    return bool(recalls.sum() / present - chance > max(_LEAST_SKILL * (1 - chance), _STANDARD_ERRORS * error))


def accuracy_as_predicted(examples: Examples, data: CroppedSet) -> float:
    """The class-average accuracy on some training crops, with nothing held out.

    Where classes cannot be told apart, leaving an image out tips the rest against its class. A later stage
    can learn to reverse that, which flatters its held-out loss and inverts its real answers.
    """
    whole = data.by_all_trees()
    some = np.sort(np.random.default_rng(0).permutation(len(data.crops))[:_MOST_CROPS])
    crops, labels = zip(*whole.map(_labels, "checking a stage", [data.crops[n] for n in some]), strict=True)
    classes = examples.classes[np.concatenate([crop.examples for crop in crops])]
    counts = np.bincount(classes)
    return float(
        np.mean(np.bincount(classes, np.concatenate(labels) == classes)[counts > 0] / counts[counts > 0])
    )


def _labels(view: View) -> NDArray[np.intp]:
    return np.asarray(view.posteriors(view.crop.pixels).argmax(axis=1))
