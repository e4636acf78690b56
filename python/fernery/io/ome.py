"""What OME-TIFF's XML says that tifffile does not pass on: a file's own planes, and the scale."""

import math
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring

import numpy as np
from numpy.typing import NDArray

from fernery.io.lengths import in_unit

_MOST_BYTES = 1 << 28


class Ome:
    """The description of one file, which may be a part of a set with a companion file."""

    def __init__(self, text: str, path: Path) -> None:
        root = _parse(text)
        self._names = {root.get("UUID"), path.name} - {None}
        if (pointer := root.find("{*}BinaryOnly")) is not None:
            companion = path.with_name(Path(pointer.get("MetadataFile") or "absent").name)
            if companion.suffix.lower() == ".ome" and companion.is_file():
                with companion.open("rb") as file:
                    root = _parse(file.read(_MOST_BYTES).decode())
        self._images = root.findall("{*}Image/{*}Pixels")
        files = set(map(_file_names, root.iterfind(".//{*}TiffData/{*}UUID")))
        self.is_part = pointer is not None or len(files) > 1

    def _own_runs(self, image: Element) -> list[Element]:
        return [
            run
            for run in image.iterfind("{*}TiffData")
            if (uuid := run.find("{*}UUID")) is None or self._names & _file_names(uuid)
        ]

    def own_planes(self, pages: int) -> list[tuple[str, NDArray[Any]]]:
        """For each image that is partly here: its axes, slowest first, and the number of each plane's page.

        A plane that the file lacks has −1.
        """
        found = []
        for image in self._images:
            axes = image.attrib["DimensionOrder"][:1:-1]
            sizes = {axis: int(image.attrib[f"Size{axis}"]) for axis in axes}
            if (channel := image.find("{*}Channel")) is not None:
                sizes["C"] //= int(channel.get("SamplesPerPixel", 1))
            shape = tuple(sizes.values())
            places: list[int] = []
            numbers: list[int] = []
            for run in self._own_runs(image):
                start = np.ravel_multi_index([int(run.get(f"First{axis}", 0)) for axis in axes], shape)
                first, count = (
                    int(run.get("IFD", 0)),
                    int(run.get("PlaneCount", 1 if run.get("IFD") else pages)),
                )
                count = min(count, math.prod(shape) - int(start))  # further pages are to be ignored
                numbers += range(first, min(first + count, pages))
                places += range(start, start + len(numbers) - len(places))
            if numbers:
                along = [np.unique(at, return_inverse=True)[1] for at in np.unravel_index(places, shape)]
                table = np.full([at.max() + 1 for at in along], -1)
                table[tuple(along)] = numbers
                found.append((axes, table))
        return found

    def scale(self) -> dict[str, Any]:
        """Fields of `Geometry`, with all lengths in the unit of x."""
        image = next((image for image in self._images if self._own_runs(image)), Element(""))
        units = {axis: image.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XYZ"}
        x, y, z = (
            in_unit(float(image.get(f"PhysicalSize{axis}", 0)), unit, units["X"])
            for axis, unit in units.items()
        )
        interval = float(image.get("TimeIncrement", 0))
        return {
            "pixel_size": (x, y or x) if x else None,
            "spacing": z or None,
            "unit": units["X"] if x or z else None,
            "interval": interval or None,
            "time_unit": image.get("TimeIncrementUnit", "s") if interval else None,
        }


def _file_names(uuid: Element) -> frozenset[str | None]:
    return frozenset({(uuid.text or "").strip(), uuid.get("FileName")})


def _parse(text: str) -> Element:
    if "<!ENTITY" in text:
        raise ValueError("its OME description declares an XML entity")
    return fromstring(text)
