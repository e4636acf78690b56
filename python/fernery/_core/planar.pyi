import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, Execution

_Pose = tuple[NDArray[np.float64], NDArray[np.float64], int, NDArray[np.float64], float, float, float]

class Motion(enum.Enum):
    rigid = 0
    similar = 1
    perspective = 2

class Settings:
    keypoints: int
    ferns: int
    bits: int
    views: int
    max_tilt: float
    motion: Motion
    strict: bool
    min_scale: float
    max_scale: float
    min_score: float
    seed: int
    def check(self) -> None: ...

class PlanarTarget:
    def __init__(self, archive: Archive, /) -> None: ...
    @staticmethod
    def fit(reference: NDArray[Any], settings: Settings, execution: Execution, /) -> PlanarTarget: ...
    @staticmethod
    def fit_masked(
        reference: NDArray[Any], settings: Settings, execution: Execution, mask: NDArray[Any], /
    ) -> PlanarTarget: ...
    def archive(self) -> Archive: ...
    def locate(self, image: NDArray[Any], /) -> _Pose | None: ...
    def locate_all(self, image: NDArray[Any], /) -> list[_Pose]: ...
    def size(self) -> tuple[int, int]: ...
    def keypoints(self) -> NDArray[np.float64]: ...
