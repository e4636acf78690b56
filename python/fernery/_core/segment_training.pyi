from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, Execution
from fernery.io.volumes import Volume

_Result = TypeVar("_Result")

FOLDS: int
NO_FOLD: int
UNIT_BLOCK: int
FOLD_BLOCK: int
LEVELS: int
REACH: int
SLICE_REACH: int
PLACE_PLANES: int
MAX_SMOOTHING_PASSES: int
POSTERIOR_FLOOR: float
WORD_LEVEL: int
NO_SPECK: int

class StageSettings:
    trees: int
    candidates: int
    max_depth: int
    min_leaf: int
    tree_examples: int
    seed: int

class PatchForestSettings:
    trees: int
    candidates: int
    max_depth: int
    patch_size: int
    combined: bool
    seed: int

def channel_scalings(archive: Archive, image: NDArray[Any], /) -> NDArray[np.float32]: ...
def seeing_with(see: Callable[..., Scene], work: Callable[[], _Result], /) -> _Result: ...
def montage(volume: Volume, /) -> NDArray[Any]: ...
def slices_apart(offset: int, gap: float, trained_gap: float, /) -> int: ...
def exposures(image: NDArray[Any], scalings: ArrayLike, together: bool, /) -> NDArray[np.float32]: ...
def normalising(normaliser: Archive, exposures: ArrayLike, /) -> NDArray[np.float32]: ...
def scale_to_bytes(image: NDArray[Any], scalings: ArrayLike, /) -> NDArray[np.uint8]: ...
def planes(channels: int, level: int, /) -> int: ...
def value_planes(channels: int, /) -> int: ...
def cut_patches(
    image: NDArray[Any], scalings: ArrayLike, size: int, pixels: ArrayLike, /
) -> NDArray[np.uint8]: ...
def grow_patch_forest(
    patches: ArrayLike,
    classes: ArrayLike,
    class_count: int,
    settings: PatchForestSettings,
    execution: Execution,
    /,
) -> Archive: ...

class TextureWords:
    def __init__(self, archive: Archive, channels: int, /) -> None: ...

class Stage:
    def __init__(self, archive: Archive, /) -> None: ...
    def archive(self) -> Archive: ...
    @property
    def slice_reach(self) -> int: ...

def calibrate(tests: ArrayLike, responses: ArrayLike, /) -> tuple[NDArray[np.int16], NDArray[np.uint8]]: ...
def grow_forest(
    responses: ArrayLike,
    classes: ArrayLike,
    class_count: int,
    weights: ArrayLike,
    folds: ArrayLike,
    settings: StageSettings,
    execution: Execution,
    /,
) -> Archive: ...

class Lattice:
    def __init__(self, step_log2: int, posteriors: ArrayLike, logits: ArrayLike | None = None) -> None: ...
    @property
    def step_log2(self) -> int: ...
    def weigh(self, weights: ArrayLike, /) -> None: ...
    def blended(self, before: Lattice, after: Lattice, share: float, passes: int, /) -> Lattice: ...
    def speck_areas(self) -> NDArray[np.int32]: ...
    def logits(self) -> NDArray[np.float32]: ...
    def posteriors(self) -> NDArray[np.float32]: ...

class Scene:
    def __init__(
        self, image: NDArray[Any], region: tuple[int, int, int, int], scalings: ArrayLike, threads: int = 1
    ) -> None: ...
    @staticmethod
    def among(scenes: list[Scene], /) -> Scene: ...
    def copy(self) -> Scene: ...
    def add_words(self, words: TextureWords, threads: int = 1) -> None: ...
    def respond(self, tests: ArrayLike, pixels: ArrayLike, /) -> NDArray[np.int16]: ...
    def classify(
        self,
        stage: Stage,
        step_log2: int,
        folds: ArrayLike,
        wanted: tuple[int, ...] | None = None,
        earlier: Lattice | None = None,
    ) -> Lattice: ...
    def resampled(self, lattice: Lattice, step_log2: int, /) -> Lattice: ...
    def smooth(self, lattice: Lattice, number: int, sharpness: float, /) -> None: ...
    def refine(
        self, lattice: Lattice, refinement: Archive, earlier: Lattice | None, terms: ArrayLike, /
    ) -> None: ...
    def set_context(self, lattice: Lattice, /) -> None: ...
    def interpolate(
        self, lattice: Lattice, pixels: ArrayLike, sharpness: float, /
    ) -> NDArray[np.float32]: ...
