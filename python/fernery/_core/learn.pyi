from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, Execution

MAX_TREES: int
MAX_FERNS: int
MAX_FERN_BITS: int

class Criterion(Enum):
    gini = 0
    entropy = 1

class Thresholds(Enum):
    best = 0
    normal = 1
    between = 2
    uniform = 3
    zero = 4

class Fill(Enum):
    sample = 0
    all = 1
    rest = 2

class TableTests:
    nonzeros: int
    groups: list[int]

class TreeSettings:
    max_depth: int
    min_split: int
    min_leaf: int
    min_leaf_share: float
    min_gain: float
    candidates: int
    candidates_per_depth: int
    criterion: Criterion
    thresholds: Thresholds
    split_sample: int

class ForestSettings:
    trees: int
    tree: TreeSettings
    bootstrap: bool
    sample_share: float
    balance_samples: bool
    fill: Fill
    seed: int

class FernSettings:
    ferns: int
    bits: int
    candidates: int
    conditional: bool
    criterion: Criterion
    thresholds: Thresholds
    sample_share: float
    seed: int

class FernRule:
    bayes: bool
    prior: float
    balanced: bool

class TableForest:
    def __init__(self, archive: Archive, /) -> None: ...
    def archive(self) -> Archive: ...
    @property
    def columns(self) -> int: ...
    @property
    def classes(self) -> int: ...
    @staticmethod
    def fit(
        table: NDArray[Any],
        labels: ArrayLike,
        class_count: int,
        weights: ArrayLike | None,
        tests: TableTests,
        settings: ForestSettings,
        execution: Execution,
        groups: ArrayLike | None = None,
    ) -> TableForest: ...
    def predict(self, table: NDArray[Any], execution: Execution, /) -> NDArray[np.float32]: ...
    def out_of_bag(
        self,
        table: NDArray[Any],
        labels: ArrayLike,
        weights: ArrayLike | None,
        settings: ForestSettings,
        execution: Execution,
        groups: ArrayLike | None = None,
    ) -> NDArray[np.float32]: ...

class TableFerns:
    def __init__(self, archive: Archive, /) -> None: ...
    def archive(self) -> Archive: ...
    @property
    def columns(self) -> int: ...
    @property
    def classes(self) -> int: ...
    @staticmethod
    def fit(
        table: NDArray[Any],
        labels: ArrayLike,
        class_count: int,
        weights: ArrayLike | None,
        tests: TableTests,
        settings: FernSettings,
        execution: Execution,
        groups: ArrayLike | None = None,
    ) -> TableFerns: ...
    def predict(self, table: NDArray[Any], execution: Execution, /) -> NDArray[np.float32]: ...
