from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, Execution

BLOCK_LENGTH: int
EDGE_PLANES: int
LEAST_SIDE: int
MOST_SIDE: int
MOST_CHANNELS: int
MOST_VALUES: int

class Inspector:
    def __init__(self, archive: Archive, /) -> None: ...
    def inspect(
        self, image: NDArray[Any], threshold: float, execution: Execution, /
    ) -> tuple[float, bool, NDArray[np.float32], list[tuple[float, float, float, float]]]: ...
    def score(self, image: NDArray[Any], execution: Execution, /) -> float: ...

class Describer:
    def __init__(self, archive: Archive, projected: bool = True) -> None: ...
    def levels(self) -> int: ...
    def describe(self, image: NDArray[Any], /) -> tuple[list[float], list[NDArray[np.uint8]]]: ...
    def thumbnail(self, image: NDArray[Any], /) -> NDArray[np.float32]: ...

class Aligner:
    def __init__(self, archive: Archive, width: int, height: int, /) -> None: ...
    def locate(self, thumbnail: NDArray[Any], /) -> list[float]: ...

def bring_to_rest(plane: NDArray[Any], pose: Sequence[float] | NDArray[Any], /) -> NDArray[np.float32]: ...
def measure(
    archive: Archive,
    describer: Describer,
    parts: Sequence[Sequence[NDArray[np.uint8]]],
    execution: Execution,
    /,
) -> list[list[NDArray[np.float32]]]: ...
def fused_scores(
    archive: Archive,
    describer: Describer,
    maps: Sequence[Sequence[NDArray[np.float32]]],
    poses: Sequence[Sequence[float]],
    /,
) -> NDArray[np.float32]: ...
