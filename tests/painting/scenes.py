"""Pictures of bright discs, and strokes on them."""

import numpy as np

CENTRES = [(y, x) for y in (24, 64, 104) for x in (24, 64, 104, 144)]
GROUND_LINES = [((44, 10), (44, 150)), ((84, 10), (84, 150))]
DISC_LINES = [((y, x - 7), (y, x + 7)) for y, x in CENTRES[::5]]
_Y, _X = np.mgrid[:128, :168]
TRUTH = 1 + np.any([np.hypot(_Y - y, _X - x) < 11 for y, x in CENTRES], axis=0).astype(np.uint8)


def discs(seed=0):
    return (70 * TRUTH + np.random.default_rng(seed).normal(0, 10, TRUTH.shape)).astype(np.uint8)


def strokes():
    painted = np.zeros_like(TRUTH)
    for value, lines in ((1, GROUND_LINES), (2, DISC_LINES)):
        for (y, x0), (_, x1) in lines:
            painted[y - 2 : y + 2, x0:x1] = value
    return painted
