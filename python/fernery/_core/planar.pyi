from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, Execution

class Settings:
    keypoints: int
    ferns: int
    bits: int
    views: int
    max_tilt: float
    seed: int
    def check(self) -> None: ...

class PlanarTarget:
    def __init__(self, archive: Archive, /) -> None: ...
    @staticmethod
    def fit(reference: NDArray[Any], settings: Settings, execution: Execution, /) -> PlanarTarget: ...
    def archive(self) -> Archive: ...
    def locate(
        self, image: NDArray[Any], /
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], int] | None: ...
    def size(self) -> tuple[int, int]: ...
    def keypoints(self) -> NDArray[np.float64]: ...
