from typing import Any

from numpy.typing import NDArray

_Sighting = tuple[tuple[float, float, float, float], float]

class TrackerSettings:
    lost_below: float
    found_above: float
    seed: int

class Tracker:
    def __init__(self, settings: TrackerSettings) -> None: ...
    def init(self, frame: NDArray[Any], box: list[float]) -> _Sighting: ...
    def update(self, frame: NDArray[Any]) -> _Sighting | None: ...
