"""The table of objects' measures, as a dict of columns."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import objects as native
from fernery.io.decoding import is_tiff
from fernery.io.images import Page, Pixels
from fernery.io.volumes import Volume

Table = dict[str, NDArray[Any]]


class Scale(NamedTuple):
    """The size of a voxel along z, y and x."""

    spacing: tuple[float, float, float] = (1, 1, 1)
    unit: str = "pixel"

    @classmethod
    def of(cls, image: object) -> "Scale":
        """That of a file that states one, and otherwise pixels."""
        path = image.path if isinstance(image, Page) else image
        if not (isinstance(path, str | os.PathLike) and Path(path).is_file() and is_tiff(path)):
            return cls()
        from fernery.io.tiff import geometry

        if (found := geometry(path)).pixel_size is None:
            return cls()
        x, y = found.pixel_size
        return cls((found.spacing or x, y, x), found.unit or "unit")


def measure_objects(numbers: NDArray[Any], slices: Sequence[Pixels], scale: Scale, channels: int) -> Table:
    """A row for each object of a Z×Y×X map. Grey and RGB slices stand in for each other's `channels`."""
    found, is_flat = native.measure(numbers, scale.spacing, slices), len(numbers) == 1
    axes = "xy" if is_flat else "xyz"
    table = {"object": found["number"], **dict(zip(axes, found["centre"].T, strict=False))}
    for end, corners in enumerate((found["low"], found["high"])):
        table |= {f"{axis}{end}": own for axis, own in zip(axes, corners.T, strict=False)}
    size, boundary = ("area", "perimeter") if is_flat else ("volume", "surface")
    table |= {size: found["size"], boundary: found["boundary"]}
    lengths = ("major_axis", "minor_axis") if is_flat else ("major_axis", "middle_axis", "minor_axis")
    table |= {**dict(zip(lengths, found["axes"].T, strict=False)), "angle": found["angle"]}
    for name in ("mean", "total"):
        values = found[f"{name}s"]
        if values.shape[1] != channels:
            values = values.mean(axis=1, keepdims=True).repeat(channels, axis=1)
        table |= {f"{name}_{channel}": own for channel, own in enumerate(values.T)}
    return table | {"touches_edge": found["touches_edge"], "unit": np.full(len(found["number"]), scale.unit)}


def require_slices(volume: Volume) -> None:
    if len(volume) < 2:
        raise ValueError("it has one slice, but the model counts and measures objects in volumes")


def measure_volume(numbers: NDArray[Any], volume: Volume, gap: float, channels: int, top: int = 0) -> Table:
    """The map is of the slices from `top`. `gap` is for a volume that has no spacing."""
    require_slices(volume)
    scale = Scale((gap, 1, 1)) if volume.spacing is None else Scale(volume.spacing, volume.unit or "unit")
    table = measure_objects(numbers, [volume.read(top + z) for z in range(len(numbers))], scale, channels)
    return table | {
        "z": table["z"] + top * scale.spacing[0],
        "z0": table["z0"] + top,
        "z1": table["z1"] + top,
    }


def concatenated(tables: Sequence[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def empty_table(channels: int, volumes: bool = False) -> Table:
    depth = 1 + volumes
    return measure_objects(np.zeros((depth, 1, 1)), [np.zeros((1, 1), np.uint8)] * depth, Scale(), channels)
