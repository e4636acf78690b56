from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, Execution
from fernery.io.volumes import Volume

MAX_STAGES: int
MAX_CLASS_WEIGHT: float

class Segmenter:
    def __init__(self, archive: Archive, /) -> None: ...
    @property
    def channels(self) -> int: ...
    @property
    def step(self) -> int: ...
    @property
    def stages(self) -> int: ...
    @property
    def has_prior(self) -> bool: ...
    @property
    def gap(self) -> float: ...
    def meter(self, volume: Volume, execution: Execution, /) -> list[list[float]]: ...
    def predict_slab(
        self,
        volume: Volume,
        ends: tuple[int, int],
        scalings: list[list[float]],
        wanted: tuple[bool, bool, bool],
        execution: Execution,
        tile: int = 0,
    ) -> tuple[Any, Any, Any]: ...
    def with_class_weights(self, weights: ArrayLike, /) -> Segmenter: ...
    def uncertainty(
        self, image: NDArray[Any], execution: Execution, tile: int = 0
    ) -> NDArray[np.float32]: ...
    def predict(self, image: NDArray[Any], execution: Execution, tile: int = 0) -> NDArray[np.uint8]: ...
    def predict_proba(
        self, image: NDArray[Any], execution: Execution, tile: int = 0
    ) -> NDArray[np.float32]: ...
