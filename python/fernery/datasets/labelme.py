"""LabelMe: a JSON file for each image, whose shapes are points in pixels from 0."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fernery.datasets import shapes
from fernery.datasets.box_list import BoxList
from fernery.datasets.documents import is_true, opened_json
from fernery.datasets.pictures import PicturePairing

_POLYGONS = ("polygon", "rotation", "oriented_rectangle")
_IGNORED = "__ignore__"


def read_files(files: Sequence[Path], listed: BoxList) -> None:
    pairing = PicturePairing(files)
    for file in files:
        with opened_json(file, "a LabelMe annotation") as content:
            image = pairing.find(file, content.get("imagePath") or "")
            listed.add_image(image, content.get("imageWidth"), content.get("imageHeight"))
            _add_shapes(content["shapes"], image, listed)


def _add_shapes(drawn: Any, image: Path, listed: BoxList) -> None:
    # The polygons of one label and group are the pieces of one object.
    objects = defaultdict(list)
    for number, shape in enumerate(drawn):
        kind, label = shape.get("shape_type") or "polygon", str(shape["label"]).strip()
        ignored = label == _IGNORED or is_true(shape.get("difficult"))
        if kind in ("rectangle", "mask"):  # a mask's points are its box
            box = shapes.box_around(shapes.polygon(shape["points"], 2))
            outline = [shapes.corners_of(box)] if kind == "rectangle" else []
            listed.add_box(image, label, box, ignored, outline=outline)
        elif kind == "circle":
            centre, rim = shapes.polygon(shape["points"], 2)[:2]
            listed.add_outline(image, label, [shapes.ellipse(centre, np.linalg.norm(rim - centre))], ignored)
        elif kind in _POLYGONS:
            group = shape.get("group_id")
            key = (label, ignored, group, number if group is None else None)
            objects[key].append(shapes.polygon(shape["points"]))
        else:
            listed.pass_over(kind)
    for (label, ignored, *_), pieces in objects.items():
        listed.add_outline(image, label, pieces, ignored)
