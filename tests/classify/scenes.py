"""Generated pictures for the classifier's tests."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from fernery.boxes import box_iou
from fernery.classify.demo import PLANTS

KINDS = ["fern", "flower", "grass"]


def draw_plant(kind, generator):
    """A line drawing in any colour on cluttered ground, made at twice the size to smooth it."""
    ground = generator.integers(150, 240, (4, 5, 3), np.uint8)
    picture = Image.fromarray(ground).resize((320, 240), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)

    def stroke(points, colour, width):
        pen.line(np.c_[points.real, points.imag].ravel().tolist(), tuple(colour.tolist()), width, "curve")

    for _ in range(10):  # twigs
        start = complex(*generator.uniform(0, picture.size))
        stroke(start + np.array([0, complex(*generator.normal(0, 25, 2))]), generator.integers(70, 190, 3), 3)
    centre = 160 + 120j + complex(*generator.uniform(-1, 1, 2) * (40, 15))
    pose = generator.uniform(65, 105) * np.exp(1j * generator.normal(0, 0.25))
    colour, width = generator.integers(0, 130, 3), int(generator.integers(4, 7))
    for points in PLANTS[kind](int(generator.integers(5, 8))):
        stroke(centre + pose * points, colour, width)
    return np.array(picture.reduce(2))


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
