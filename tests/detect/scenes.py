"""Generated pictures of flat things, seen from above."""

import cv2
import numpy as np

from fernery.boxes import corners_of

_HOOK = np.array([(-18, -9), (18, -9), (18, 9), (8, 9), (8, -1), (-18, -1)]) @ (1, 1j)


def hooks(seed, count, degrees=(0, 360)):
    """(images, corners, angles), with three hooks in each image, and discs to be left alone."""
    generator, scenes = np.random.default_rng(seed), []
    for _ in range(count):
        image = generator.normal(70, 6, (112, 112)).astype(np.uint8)
        *centres, disc = generator.permutation([(28, 28), (84, 28), (28, 84), (84, 84)])
        centres, angles = centres + generator.uniform(-4, 4, (3, 2)), generator.uniform(*degrees, 3)
        cv2.circle(image, disc.tolist(), int(generator.integers(6, 16)), 190, -1, cv2.LINE_AA)
        for centre, angle in zip(centres, angles, strict=True):
            points = 16 * ((centre - 0.5) @ (1, 1j) + _HOOK * np.exp(1j * np.radians(angle)))
            cv2.fillPoly(image, [np.c_[points.real, points.imag].astype(np.int32)], 190, cv2.LINE_AA, 4)
        scenes.append((image, corners_of(np.tile(centres, 2) + np.array([-19, -10, 19, 10]), angles), angles))
    return [list(column) for column in zip(*scenes, strict=True)]


def boards(seed, count):
    """(images, faultless images, boxes). A flaw is a spot like any other, which the faultless one lacks."""
    generator, scenes = np.random.default_rng(seed), []
    for _ in range(count):
        spots = 24 * generator.permutation(np.mgrid[:4, :4].reshape(2, -1).T)[:8] + generator.integers(
            10, 15, (8, 2)
        )
        image, faultless = generator.normal(70, 4, (2, 96, 96)).astype(np.uint8)
        for number, spot in enumerate(spots.tolist()):
            for picture in (image, faultless)[: 1 if number < 3 else 2]:
                cv2.circle(picture, spot, 5, 190, -1, cv2.LINE_AA)
        scenes.append((image, faultless, np.tile(spots[:3], 2) + np.array([-9, -9, 10, 10])))
    return [list(column) for column in zip(*scenes, strict=True)]
