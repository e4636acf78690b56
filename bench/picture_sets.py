"""The labelled sets that the classification benchmarks share."""

import csv
from collections import Counter

import cv2
import numpy as np

from fernery import read_image
from harness import data

SCENE_WIDTH, SCENE_HEIGHT = 320, 240


def folder(name):
    """(paths, labels) of a set with a folder for each class."""
    paths = sorted(data(name).glob("*/*.jpg"))
    return np.array([str(path) for path in paths]), np.array([path.parent.name for path in paths])


def boxed_objects():
    """Yields (path, label, box) for the Caltech images that have a box."""
    listing = data("caltech101-boxes.csv")
    with listing.open(newline="") as file:
        for row in csv.DictReader(file):
            yield (
                listing.parent / row["image"],
                row["label"],
                [max(int(row[k]), 0) for k in ("x0", "y0", "x1", "y1")],
            )


def cluttered(feather=0):
    """(images, labels, boxes): the first 30 objects of each boxed class, each put somewhere in a scene.

    With `feather`, an object fades into its scene over that many pixels, which leaves no seam to find.
    """
    rng, scenes = np.random.default_rng(0), sorted(data("inria/train/negatives").iterdir())
    images, labels, boxes, used = [], [], [], Counter()
    for path, label, (left, top, right, bottom) in boxed_objects():
        used[label] += 1
        if used[label] > 30:
            continue
        cut = _colour(path)[top:bottom, left:right]
        factor = rng.uniform(130, 180) / max(cut.shape[:2])
        cut = cv2.resize(cut, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        scene = _colour(scenes[rng.integers(len(scenes))])
        scene = cv2.resize(scene, (SCENE_WIDTH, SCENE_HEIGHT), interpolation=cv2.INTER_AREA)
        height, width = cut.shape[:2]
        y, x = rng.integers([SCENE_HEIGHT + 1 - height, SCENE_WIDTH + 1 - width])
        place = scene[y : y + height, x : x + width]
        opacity = np.outer(_fade(height, feather), _fade(width, feather))[..., None]
        place[:] = np.rint(opacity * cut + (1 - opacity) * place)
        images.append(scene)
        labels.append(label)
        boxes.append((x, y, x + width, y + height))
    return np.array(images), np.array(labels), np.array(boxes)


def textures():
    """(images, labels): grey 96-pixel squares of 40 scenes, at any quarter turn; a class a scene."""
    rng, images, labels = np.random.default_rng(0), [], []
    for path in sorted(data("inria/train/negatives").iterdir())[::15][:40]:
        scene = cv2.cvtColor(_colour(path), cv2.COLOR_RGB2GRAY)
        for _ in range(30):
            y, x = rng.integers(np.subtract(scene.shape, 95))
            images.append(np.rot90(scene[y : y + 96, x : x + 96], rng.integers(4)))
            labels.append(path.stem)
    return np.array(images), np.array(labels)


def write_views(paths, copies, into):
    """Paths of so many JPEG views of each photograph: turned, zoomed, shifted and perhaps mirrored."""
    rng, written = np.random.default_rng(0), []
    into.mkdir()
    for path in paths:
        image = cv2.imread(path)
        size = np.array(image.shape[1::-1])
        for _ in range(copies):
            warp = cv2.getRotationMatrix2D(size / 2, rng.uniform(-30, 30), rng.uniform(1, 1.5))
            warp[:, 2] += rng.uniform(-0.15, 0.15, 2) * size
            view = cv2.warpAffine(image, warp, size, borderMode=cv2.BORDER_REFLECT)
            written.append(str(into / f"{len(written)}.jpg"))
            cv2.imwrite(
                written[-1], cv2.flip(view, 1) if rng.random() < 0.5 else view, [cv2.IMWRITE_JPEG_QUALITY, 80]
            )
    return np.array(written)


def turned(path, degrees):
    """The picture turned about its middle, on a square that its reflections fill."""
    image = _colour(path)
    (height, width), side = image.shape[:2], max(image.shape[:2])
    move = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    move[:, 2] += (side - width) / 2, (side - height) / 2
    return cv2.warpAffine(image, move, (side, side), borderMode=cv2.BORDER_REFLECT)


def shrunk(image, share):
    """The image at a share of its size, in the middle of its own frame, with its edge pixels repeated."""
    small = cv2.resize(image, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
    down, across = np.subtract(image.shape[:2], small.shape[:2])
    return cv2.copyMakeBorder(
        small, down // 2, down - down // 2, across // 2, across - across // 2, cv2.BORDER_REPLICATE
    )


def _colour(path):
    pixels = read_image(path)
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def _fade(length, feather):
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) + 1
    return np.sin(np.pi / 2 * np.minimum(from_edge / (feather + 1), 1)) ** 2
