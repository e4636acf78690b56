"""COCO: one JSON file for a set. A box is (x, y, width, height) in pixels from 0."""

import itertools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from numpy.typing import NDArray

from fernery.boxes import clockwise_areas
from fernery.datasets import shapes
from fernery.datasets.box_list import BoxList
from fernery.datasets.documents import is_true, opened_json
from fernery.datasets.names import class_name
from fernery.datasets.pictures import PictureFinder
from fernery.errors import naming

_WHAT = "a COCO data set of images, categories and annotations"


class ListedImage(NamedTuple):
    """Where a picture is, and what a COCO file calls it."""

    path: Path
    id: int | str
    file_name: str


class Listing(NamedTuple):
    """A COCO file's images, and the id of each of its categories by name."""

    images: list[ListedImage]
    categories: dict[str, int | str]


def read_listing(file: str | os.PathLike[str]) -> Listing:
    """It needs no annotations. A `file_name` is looked for among files, and is never fetched."""
    with opened_json(Path(file), _WHAT) as content:
        categories = {name: number for number, name in _categories(content.get("categories", []))}
        return Listing(_images(content, Path(file)), categories)


def read_file(file: Path, listed: BoxList) -> None:
    with opened_json(file, _WHAT) as content:
        _read(content, file, listed)


def _categories(entries: Any) -> list[tuple[int | str, str]]:
    names: dict[str, str] = {}
    for category in entries:
        if category["name"] is None or not (name := class_name(str(category["name"]).strip())):
            raise ValueError("a category has no name")
        if names.setdefault(str(category["id"]), name) != name:
            raise ValueError(f"two categories have the id {category['id']}")
    return [(category["id"], names[str(category["id"])]) for category in entries]


def _images(content: Any, file: Path) -> list[ListedImage]:
    # COCO itself and CVAT keep the images in a folder that the file is named for: instances_val2017.json.
    finder, hints = PictureFinder.for_file(file, conventional=True), [file.stem.rpartition("_")[2]]
    images: dict[str, ListedImage] = {}
    for entry in content["images"]:
        path = finder.find(entry["file_name"], hints)
        image = ListedImage(path, entry["id"], entry["file_name"])
        if images.setdefault(str(image.id), image).path != path:
            raise ValueError(f"two images have the id {image.id}")
    return list(images.values())


def _read(content: Any, file: Path, listed: BoxList) -> None:
    names = {str(number): name for number, name in _categories(content["categories"])}
    images = {str(image.id): image.path for image in _images(content, file)}
    for entry in content["images"]:
        listed.add_image(images[str(entry["id"])], entry.get("width"), entry.get("height"))
    for number, item in enumerate(content["annotations"]):
        with naming(f"annotation {item.get('id', number)}"):
            for key, known in (("image_id", images), ("category_id", names)):
                if str(item[key]) not in known:
                    raise ValueError(f"its {key} {item[key]!r} is not listed")
            try:
                x, y, width, height = map(float, item["bbox"])
            except (TypeError, ValueError):
                raise ValueError(f"its bbox must be [x, y, width, height], not {item['bbox']!r}") from None
            difficult, crowd = is_true(item.get("ignore")), is_true(item.get("iscrowd"))
            image, name = images[str(item["image_id"])], names[str(item["category_id"])]
            attributes, pieces = item.get("attributes"), item.get("segmentation")
            if item.get("turned") is True and isinstance(pieces, list) and pieces:  # as CocoWriter marks it
                listed.add_outline(image, name, [shapes.polygon(pieces[0], 1)], difficult)
                continue
            rotation = attributes.get("rotation") if isinstance(attributes, dict) else None  # CVAT's
            pieces = pieces if listed.wants_outlines and isinstance(pieces, list) else []
            listed.add_box(
                image,
                name,
                (x, y, x + width, y + height),
                difficult,
                crowd,
                rotation=float(rotation or 0),
                outline=[shapes.polygon(piece, 1) for piece in pieces if piece],
            )


class CocoWriter:
    """Writes scored boxes as a COCO data set, whose "annotations" are also a list of COCO results.

    Classes take their ids from `categories`, and the others unused ones from 1 up. Call `finish` last.
    """

    def __init__(
        self, stream: TextIO, classes: Sequence[str], categories: Mapping[str, int | str] | None = None
    ) -> None:
        self._stream, self._count = stream, 0
        self._ids = dict(categories or {})
        taken = set(map(str, self._ids.values()))
        unused = (number for number in itertools.count(1) if str(number) not in taken)
        self._ids |= {name: next(unused) for name in classes if name not in self._ids}
        self._images: list[dict[str, Any]] = []
        stream.write('{"annotations": [')

    def add(
        self,
        image: dict[str, Any],
        boxes: NDArray[Any],
        labels: Sequence[str],
        scores: NDArray[Any],
        corners: NDArray[Any] | None = None,
    ) -> None:
        """`image` holds the file_name, width and height, and its id unless that is its place from 1.

        A turned box's corners are written as its outline, and its area is that outline's.
        """
        first = self._count + 1
        self._images.append({"id": len(self._images) + 1, **image})
        for (x0, y0, x1, y1), label, score in zip(boxes.tolist(), labels, scores.tolist(), strict=True):
            self._count += 1
            item = {
                "id": self._count,
                "image_id": self._images[-1]["id"],
                "category_id": self._ids[label],
                "bbox": [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)],
                "area": round((x1 - x0) * (y1 - y0), 2),
                "iscrowd": 0,
                "score": round(score, 6),
            }
            if corners is not None:
                own = corners[self._count - first]
                item["turned"] = True
                item["area"] = round(clockwise_areas(own[None]).item(), 2)
                item["segmentation"] = [[round(value, 2) for value in own.ravel().tolist()]]
            self._stream.write(("\n" if self._count == 1 else ",\n") + json.dumps(item))

    def finish(self) -> None:
        categories = [{"id": number, "name": name} for name, number in self._ids.items()]
        rest = json.dumps({"images": self._images, "categories": categories, "info": {}})
        self._stream.write(f"],\n{rest[1:]}\n")
