"""Label Studio's own JSON: a list of tasks, whose shapes are in percent of the image's size."""

from pathlib import Path
from typing import Any

import numpy as np

from fernery.datasets import shapes
from fernery.datasets.box_list import BoxList
from fernery.datasets.documents import opened_json
from fernery.datasets.pictures import PictureFinder
from fernery.io.decoding import upright_size

_SHAPES = ("rectanglelabels", "polygonlabels")


def read_file(file: Path, listed: BoxList) -> None:
    finder = PictureFinder.for_file(file, conventional=True)
    with opened_json(file, "an export of Label Studio") as tasks:
        for task in tasks:
            if done := [entry for entry in task["annotations"] if not entry.get("was_cancelled")]:
                image = finder.find(task["data"].get("image") or next(iter(task["data"].values()), ""))
                listed.add_image(image)
                for result in done[-1]["result"]:
                    if result["type"] in _SHAPES:
                        _add_shape(result["value"], result["type"], image, listed)
                    elif "original_width" in result:
                        listed.pass_over(result["type"])


def _add_shape(value: Any, kind: str, image: Path, listed: BoxList) -> None:
    label, scale = next(iter(value[kind]), None), np.array(upright_size(image)) / 100
    if kind == "polygonlabels":
        listed.add_outline(image, label, [shapes.polygon(value["points"]) * scale])
        return
    x, y, width, height = (float(value[name]) for name in ("x", "y", "width", "height"))
    corners = shapes.corners_of((x, y, x + width, y + height)) * scale
    if rotation := float(value.get("rotation") or 0):  # about the first corner
        listed.add_corners(image, label, shapes.turned(corners, rotation, corners[0]))
    else:
        listed.add_box(image, label, shapes.box_around(corners))
