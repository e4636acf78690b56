"""Volumes that cannot be understood a slice at a time."""

import numpy as np


def _noisy(values, rng):
    return (values + rng.normal(0, 10, values.shape)).clip(0, 255).astype(np.uint8)


def rods_and_coins(seed, shape=(24, 48, 56)):
    """Rods (2) and coins (3) on a ground (1). In any one slice both are the same discs."""
    rng, mask = np.random.default_rng(seed), np.ones(shape, np.uint8)
    y, x = np.indices(shape[1:])
    for top in range(0, shape[0] - 11, 12):
        for middle in np.ndindex(shape[1] // 16, shape[2] // 16):
            row, column = 16 * np.array(middle) + rng.uniform(6, 10, 2)
            disc = np.hypot(y - row, x - column) < 5
            if rng.random() < 0.4:
                mask[top + 1 : top + 11, disc] = 2
            else:
                mask[top + 2 : top + 11 : 4, disc] = 3
    return _noisy(np.where(mask > 1, 170, 70), rng), mask


def balls(seed, shape=(20, 56, 64), gap=2.0):
    """Numbered balls, in pairs that touch along z or x, and brightest in their middles."""
    rng, numbers, glow = np.random.default_rng(seed), np.zeros(shape, np.int32), np.zeros(shape)
    places = np.moveaxis(np.indices(shape), 0, -1) * (gap, 1, 1)
    for cell in np.ndindex(int(shape[0] * gap // 36), shape[1] // 18, shape[2] // 30):
        first = np.array(cell) * (36, 18, 30) + (10, 9, 9) + rng.uniform(-1, 1, 3) * (3, 1, 1)
        for middle in (first, first + ((11, 0, 0) if rng.random() < 0.5 else (0, 0, 11))):
            own = 1 - ((places - middle) ** 2).sum(axis=-1) / 6.2**2
            numbers[own > glow] = numbers.max() + 1
            glow = np.maximum(glow, own)
    return _noisy(40 + 70 * (numbers > 0) + 90 * glow, rng), numbers
