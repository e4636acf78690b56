"""Cells with nuclei and thin walls, learned from a few strokes on two pictures."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from fernery.datasets.segmentation import read_segmentation_folder
from fernery.io.images import read_image, write_image
from fernery.reports.showcase import Showcase, panel
from fernery.segment import Segmenter
from fernery.segment.report import segmentation_sections

_HEIGHT, _WIDTH, _CELLS = 240, 320, 28
_BODY, _WALL, _NUCLEUS = 1, 2, 3
_STAINS = np.array([[0, 0, 0], [205, 165, 190], [160, 115, 160], [150, 120, 175]])


def draw_tissue(rng: np.random.Generator) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """An RGB picture and its mask. Under the noise and uneven light, no pixel's colour tells its class."""

    def noise(sigma: float) -> NDArray[np.float64]:
        field = cv2.GaussianBlur(rng.normal(size=(_HEIGHT, _WIDTH)), (0, 0), sigma).astype(np.float64)
        return field / float(field.std())

    y, x = np.mgrid[:_HEIGHT, :_WIDTH] + np.array([2 * noise(12), 2 * noise(12)])
    centres = rng.uniform(0, (_WIDTH, _HEIGHT), (_CELLS, 2))
    distances = np.sort(np.hypot(x[..., None] - centres[:, 0], y[..., None] - centres[:, 1]))
    mask = np.full((_HEIGHT, _WIDTH), _BODY, np.uint8)
    mask[distances[..., 0] < 10] = _NUCLEUS
    mask[distances[..., 1] - distances[..., 0] < 3.5] = _WALL
    grain = np.where(mask == _NUCLEUS, 22, 9) * noise(0.9) + 10 * noise(25)
    picture = _STAINS[mask] + grain[..., None] + rng.normal(0, 12, (_HEIGHT, _WIDTH, 3))
    return picture.clip(0, 255).astype(np.uint8), mask


def paint_strokes(mask: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """The mask's labels under a few short lines, and 0 elsewhere."""
    brush = np.zeros_like(mask)
    for label in (_BODY, _WALL, _NUCLEUS) * 5:
        start = rng.choice(np.argwhere(mask == label))[::-1]
        cv2.line(brush, start.tolist(), (start + rng.integers(-40, 41, 2)).tolist(), (1,), 3)
    return mask * brush


def run(folder: Path) -> Showcase:
    rng = np.random.default_rng(0)
    for part, count in (("train", 2), ("test", 4)):
        for number in range(count):
            picture, mask = draw_tissue(rng)
            write_image(folder / part / "images" / f"{number}.png", picture)
            write_image(folder / part / "masks" / f"{number}.png", mask)
            if part == "train":
                write_image(folder / part / "strokes" / f"{number}.png", paint_strokes(mask, rng))
    (folder / "classes.txt").write_text("unpainted\nbody\nwall\nnucleus\n")

    train, test = (
        read_segmentation_folder(folder / "train", strokes=True),
        read_segmentation_folder(folder / "test"),
    )
    model = Segmenter().fit(train.images, strokes=train.masks, names=train.names)
    model.save(folder / "model.fern")
    scores = model.evaluate(test.images, test.masks)
    painted, strokes = np.array(read_image(train.images[0])), read_image(train.masks[0], raw=True)
    for label, colour in zip(model.classes_, model.colours_, strict=True):
        painted[strokes == label] = colour
    tiles = [(painted, "strokes"), (model.overlay(test.images[:1], legend=False)[0], "a new picture")]
    return Showcase(
        "Segment",
        "30 brush strokes",
        f"{scores.mean_iou:.0%} mean IoU on new pictures",
        panel(tiles, columns=2),
        segmentation_sections(model, test, scores),
    )
