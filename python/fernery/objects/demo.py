"""Clumps of stained nuclei, counted and measured after learning from three pictures."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from fernery.datasets.object_sets import read_objects
from fernery.io.images import write_image
from fernery.objects import ObjectSegmenter
from fernery.objects.report import object_sections
from fernery.reports.showcase import Showcase, panel

_EOSIN, _HAEMATOXYLIN = np.array([0.07, 0.99, 0.11]), np.array([0.65, 0.70, 0.29])  # optical densities


def draw_nuclei(
    rng: np.random.Generator, shape: tuple[int, int] = (192, 256), count: int = 60
) -> tuple[NDArray[np.uint8], NDArray[np.uint16]]:
    """An RGB picture of tissue and its numbered map. Most nuclei are pressed against another."""

    def noise(sigma: float) -> NDArray[np.float64]:
        field = cv2.GaussianBlur(rng.normal(size=shape), (0, 0), sigma).astype(np.float64)
        return field / float(field.std())

    centres = [rng.uniform(0, shape)]
    while len(centres) < count:
        heading = rng.uniform(0, 2 * np.pi)
        beside = centres[rng.integers(len(centres))] + 15 * np.array([np.sin(heading), np.cos(heading)])
        centre = beside if rng.random() < 0.6 else rng.uniform(0, shape)
        if np.linalg.norm(centre - np.array(centres), axis=1).min() > 14:
            centres.append(centre)
    y, x = np.indices(shape)
    numbers, nearest = np.zeros(shape, np.uint16), np.ones(shape)
    for number, (row, column) in enumerate(centres, 1):
        turned = (x - column + 1j * (y - row)) * np.exp(1j * rng.uniform(0, np.pi))
        reach = np.hypot(turned.real / rng.uniform(8, 12), turned.imag / rng.uniform(6, 9))
        numbers[reach < nearest], nearest = number, np.minimum(reach, nearest)
    stain = (
        rng.uniform(0.7, 1.3, count + 1)[numbers] * (numbers > 0) * (1 + 0.35 * nearest**3 + 0.15 * noise(1))
    )
    density = cv2.GaussianBlur(stain, (0, 0), 0.9)[..., None] * _HAEMATOXYLIN
    density += (0.45 + 0.15 * noise(2) + 0.1 * noise(12))[..., None] * (_EOSIN + 0.25 * _HAEMATOXYLIN)
    picture = rng.uniform(215, 250) * np.exp(-density) + rng.normal(0, 4, (*shape, 3))
    return picture.clip(0, 255).astype(np.uint8), numbers


def run(folder: Path) -> Showcase:
    rng = np.random.default_rng(0)
    for part in ("train", "test"):
        for number in range(3):
            picture, numbers = draw_nuclei(rng)
            write_image(folder / part / "images" / f"{number}.png", picture)
            write_image(folder / part / "objects" / f"{number}.png", numbers)
    train, test = read_objects(folder), read_objects(folder, "test")
    model = ObjectSegmenter(max_examples=15_000).fit(train.images, train.objects)
    model.save(folder / "model.fern")
    scores = model.evaluate(test.images, test.objects)
    count = len(model.measure(test.images[:1])["object"])
    return Showcase(
        "Count and measure",
        "3 outlined pictures",
        f"{scores.count('matched')} of {scores.true_counts.sum()} crowded nuclei found",
        panel([(model.overlay(test.images[:1])[0], f"{count} nuclei")]),
        object_sections(model, test, scores),
    )
