"""The eight views of a picture: view v is mirrored if v >= 4, and then turned clockwise by v quarters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

VIEWS, MIRRORED = 8, 4


def viewed(patches: NDArray[Any], view: int) -> NDArray[Any]:
    """Count × height × width (× channels) values in a view, without a copy."""
    return np.rot90(patches[:, :, ::-1] if view >= MIRRORED else patches, -view, (1, 2))


def viewed_offsets(offsets: NDArray[Any], view: int) -> NDArray[Any]:
    """Where (x, y) offsets from a picture's centre point to in a view."""
    x, y = offsets[..., 0] * (-1 if view >= MIRRORED else 1), offsets[..., 1]
    for _ in range(view % 4):
        x, y = -y, x
    return np.stack([x, y], axis=-1)
