"""CVAT for images: one XML file for a set, in pixels from 0. A `rotation` is clockwise about the centre."""

from pathlib import Path
from xml.etree.ElementTree import Element

from fernery.boxes import turned
from fernery.datasets import shapes
from fernery.datasets.box_list import BoxList
from fernery.datasets.documents import number, parse_xml
from fernery.datasets.pictures import PictureFinder
from fernery.datasets.splits import Split
from fernery.errors import naming
from fernery.io.csv_tables import MAX_TEXT_BYTES


def read_file(file: Path, listed: BoxList, split: Split) -> None:
    with naming(file):
        root = parse_xml(file, MAX_TEXT_BYTES)
        if root.find("track") is not None:
            raise ValueError('it holds the tracks of a video; export it as "CVAT for images"')
        finder, entries = PictureFinder.for_file(file, conventional=True), root.findall("image")
        for entry in split.rows(entries, [entry.get("subset", "") for entry in entries]):
            image = finder.find(entry.get("name", ""), [entry.get("subset", "")])
            listed.add_image(image, entry.get("width"), entry.get("height"))
            for shape in entry:
                _add_shape(shape, image, listed)


def _add_shape(shape: Element, image: Path, listed: BoxList) -> None:
    def numbers(*names: str) -> list[float]:
        return [number(name, shape.get(name)) for name in names]

    label, rotation = shape.get("label"), number("rotation", shape.get("rotation", "0"))
    if shape.tag == "box":
        listed.add_box(image, label, numbers("xtl", "ytl", "xbr", "ybr"), rotation=rotation)
    elif shape.tag == "mask":
        x, y, width, height = numbers("left", "top", "width", "height")
        listed.add_box(image, label, (x, y, x + width, y + height))
    elif shape.tag == "polygon":
        points = shape.get("points", "").replace(";", ",").split(",")
        listed.add_outline(image, label, [shapes.polygon(points)])
    elif shape.tag == "ellipse":
        upright = shapes.ellipse(numbers("cx", "cy"), numbers("rx", "ry"))
        listed.add_outline(image, label, [turned(upright, rotation)])
    elif shape.tag != "tag":
        listed.pass_over(shape.tag)
