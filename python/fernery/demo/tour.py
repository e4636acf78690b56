"""Runs the tasks' demos, and gathers them in one report and one picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from fernery.io.images import write_image
from fernery.reports.page import Section, write_report
from fernery.reports.showcase import PANEL, Showcase
from fernery.tasks import Task

PAGES = ("report.html", "overview.png")

_CAPTION_HEIGHT, _GAP, _COLUMNS = 104, 16, 3
_LARGE = 5  # the tasks after these share cells in the picture, two to each


def run_task(task: Task, folder: Path) -> Showcase:
    (folder / task.name).mkdir(exist_ok=True)
    showcase: Showcase = task.module("demo").run(folder / task.name)
    return showcase


def write_tour(showcases: Sequence[Showcase], folder: Path) -> Path:
    """Writes overview.png and report.html, and returns the report's path."""
    write_image(folder / "overview.png", _overview(showcases))
    summary = Section("Results")
    summary.gallery(
        [(case.picture, f"{case.title}, from {case.given}\n{case.headline}") for case in showcases], size=330
    )
    sections = [summary]
    for case in showcases:
        opening = Section(case.title, major=True).text(f"From {case.given}: {case.headline}.")
        sections += [opening, *case.sections]
    write_report(
        folder / "report.html", "fernery demo", sections, "Every task, trained on generated pictures."
    )
    return folder / "report.html"


def _overview(showcases: Sequence[Showcase]) -> NDArray[np.uint8]:
    (width, height), small = PANEL, showcases[_LARGE:]
    cells = len(showcases) - len(small) // 2
    wide, tall = width + _GAP, height + _CAPTION_HEIGHT
    sheet = Image.new("RGB", (min(cells, _COLUMNS) * wide - _GAP, -(-cells // _COLUMNS) * tall), "white")
    pen = ImageDraw.Draw(sheet)

    def place(case: Showcase, corner: tuple[int, int], size: tuple[int, int], words: tuple[int, int]) -> None:
        sheet.paste(ImageOps.fit(Image.fromarray(case.picture), size), corner)
        pen.text(words, case.title, "black", ImageFont.load_default(38))
        pen.text((words[0], words[1] + 44), f"from {case.given}", (70, 80, 75), ImageFont.load_default(26))

    for index, case in enumerate(showcases):
        cell, half = (index, 0) if index < _LARGE else divmod(index + _LARGE, 2)
        left, top = cell % _COLUMNS * wide, cell // _COLUMNS * tall + half * (height + _GAP) // 2
        if index < _LARGE:
            place(case, (left, top), PANEL, (left, top + height + 6))
        else:
            place(case, (left, top), (width // 2, (height - _GAP) // 2), (left + width // 2 + _GAP, top + 44))
    return np.array(sheet)
