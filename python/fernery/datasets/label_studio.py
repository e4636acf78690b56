"""Label Studio's own JSON: a list of tasks, whose shapes are in percent of the image's size."""

from pathlib import Path
from typing import Any

import numpy as np

from fernery.boxes import corners_of, turned
from fernery.datasets import shapes
from fernery.datasets.box_list import BoxList
from fernery.datasets.documents import opened_json
from fernery.datasets.pictures import PictureFinder
from fernery.io.decoding import upright_size

_SHAPES = ("rectangle", "polygon")


def read_file(file: Path, listed: BoxList) -> None:
    finder = PictureFinder.for_file(file, conventional=True)
    with opened_json(file, "an export of Label Studio") as tasks:
        for task in tasks:
            if done := [entry for entry in task["annotations"] if not entry.get("was_cancelled")]:
                image = finder.find(task["data"].get("image") or next(iter(task["data"].values()), ""))
                listed.add_image(image)
                _add_results(done[-1]["result"], image, listed)


def _add_results(results: Any, image: Path, listed: BoxList) -> None:
    """A shape holds its label, or shares its id with a result that does."""
    apart = {result.get("id"): result["value"]["labels"] for result in results if result["type"] == "labels"}
    for result in results:
        if (kind := result["type"]).removesuffix("labels") in _SHAPES:
            labels = result["value"].get(kind) or apart.get(result.get("id"), ())
            _add_shape(result["value"], next(iter(labels), None), image, listed)
        elif "original_width" in result and kind != "labels":
            listed.pass_over(kind)


def _add_shape(value: Any, label: str | None, image: Path, listed: BoxList) -> None:
    scale = np.array(upright_size(image)) / 100
    if "points" in value:
        listed.add_outline(image, label, [shapes.polygon(value["points"]) * scale])
        return
    x, y, width, height = (float(value[name]) for name in ("x", "y", "width", "height"))
    corners = corners_of((x, y, x + width, y + height))[0] * scale
    if rotation := float(value.get("rotation") or 0):  # about the first corner
        listed.add_corners(image, label, turned(corners, rotation, corners[0]))
    else:
        listed.add_box(image, label, shapes.box_around(corners))
