from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, Execution

HOG_CELL_SCALE: float
CASCADE_STEP: int
VOTES_PER_UNIT: float

_Floats = NDArray[np.float32]
_Windows = NDArray[np.uint8]

def shared_areas(corners: ArrayLike, others: ArrayLike, /) -> _Floats: ...

class Detector:
    def __init__(self, archive: Archive, /) -> None: ...
    def detect(
        self, image: NDArray[Any], threshold: float, execution: Execution, /
    ) -> tuple[_Floats, _Floats, NDArray[np.int32], _Floats, _Floats, _Floats]: ...
    def any_angle(self) -> bool: ...
    def parts(self) -> int | None: ...
    def smallest_objects(self) -> list[tuple[int, tuple[float, float]]]: ...

class BoostSettings:
    trees: int
    depth: int
    shrinkage: float
    screened: int
    seed: int

class Draft:
    def __init__(self, archive: Archive, /) -> None: ...
    def cut(
        self,
        image: NDArray[Any],
        shape: int,
        pivot: tuple[float, ...],
        angle: float,
        boxes: ArrayLike,
        seed: int,
        /,
    ) -> _Windows: ...
    def patches(self, image: NDArray[Any], places: ArrayLike, side: int, /) -> NDArray[np.uint8]: ...
    def search(
        self, image: NDArray[Any], execution: Execution, /
    ) -> tuple[_Floats, NDArray[np.int32], _Floats]: ...
    def mine(
        self,
        image: NDArray[Any],
        boxes: ArrayLike,
        labels: ArrayLike,
        overlap: float,
        limits: ArrayLike,
        seed: int,
        /,
    ) -> list[tuple[_Windows, _Floats, _Floats]]: ...
    def boost_trees(
        self,
        shape: int,
        positives: _Windows,
        negatives: _Windows,
        pool: int,
        settings: BoostSettings,
        execution: Execution,
        /,
    ) -> Archive: ...
    def count_ferns(
        self,
        shape: int,
        positives: _Windows,
        negatives: _Windows,
        ferns: int,
        bits: int,
        seed: int,
        execution: Execution,
        /,
    ) -> Archive: ...
    def explain(self, shape: int, windows: _Windows, execution: Execution, /) -> _Floats: ...
