"""Inspection: brass keys that lie at any angle, some scratched, stained or short of a tooth."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fernery.datasets.inspection import read_inspection_folder
from fernery.inspection import Inspector
from fernery.inspection.report import Findings, inspection_sections
from fernery.io.drawing import draw_boxes
from fernery.io.images import write_image
from fernery.reports.showcase import Showcase, panel

DEFECTS = ("scratch", "stain", "tooth")
_COUNTS = {"train/good": 24, "test/good": 9} | {f"test/{kind}": 3 for kind in DEFECTS}
_BRASS, _BELT, _DRAWN = (196, 160, 70), (52, 60, 72), 320


def draw_key(
    generator: np.random.Generator, defect: str = "good", side: int = 128, turn: float = 180
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """(an RGB picture of a key turned by up to `turn` degrees, the mask of its defect)."""
    picture, mask = Image.new("RGB", (_DRAWN, _DRAWN), _BELT), Image.new("L", (_DRAWN, _DRAWN))
    pen, marker = ImageDraw.Draw(picture), ImageDraw.Draw(mask)
    pen.ellipse((45, 105, 155, 215), _BRASS)
    pen.rounded_rectangle((140, 142, 275, 172), 8, _BRASS)
    pen.ellipse((60, 148, 84, 172), _BELT)
    pen.line((160, 153, 265, 153), (140, 110, 40), 4)
    teeth = [(180 + 32 * at, 172, 198 + 32 * at, 190 + 6 * (at % 2)) for at in range(3)]
    for tooth in teeth:
        pen.rectangle(tooth, _BRASS)
    x, y = generator.uniform((100, 135), (125, 170))
    if defect == "scratch":
        marker.line((x - 10, y - 12, x + 18, y + 22), 255, 3)
    elif defect == "stain":
        marker.ellipse((x - 10, y - 8, x + 10, y + 8), 255)
    elif defect == "tooth":
        marker.rectangle(teeth[generator.integers(3)], 255)
    picture.paste({"scratch": (120, 95, 40), "stain": (120, 160, 110)}.get(defect, _BELT), mask=mask)

    angle, shift = generator.uniform(-turn, turn), tuple(generator.uniform(-turn, turn, 2) / 10)
    picture, mask = (
        each.rotate(angle, Image.Resampling.BILINEAR, translate=shift, fillcolor=fill).resize(
            (side, side), Image.Resampling.BOX
        )
        for each, fill in ((picture, _BELT), (mask, 0))
    )
    lit = np.asarray(picture) * generator.uniform(0.9, 1.1) + generator.normal(0, 2, (side, side, 1))
    return lit.clip(0, 255).astype(np.uint8), np.where(np.asarray(mask) > 64, np.uint8(255), np.uint8(0))


def write_keys(folder: Path, generator: np.random.Generator, side: int = 128) -> None:
    """A set in MVTec's layout."""
    for part, count in _COUNTS.items():
        kind = Path(part).name
        (folder / part).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            picture, mask = draw_key(generator, kind, side)
            write_image(folder / part / f"{number:02}.png", picture)
            if kind in DEFECTS:
                (folder / "ground_truth" / kind).mkdir(parents=True, exist_ok=True)
                write_image(folder / "ground_truth" / kind / f"{number:02}_mask.png", mask)


def run(folder: Path) -> Showcase:
    write_keys(folder, np.random.default_rng(0))
    train, test = (read_inspection_folder(folder, split) for split in ("train", "test"))
    model = Inspector().fit(train.images)
    model.save(folder / "keys.fern")
    findings = Findings.of(model, test)
    good, bad = (scores > model.threshold_ for scores in findings.good_and_defective())
    tiles = []
    for image in [test.images[at] for at in (0, 9, 1, 12, 2, 15)]:  # good and defective in turn
        found = model.inspect(image)
        marked = draw_boxes(image, found.boxes, colours=[(255, 70, 60)] * len(found.boxes))
        tiles.append((marked, "defect" if found.defective else "good"))
    return Showcase(
        "Inspect",
        f"{len(train.images)} good parts alone",
        f"{bad.sum()} of {len(bad)} defects caught, and {good.sum()} of {len(good)} good parts rejected",
        panel(tiles, columns=3),
        inspection_sections(findings),
    )
