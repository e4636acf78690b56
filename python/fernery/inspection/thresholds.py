"""From the scores of held-out good images to a threshold, and to the images that are not good after all."""

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]

_LEAST_SCORE = 0.5  # a typical good image scores 1, unless the images have no noise at all
_USUAL_DECAY, _ITS_WORTH = 0.15, 10  # of the tail, and for how many scores that counts
_LEEWAY = 3  # known defects may multiply or divide the false reject rate by this


def threshold_at(good: Scores, rate: float) -> float:
    """The score that this share of new good images should exceed.

    A new image exceeds the k-th highest of n scores k times in n + 1. Past the highest, the scores'
    logarithms are taken to have an exponential tail, like that of the highest quarter.
    """
    logs = np.sort(np.log(np.maximum(good, _LEAST_SCORE), dtype=float))[::-1]
    rank = rate * (len(logs) + 1)
    tail = min(max(3, len(logs) // 4), len(logs) - 1)
    decay = ((logs[:tail] - logs[tail]).sum() + _USUAL_DECAY * _ITS_WORTH) / (tail + _ITS_WORTH)
    return float(np.exp(np.interp(rank - 1, range(len(logs)), logs) - decay * np.log(min(rank, 1))))


def tuned_rate(good: Scores, defective: Scores, rate: float) -> float:
    """The false reject rate near the given one at which it and the share of defects that escape sum least."""
    if len(defective) == 0:
        return rate
    rates = np.minimum(np.geomspace(rate / _LEEWAY, rate * _LEEWAY, 25), 0.5)
    # A known defect that only just fails stands for others like it, of which some would pass.
    ratios = np.divide.outer(defective, [threshold_at(good, each) for each in rates])
    escapes = np.interp(ratios, [0.95, 1.15], [1, 0]).mean(axis=0)
    return float(rates[np.argmin(rates + escapes)])


def suspect_limit(scores: Scores) -> float:
    """The score past which a training image is far out of line with the rest."""
    logs = np.log(np.maximum(scores, 1e-3))
    middle, upper = np.quantile(logs, [0.5, 0.75])
    return max(float(np.exp(middle + max(5 * (upper - middle), np.log(1.6)))), _LEAST_SCORE)
