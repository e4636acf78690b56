"""The size and channels to which an inspector brings every image."""

from collections.abc import Sequence

import numpy as np

from fernery._core import inspect as _native


def choose_frame(shapes: Sequence[tuple[int, ...]], size: int | None) -> tuple[int, int, int]:
    """(width, height, channels): the images' usual shape, at no more than size × size pixels' area."""
    height, width = np.median([shape[:2] for shape in shapes], axis=0)
    channels = max(shape[2] if len(shape) == 3 else 1 for shape in shapes)
    if channels > _native.MOST_CHANNELS:
        raise ValueError(
            f"the images have {channels} channels; at most {_native.MOST_CHANNELS} are inspected"
        )
    factor = 1 if size is None else min(1, size / np.sqrt(width * height))
    width, height = (max(_native.LEAST_SIDE, round(side * factor)) for side in (width, height))
    if max(width, height) > _native.MOST_SIDE or width * height * channels > _native.MOST_VALUES:
        raise ValueError(
            f"{width} x {height} pixels of {channels} channels are too many to inspect: the limits are "
            f"{_native.MOST_SIDE:,} a side and {_native.MOST_VALUES:,} values; choose a smaller size"
        )
    return width, height, channels
