"""Generated pictures for the classifier's tests."""

import numpy as np

from fernery.boxes import box_iou
from fernery.classify.demo import draw_plant

KINDS = ["fern", "flower", "grass"]


def plants(labels, seed):
    rng = np.random.default_rng(seed)
    return [draw_plant(kind, rng) for kind in labels]


def patterns(labels, seed, side=40):
    """(images, boxes): noise, with a square of its class's pattern anywhere in it."""
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:side, :side]
    waves = [np.sin(x), np.sin(y), np.sin(x) * np.sin(y), np.sin(np.hypot(x - side / 2, y - side / 2))]
    images, boxes = rng.normal(128, 25, (len(labels), 96, 120)), []
    for image, label in zip(images, labels, strict=True):
        top, left = rng.integers([97 - side, 121 - side])
        image[top : top + side, left : left + side] += 60 * waves[label]
        boxes.append((left, top, left + side, top + side))
    return images.clip(0, 255).astype(np.uint8), np.array(boxes)


def overlaps(found, true):
    return box_iou(found, true).diagonal()
