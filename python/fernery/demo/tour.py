"""Runs the tasks' demos, and gathers them in one report and one picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from fernery.io.images import write_image
from fernery.reports.page import Section, write_report
from fernery.reports.showcase import Showcase
from fernery.tasks import Task

PAGES = ("report.html", "overview.png")

_PANEL, _CAPTION_HEIGHT, _GAP, _COLUMNS = (320, 240), 34, 8, 4


def run_task(task: Task, folder: Path) -> Showcase:
    (folder / task.name).mkdir(exist_ok=True)
    showcase: Showcase = task.module("demo").run(folder / task.name)
    return showcase


def write_tour(showcases: Sequence[Showcase], folder: Path) -> Path:
    """Writes overview.png and report.html, and returns the report's path."""
    write_image(folder / "overview.png", _overview(showcases))
    summary = Section("Results")
    summary.gallery([(case.picture, f"{case.title}: {case.headline}") for case in showcases], size=320)
    sections = [summary]
    for case in showcases:
        sections += [Section(case.title, major=True).text(case.headline), *case.sections]
    write_report(
        folder / "report.html", "fernery demo", sections, "Every task, trained on generated pictures."
    )
    return folder / "report.html"


def _overview(showcases: Sequence[Showcase]) -> NDArray[np.uint8]:
    width, height = _PANEL
    columns, tall = min(len(showcases), _COLUMNS), height + _CAPTION_HEIGHT
    sheet = Image.new("RGB", (columns * (width + _GAP) - _GAP, -(-len(showcases) // columns) * tall), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(22)
    for index, case in enumerate(showcases):
        left, top = index % columns * (width + _GAP), index // columns * tall
        sheet.paste(ImageOps.pad(Image.fromarray(case.picture), _PANEL, color="white"), (left, top))
        pen.text(
            (left + width / 2, top + height + _CAPTION_HEIGHT / 2), case.title, "black", font, anchor="mm"
        )
    return np.array(sheet)
