"""LabelMe: a JSON file for each image, whose shapes are points in pixels from 0."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fernery.boxes import corners_of
from fernery.datasets import shapes
from fernery.datasets.box_list import BoxList
from fernery.datasets.documents import is_true, opened_json
from fernery.datasets.names import class_name
from fernery.datasets.pictures import PicturePairing

_POLYGONS = ("polygon", "rotation", "oriented_rectangle")
_WHAT = "a LabelMe annotation"
_IGNORED = "__ignore__"


def read_files(files: Sequence[Path], listed: BoxList) -> None:
    pairing = PicturePairing(files)
    for file in files:
        with opened_json(file, _WHAT) as content:
            image = pairing.find(file, content.get("imagePath") or "")
            listed.add_image(image, content.get("imageWidth"), content.get("imageHeight"))
            _add_shapes(content["shapes"], image, listed)


def labels_in(file: Path) -> set[str]:
    """The classes that its shapes enclose."""
    with opened_json(file, _WHAT) as content:
        kinds = {(shape.get("shape_type") or "polygon", str(shape["label"])) for shape in content["shapes"]}
    labels = {
        class_name(label.strip()) for kind, label in kinds if kind in ("rectangle", "circle", *_POLYGONS)
    }
    return labels - {_IGNORED}


def _add_shapes(drawn: Any, image: Path, listed: BoxList) -> None:
    """In the order in which they were drawn. The polygons of one label and group are pieces of one object."""
    groups = defaultdict(list)
    for shape in drawn:
        if (shape.get("shape_type") or "polygon") in _POLYGONS and shape.get("group_id") is not None:
            groups[shape["label"], shape["group_id"]].append(shape)
    for shape in drawn:
        kind, label = shape.get("shape_type") or "polygon", str(shape["label"]).strip()
        ignored = label == _IGNORED or is_true(shape.get("difficult"))
        if kind in ("rectangle", "mask"):  # a mask's points are its box
            box = shapes.box_around(shapes.polygon(shape["points"], 2))
            outline = list(corners_of(box)) if kind == "rectangle" else []
            listed.add_box(image, label, box, ignored, outline=outline)
        elif kind == "circle":
            centre, rim = shapes.polygon(shape["points"], 2)[:2]
            listed.add_outline(image, label, [shapes.ellipse(centre, np.linalg.norm(rim - centre))], ignored)
        elif kind not in _POLYGONS:
            listed.pass_over(kind)
        elif (pieces := groups.get((shape["label"], shape.get("group_id")), [shape]))[0] is shape:
            listed.add_outline(image, label, [shapes.polygon(piece["points"]) for piece in pieces], ignored)
