"""Classification: six kinds of pressed plant, lying at any angle on stained paper."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fernery.classify import Classifier
from fernery.classify.report import Answers, classification_sections
from fernery.datasets.labelled import read_labelled
from fernery.io.images import write_image
from fernery.reports.showcase import Showcase, panel

_WIDTH, _HEIGHT = 160, 120
_FINE = 3  # pictures are drawn this much larger, which smooths their edges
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


_LEAF, _FADED = np.sin(np.pi * _ALONG**0.7), (140, 110, 60)
# Each kind's colour, and the half width of its open strokes along their length.
_LOOKS = {
    "berries": ((150, 45, 60), _LEAF),
    "fern": ((70, 115, 55), 0.06 * _LEAF * (0.55 + 0.45 * np.abs(np.sin(9 * np.pi * _ALONG)))),
    "fiddlehead": ((105, 130, 55), 0.09 - 0.045 * _ALONG),
    "flower": ((205, 150, 60), _LEAF),
    "grass": ((115, 125, 65), 0.04 * _LEAF),
    "thistle": ((125, 80, 145), 0.06 * (1 - _ALONG)),
}


def draw_specimen(kind: str, generator: np.random.Generator) -> NDArray[np.uint8]:
    """A more or less faded plant, in RGB. Closed strokes are filled, and open ones become leaves."""
    size, (colour, widths) = (_FINE * _WIDTH, _FINE * _HEIGHT), _LOOKS[kind]
    paper = generator.normal((232, 224, 200), 3, (5, 5, 3)) + generator.normal(0, 6, (5, 5, 1))
    picture = Image.fromarray(paper.clip(0, 255).astype(np.uint8)).resize(size)
    pen = ImageDraw.Draw(picture)
    for speck in generator.uniform(0, size, (25, 2)):
        pen.ellipse([*speck, *(speck + generator.uniform(2, 6, 2))], (165, 145, 110))
    centre = complex(*generator.uniform((0.47, 0.52), (0.53, 0.58)) * size)
    pose = generator.uniform(0.33, 0.41) * size[1] * np.exp(2j * np.pi * generator.random())
    tone = colour + generator.uniform(0, 0.5) * np.subtract(_FADED, colour)
    bend = generator.normal(0, 0.1)
    for points in PLANTS[kind](int(generator.integers(5, 8))):
        outline = points
        if not np.isclose(points[0], points[-1]):
            across = 1j * widths * np.exp(1j * np.angle(np.gradient(points)))
            outline = np.r_[points + across, (points - across)[::-1]]
        placed = centre + pose * (outline + bend * outline.imag**2)
        shade = tone * generator.uniform(0.8, 1.15)
        fill, edge = (tuple(int(level) for level in shade * share) for share in (1, 0.6))
        pen.polygon(np.c_[placed.real, placed.imag].ravel().tolist(), fill, edge, 2)
    grain = generator.normal(0, 3, (_HEIGHT, _WIDTH, 1))
    return np.asarray((np.asarray(picture.reduce(_FINE)) + grain).clip(0, 255), np.uint8)


def run(folder: Path) -> Showcase:
    generator = np.random.default_rng(0)
    for part, count in _PER_CLASS.items():
        for kind in PLANTS:
            for index in range(count):
                write_image(folder / part / kind / f"{index:02}.jpg", draw_specimen(kind, generator))

    model = Classifier().fit(*read_labelled(folder / "train"))
    model.save(folder / "model.fern")
    images, labels, _ = read_labelled(folder / "test")
    answers = Answers.of(model, images, labels)

    return Showcase(
        "Sort specimens",
        f"{_PER_CLASS['train']} pictures of each kind",
        f"{answers.scores.accuracy:.0%} of {len(images)} new pictures named rightly",
        panel(list(zip(images, answers.predicted, strict=True))[:: _PER_CLASS["test"]], columns=3),
        classification_sections(answers),
    )
