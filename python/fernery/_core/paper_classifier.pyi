from collections.abc import Sequence
from typing import Any, Never, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, Execution, PixelRange
from fernery._core.describe import _Descriptions

_Box: TypeAlias = tuple[float, float, float, float]

CUES: tuple[str, ...]

class DescribedImage:
    def __init__(self, *args: Never, **kwargs: Never) -> None: ...
    @property
    def width(self) -> int: ...
    @property
    def height(self) -> int: ...

class Describer:
    def __init__(self, archive: Archive, /) -> None: ...
    @property
    def groups(self) -> NDArray[np.int32]: ...
    @property
    def weights(self) -> NDArray[np.float32]: ...
    def describe(self, image: NDArray[Any], pixel_range: PixelRange, degrees: float, /) -> DescribedImage: ...
    def pool(self, image: DescribedImage, windows: Sequence[Sequence[float]], /) -> NDArray[np.uint8]: ...
    def rooted(self, descriptors: NDArray[np.uint8], /) -> _Descriptions: ...
    def find_regions(
        self,
        images: Sequence[DescribedImage],
        labels: Sequence[int],
        neighbours: int,
        beta: float,
        execution: Execution,
        /,
    ) -> list[_Box]: ...

class PaperClassifier:
    def __init__(self, archive: Archive, /) -> None: ...
    def scores(self, descriptors: NDArray[np.uint8], /) -> NDArray[np.float32]: ...
    def judge(
        self, images: Sequence[DescribedImage], execution: Execution, /
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]: ...

def working_descriptors(image: NDArray[Any], pixel_range: PixelRange, /) -> NDArray[np.uint8]: ...
