"""Keeping each class to its true extent: a factor on its probability, and the smallest region to believe.

Training favours rare classes, or it would not learn them, and so they come out too large and in too many
places. Masks say how common a class is, and held-out pixels then give the factor with the best IoU. Strokes
do not. But half of a class scores above the median of its held-out strokes, and little else does, so twice
the share of unpainted pixels that score so high estimates its share.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import segment_training as native
from fernery.training.pixels.examples import Examples
from fernery.training.pixels.held_out import View
from fernery.training.pixels.recipe import Trained

Floats = NDArray[np.float64]

_UNPAINTED = 24_000  # pixels sampled
_COMMON = 0.4  # a class with this share of the largest one's area gets half the factor of a very common one
_MOST_LOST = 0.4  # of the held-out strokes that a class had right
# In IoU, for pictures and for volumes. An outline that is a little too wide adds far more to a solid.
_GAINS_AND_SLACKS = {False: (0.04, 0.02), True: (0.005, 0.002)}
_LOST_PIXEL_COST, _KEPT_GAIN = 2, 0.8
# From masks and from strokes: the most that the smallest region may be, in pixels and as a share of the
# regions that were right. People paint the large objects, so strokes vouch for less.
_SPECK_LIMITS = {False: (256, 0.5), True: (48, 0.25)}


class Extents(NamedTuple):
    shares: Floats  # of the area
    factors: Floats
    smallest: NDArray[np.int32]  # in pixels
    confusion: Floats  # of the held-out pixels, in shares of the area; a row of 0 if none could be held out


class _Judged(NamedTuple):
    """For each example: its two likeliest classes, and the log odds between them."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    lead: NDArray[np.float32]


