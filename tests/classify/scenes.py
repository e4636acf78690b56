"""Generated pictures for the classifier's tests."""

import cv2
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


OUTLINES = {
    "hook": [(-25, -15), (25, -15), (25, 20), (8, 20), (8, 12), (16, 12), (16, -5), (-25, -5)],
    "step": [(-25, -15), (5, -15), (5, 8), (25, 8), (25, 18), (-5, 18), (-5, -5), (-25, -5)],
    "tee": [(-25, -15), (25, -15), (25, -5), (5, -5), (5, 24), (-5, 24), (-5, -5), (-25, -5)],
}


def parts(kinds, seed, degrees=180):
    """Flat parts on a rough belt, turned by up to so many degrees either way. None is the empty belt."""
    rng, images = np.random.default_rng(seed), []
    for kind in kinds:
        cover = np.zeros((96, 96), np.uint8)
        if kind is not None:
            turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-degrees, degrees), 1)[:, :2]
            corners = OUTLINES[kind] @ turn + rng.uniform(43, 53, 2)
            cv2.fillPoly(cover, [np.int32(corners * 16)], 120, cv2.LINE_AA, 4)
        images.append(np.uint8(cover + cv2.GaussianBlur(rng.uniform(30, 90, cover.shape), (0, 0), 1)))
    return images


def overlaps(found, true):
    return box_iou(found, true).diagonal()
