"""Classification: six kinds of drawn plant, in random colours and poses, on cluttered ground."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fernery.classify import Classifier
from fernery.classify.report import Answers, classification_sections
from fernery.datasets.labelled import read_labelled
from fernery.io.drawing import draw_boxes
from fernery.io.images import write_image
from fernery.reports.showcase import Showcase

_WIDTH, _HEIGHT = 160, 120
_PER_CLASS = {"train": 15, "test": 10}

# A plant is a list of strokes, and a stroke a row of points x + iy within the unit circle.
Strokes = list[NDArray[Any]]
_ALONG = np.linspace(0, 1, 80)
_AROUND = np.exp(2j * np.pi * _ALONG)


def _fern(count: int) -> Strokes:
    heights = np.linspace(0.7, -0.9, count + 4)
    leaflets = [1j * y + _ALONG * (side - 0.3j) * (y + 1.1) / 2.6 for y in heights for side in (-1, 1)]
    return [1j * (2 * _ALONG - 1), *leaflets]


def _flower(count: int) -> Strokes:
    return [_AROUND * (0.25 + 0.75 * np.abs(np.sin(count * np.pi * _ALONG))), 0.15 * _AROUND]


def _fiddlehead(count: int) -> Strokes:
    return [_ALONG * np.exp(1j * (count + 1) * np.pi * _ALONG)]


def _grass(count: int) -> Strokes:
    return [1j * (1 - 1.9 * _ALONG) + lean * _ALONG**2 for lean in np.linspace(-0.8, 0.8, count + 2)]


def _berries(count: int) -> Strokes:
    seats = np.arange(2 * count)
    return [0.15 * _AROUND + centre for centre in 0.85 * np.sqrt(seats / len(seats)) * np.exp(2.4j * seats)]


def _thistle(count: int) -> Strokes:
    return [(0.3 + 0.7 * _ALONG) * ray for ray in np.exp(2j * np.pi * np.arange(3 * count) / (3 * count))]


PLANTS: dict[str, Callable[[int], Strokes]] = {
    "berries": _berries,
    "fern": _fern,
    "fiddlehead": _fiddlehead,
    "flower": _flower,
    "grass": _grass,
    "thistle": _thistle,
}


def draw_plant(kind: str, generator: np.random.Generator) -> NDArray[np.uint8]:
    """One RGB picture of a plant. It is drawn at twice the size, which smooths its lines."""
    ground = generator.integers(150, 240, (4, 5, 3), np.uint8)
    picture = Image.fromarray(ground).resize((2 * _WIDTH, 2 * _HEIGHT), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)

    def stroke(points: NDArray[Any], colour: NDArray[Any], width: int) -> None:
        pen.line(np.c_[points.real, points.imag].ravel().tolist(), tuple(colour.tolist()), width, "curve")

    for _ in range(10):  # twigs
        start = complex(*generator.uniform(0, picture.size))
        stroke(start + np.array([0, complex(*generator.normal(0, 25, 2))]), generator.integers(70, 190, 3), 3)
    centre = complex(_WIDTH, _HEIGHT) + complex(*generator.uniform(-1, 1, 2) * (40, 15))
    pose = generator.uniform(65, 105) * np.exp(1j * generator.normal(0, 0.25))
    colour, width = generator.integers(0, 130, 3), int(generator.integers(4, 7))
    for points in PLANTS[kind](int(generator.integers(5, 8))):
        stroke(centre + pose * points, colour, width)
    return np.array(picture.reduce(2))


def run(folder: Path) -> Showcase:
    generator = np.random.default_rng(0)
    for part, count in _PER_CLASS.items():
        for kind in PLANTS:
            for index in range(count):
                write_image(folder / part / kind / f"{index:02}.jpg", draw_plant(kind, generator))

    model = Classifier().fit(*read_labelled(folder / "train"))
    model.save(folder / "model.fern")
    images, labels, _ = read_labelled(folder / "test")
    answers = Answers.of(model, images, labels)

    whole = (0, 0, _WIDTH, _HEIGHT)
    shown = np.arange(4) * _PER_CLASS["test"]
    tiles = [draw_boxes(images[i], whole, [answers.predicted[i]]) for i in shown]
    headline = (
        f"accuracy {answers.scores.accuracy:.1%} on {len(images)} new images, "
        f"from {_PER_CLASS['train']} of each of {len(PLANTS)} classes"
    )
    picture = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
    return Showcase("Classify", headline, picture, classification_sections(answers))