def fit_extents(examples: Examples, trained: Trained) -> Extents:
    data, count, strokes = trained.data, examples.class_count, examples.mask_classes.from_strokes
    sharpness = float(trained.archive["edge_sharpness"])
    sample = partial(_sample, -(-_UNPAINTED // len(data.crops)) * strokes, sharpness)
    own, sharp, unpainted = zip(
        *(found for _, found in data.map(sample, "weighing the classes")), strict=True
    )
    order = np.concatenate([crop.examples for crop in data.crops])
    posteriors, classes = np.concatenate(own), examples.classes[order]
    held_out = trained.folds.is_held_out[order]
    can_judge, judged = np.bincount(classes[held_out], minlength=count) > 0, _judge(posteriors)

    shares = examples.areas.sum(axis=0) / examples.areas.sum()
    if strokes:
        shares = _estimate_shares(posteriors, classes, np.concatenate(unpainted), can_judge)
    weights = (shares / np.bincount(classes, minlength=count).clip(1))[classes]
    if strokes:
        factors = _factors_by_share(shares, judged, classes)
    else:
        margins = _GAINS_AND_SLACKS[examples.gap > 0]
        factors = np.array(
            [_best_factor(c, judged, classes, weights, *margins) if can_judge[c] else 1 for c in range(count)]
        )

    labels, smallest = (posteriors * factors.astype(np.float32)).argmax(axis=1), np.zeros(count, np.int32)
    # What is reported follows the image's edges between the nodes, as prediction does.
    shown = _judge(np.concatenate(sharp) * factors.astype(np.float32))
    predicted = shown.first
    if can_judge[labels[labels != classes]].any():
        found = data.map(partial(_specks, factors), "measuring specks")
        at_nodes, areas = np.concatenate([pair for _, pair in found], axis=1)
        own_areas = np.where(at_nodes == labels, areas, native.NO_SPECK)
        for label in np.flatnonzero(can_judge):
            drawn = labels == label
            smallest[label] = _smallest(own_areas[drawn], classes[drawn] == label, weights[drawn], strokes)
        predicted = np.where((at_nodes == predicted) & (areas < smallest[predicted]), shown.second, predicted)
    held_out &= np.count_nonzero(can_judge) > 1  # alone, a class would seem never to be drawn wrongly
    confusion = np.bincount(classes * count + predicted, weights * held_out, count * count)
    return Extents(shares, factors, smallest, np.asarray(confusion, np.float64).reshape(count, count))


def _sample(unpainted: int, sharpness: float, view: View) -> tuple[NDArray[np.float32], ...]:
    pixels, others = view.crop.pixels, view.crop.scattered(unpainted)
    return view.posteriors(pixels), view.posteriors(pixels, sharpness), view.posteriors(others)


def _specks(factors: Floats, view: View) -> NDArray[np.int64]:
    """The class of the node at each example, and the area of that node's region."""
    assert view.earlier is not None
    view.earlier.weigh(factors)
    x, y = view.crop.pixels.T >> view.earlier.step_log2
    return np.stack([view.earlier.posteriors()[:, y, x].argmax(axis=0), view.earlier.speck_areas()[y, x]])


def _judge(posteriors: NDArray[np.float32]) -> _Judged:
    rows, first = np.arange(len(posteriors)), posteriors.argmax(axis=1)
    others = posteriors.copy()
    others[rows, first] = -1
    second = others.argmax(axis=1)
    return _Judged(
        first, second, np.log(posteriors[rows, first] + 1e-30) - np.log(others[rows, second] + 1e-30)
    )


def _odds(posteriors: NDArray[np.float32], judged: _Judged, label: int) -> NDArray[np.float32]:
    """The logarithm of a class's odds against the likeliest other."""
    behind = np.log(posteriors[:, label] + 1e-30) - np.log(
        posteriors[np.arange(len(posteriors)), judged.first] + 1e-30
    )
    return np.where(judged.first == label, judged.lead, behind)


def _estimate_shares(
    painted: NDArray[np.float32],
    classes: NDArray[np.int32],
    unpainted: NDArray[np.float32],
    can_judge: NDArray[np.bool_],
) -> Floats:
    """A class that was not held out scores too well on its own strokes, and gets the area that it won."""
    judged = _judge(unpainted)
    counts = np.bincount(judged.first, minlength=len(can_judge)) + 1.0
    for label in np.flatnonzero(can_judge).tolist():
        own = painted[classes == label]
        median = np.median(_odds(own, _judge(own), label))
        counts[label] = 2 * np.count_nonzero(_odds(unpainted, judged, label) >= median) + 1
    return np.asarray(counts / counts.sum())


def _factors_by_share(shares: Floats, judged: _Judged, classes: NDArray[np.int32]) -> Floats:
    """Bayes's rule for rare classes. It is gentler among common ones, as IoU wants, and erases no class."""
    factors = shares / (shares + _COMMON * shares.max())
    factors /= factors.max()
    for label in np.unique(classes[judged.first == classes]):
        leads = judged.lead[(classes == label) & (judged.first == label)]
        factors[label] = max(factors[label], np.exp(-np.quantile(leads, _MOST_LOST)))
    return np.asarray(factors)


def _best_factor(
    label: int, judged: _Judged, classes: NDArray[np.int32], weights: Floats, least_gain: float, slack: float
) -> float:
    """The mildest that gives nearly the class's best IoU, or 1 if little is to be gained."""
    drawn = np.flatnonzero(judged.first == label)
    drawn = drawn[np.argsort(-judged.lead[drawn], kind="stable")]
    right = classes[drawn] == label
    ious = np.cumsum(weights[drawn] * right) / (
        weights[classes == label].sum() + np.cumsum(weights[drawn] * ~right)
    )
    if not len(drawn) or ious.max() < ious[-1] + least_gain:
        return 1.0
    return float(np.exp(-judged.lead[drawn[np.flatnonzero(ious >= ious.max() - slack)[-1]]]))


def _smallest(areas: NDArray[np.int64], right: NDArray[np.bool_], weights: Floats, strokes: bool) -> int:
    """Given the area of the region of each example that was drawn as one class."""
    if not right.any():
        return 0
    most, share = _SPECK_LIMITS[strokes]
    limit = int(min(most, share * np.quantile(areas[right], 0.1, method="lower")))
    small = areas < limit
    # Entry a is the gain from doubting every region of at most a pixels.
    gains = np.bincount(
        areas[small], np.where(right, -_LOST_PIXEL_COST * weights, weights)[small], limit + 1
    ).cumsum()
    # The wrong pixels are thinly sampled, so the largest area that keeps most of the gain is the safest.
    return int(np.flatnonzero(gains[:-1] >= _KEPT_GAIN * gains.max())[-1]) + 1 if gains.max() > 0 else 0
