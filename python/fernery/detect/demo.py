"""Detection: toadstools and snails of many sizes and colours, among pebbles and twigs."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fernery.boxes import box_iou
from fernery.datasets.boxes import read_boxes
from fernery.detect import Detector
from fernery.detect.report import Findings, detection_sections
from fernery.io.csv_tables import TableWriter
from fernery.io.images import write_image
from fernery.reports.showcase import Showcase

_SCENES = {"train": 20, "test": 10}
_ASPECTS = {"snail": 1.5, "toadstool": 0.8}
_FINE = 2  # scenes are drawn this much larger, which smooths their lines


def _draw_thing(
    pen: ImageDraw.ImageDraw, kind: str, box: NDArray[Any], generator: np.random.Generator
) -> None:
    def within(*shares: float) -> list[float]:
        return list((np.tile(box[:2], 2) + np.tile(box[2:] - box[:2], 2) * shares) * _FINE)

    pale, dark = (tuple(generator.integers(low, high, 3).tolist()) for low, high in ((200, 256), (30, 150)))
    if kind == "toadstool":
        pen.rounded_rectangle(within(0.35, 0.4, 0.65, 1), 4, pale, dark, 2)
        pen.chord(within(0, 0, 1, 1), 180, 360, dark)
        for x, y in generator.uniform((0.2, 0.15), (0.7, 0.35), (4, 2)):
            pen.ellipse(within(x, y, x + 0.1, y + 0.08), pale)
    else:
        pen.rounded_rectangle(within(0, 0.75, 1, 1), 8, dark)
        pen.ellipse(within(0.8, 0.4, 1, 0.9), dark)
        for inset in (0, 0.08, 0.16):
            pen.ellipse(within(0.15 + inset, 1.5 * inset, 0.75 - inset, 0.9 - 1.5 * inset), pale, dark, 3)


def draw_scene(
    generator: np.random.Generator, size: tuple[int, int] = (320, 240), sizes: tuple[float, float] = (36, 70)
) -> tuple[NDArray[np.uint8], NDArray[np.float64], list[str]]:
    """(an RGB picture, its objects' boxes, their labels)."""
    ground = generator.integers((90, 120, 60), (170, 200, 130), (5, 6, 3), np.uint8)
    picture = Image.fromarray(ground).resize((_FINE * size[0], _FINE * size[1]), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)
    for _ in range(size[0] * size[1] // 4000):
        corner, colour = generator.uniform(0, picture.size), tuple(generator.integers(40, 230, 3).tolist())
        pen.ellipse([*corner, *(corner + generator.uniform(10, 70, 2))], colour)
        pen.line([*corner[::-1], *(corner[::-1] + generator.uniform(-90, 90, 2))], colour, 4)
    boxes, labels = np.empty((0, 4)), list[str]()
    for kind in [*_ASPECTS] * 3:
        sides = generator.uniform(*sizes) * (_ASPECTS[kind] * generator.uniform(0.9, 1.1)) ** np.array(
            [0.5, -0.5]
        )
        corner = generator.uniform(0, size - sides)
        box = np.rint([*corner, *(corner + sides)])
        if not box_iou(box, boxes).any():
            _draw_thing(pen, kind, box, generator)
            boxes, labels = np.vstack([boxes, box]), [*labels, kind]
    return np.array(picture.reduce(_FINE)), boxes, labels


def write_scenes(folder: Path, count: int, generator: np.random.Generator, **scene: Any) -> None:
    """Pictures, and their boxes.csv."""
    folder.mkdir(exist_ok=True)
    with (folder / "boxes.csv").open("w", encoding="utf-8") as file:
        table = TableWriter(file, ["image", "label", "x0", "y0", "x1", "y1"])
        for number in range(count):
            picture, boxes, labels = draw_scene(generator, **scene)
            write_image(folder / f"{number:02}.jpg", picture)
            for box, label in zip(boxes.astype(int), labels, strict=True):
                table.write([f"{number:02}.jpg", label, *box])


def run(folder: Path) -> Showcase:
    generator = np.random.default_rng(0)
    for part, count in _SCENES.items():
        write_scenes(folder / part, count, generator)
    train, test = (read_boxes(folder / part) for part in _SCENES)
    model = Detector().fit(train.images, train.boxes, train.labels)
    model.save(folder / "garden.fern")
    findings = Findings.of(model, test)
    boxes = sum(map(len, train.boxes))
    headline = f"{findings.scores.ap50:.0%} average precision on new pictures"
    picture = model.detect(test.images[0]).draw(test.images[0], model.classes_)
    return Showcase("Detect", f"{boxes} boxes", headline, picture, detection_sections(findings))
