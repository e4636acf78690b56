"""Pictures of touching objects, with their numbered maps."""

import cv2
import numpy as np


def lit(numbers, rng, seams=0.45):
    """Bright objects on a dark ground, a little dimmer at their outlines."""
    kernel = np.ones((3, 3), np.uint8)
    outline = cv2.dilate(numbers, kernel) != cv2.erode(numbers, kernel)
    light = rng.uniform(110, 190, numbers.max() + 1)[numbers] * (numbers > 0) * (1 - seams * outline)
    image = 25 + cv2.GaussianBlur(light, (0, 0), 1) + rng.normal(0, 8, numbers.shape)
    return image.clip(0, 255).astype(np.uint8)


def discs(seed, shape=(64, 80), pairs=4):
    """Pairs of discs that press on each other."""
    rng, numbers, count = np.random.default_rng(seed), np.zeros(shape, np.uint16), 0
    y, x = np.indices(shape)
    for _ in range(30 * pairs):
        middle, offset = rng.uniform(11, np.subtract(shape, 11)) @ [1j, 1], 5 * np.exp(7j * rng.random())
        distances = np.abs(x + 1j * y - (middle + np.array([offset, -offset]))[:, None, None])
        if count < 2 * pairs and not numbers[distances.min(axis=0) < 9].any():
            inside = distances.min(axis=0) < 6.5
            numbers[inside], count = count + 1 + distances.argmin(axis=0)[inside], count + 2
    return lit(numbers, rng), numbers


def worms(seed, shape=(192, 192), count=24, width=9):
    """Long, bent objects, most of which lie along another."""
    rng, numbers, paths = np.random.default_rng(seed), np.zeros(shape, np.uint16), []
    for _ in range(40 * count):
        if paths and rng.random() < 0.6:
            beside = paths[rng.integers(len(paths))]
            heading = np.gradient(beside)
            path = beside + rng.choice([-1j, 1j]) * width * heading / np.abs(heading)
            path = path[rng.integers(15) : len(path) - rng.integers(15)]
        else:
            turns = rng.normal(0, 0.03) + 0.05 * np.sin(
                np.arange(rng.integers(50, 110)) / 14 + 7 * rng.random()
            )
            path = rng.uniform(0, shape) @ [1j, 1] + np.exp(1j * (7 * rng.random() + turns.cumsum())).cumsum()
        ink = np.zeros(shape, np.uint8)
        cv2.polylines(
            ink, [np.int32(np.column_stack([path.real, path.imag]) * 16)], False, 1, width - 1, shift=4
        )
        free = (ink > 0) & (numbers == 0)
        fits = len(path) > 35 and free.sum() > 0.85 * max(ink.sum(), width * len(path))
        if len(paths) < count and fits and cv2.connectedComponents(np.uint8(free), connectivity=4)[0] == 2:
            paths.append(path)
            numbers[free] = len(paths)
    return lit(numbers, rng), numbers


def strokes_on(numbers, seed, border=True):
    """Lines across a map: 1 on the ground and 2 on objects, clear of outlines; 3 where two objects meet."""
    rng, brush, kernel = (
        np.random.default_rng(seed),
        np.zeros(numbers.shape, np.uint8),
        np.ones((3, 3), np.uint8),
    )
    highest, lowest = cv2.dilate(numbers, kernel), cv2.erode(numbers, kernel)
    seams = (highest != lowest) & (lowest > 0)
    for wanted in (numbers == 0, numbers > 0, seams) * 5:
        for start in rng.permutation(np.argwhere(wanted))[:1, ::-1]:
            cv2.line(brush, start.tolist(), (start + rng.integers(-30, 31, 2)).tolist(), 1, 3)
    return np.uint8(brush * ((highest == lowest) * (1 + (numbers > 0)) + 3 * border * seams))
