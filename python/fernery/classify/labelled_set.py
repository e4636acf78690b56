"""A training set with its describer: what every step of the default method's training works from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fernery.io.images import ImageLike, Pixels, read_image
from fernery.parallel import ordered_map
from fernery.training.descriptions import Describer

Result = TypeVar("Result")


@dataclass(frozen=True)
class LabelledSet:
    images: Sequence[ImageLike]
    labels: NDArray[np.integer]
    n_classes: int
    describer: Describer
    n_jobs: int | None
    seed: int

    @property
    def targets(self) -> NDArray[np.float32]:
        return np.array(self.labels[:, None] == np.arange(self.n_classes), np.float32)

    def take(self, rows: NDArray[np.intp]) -> "LabelledSet":
        return replace(self, images=[self.images[row] for row in rows], labels=self.labels[rows])

    def each(
        self, work: Callable[[int], Result], stage: str, only: Iterable[Any] | None = None
    ) -> Iterator[Result]:
        """Yields work(image number), on this machine's threads."""
        return ordered_map(
            work, range(len(self.images)) if only is None else only, self.n_jobs, stage, local=True
        )

    def pixels(self, number: int) -> Pixels:
        return read_image(self.images[number])
