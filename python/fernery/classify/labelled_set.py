"""What the steps of training work from: a set's labels and specimens, and its images with their describer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from fernery.io.images import ImageLike, Pixels, read_image
from fernery.labels import specimens_of
from fernery.parallel import ordered_map
from fernery.training.descriptions import Describer
from fernery.training.folds import Rows, balanced_folds, balanced_sample

Result = TypeVar("Result")


@dataclass(frozen=True)
class Labelling:
    labels: NDArray[np.integer]
    n_classes: int
    groups: NDArray[np.int64]
    """A number for each image's group as the user gave it, or −1."""
    specimens: NDArray[np.integer]
    """Images with the same number are held out together. `with_copies` joins those that are alike."""
    n_jobs: int | None
    seed: int

    @classmethod
    def of(
        cls,
        labels: NDArray[np.integer],
        groups: NDArray[np.int64] | None = None,
        n_jobs: int | None = 1,
        seed: int = 0,
    ) -> "Labelling":
        groups = np.full(len(labels), -1, np.int64) if groups is None else groups
        return Labelling(labels, int(labels.max()) + 1, groups, specimens_of(groups), n_jobs, seed)

    @property
    def targets(self) -> NDArray[np.float32]:
        return np.array(self.labels[:, None] == np.arange(self.n_classes), np.float32)

    @property
    def n_specimens(self) -> int:
        return len(np.unique(self.specimens))

    @property
    def specimens_a_class(self) -> NDArray[np.intp]:
        return np.bincount(np.unique([self.labels, self.specimens], axis=1)[0], minlength=self.n_classes)

    @property
    def lone(self) -> NDArray[np.bool_]:
        """The images of a class's only specimen, which no model that knows the class can be tested on."""
        return np.asarray(self.specimens_a_class[self.labels] == 1)

    def folds(self, most: int) -> list[Rows]:
        return balanced_folds(self.labels, most, self.seed, self.specimens)

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(
            self, labels=self.labels[rows], groups=self.groups[rows], specimens=self.specimens[rows]
        )

    def sample(self, most_rows: int, most_classes: int) -> tuple[Rows, Self]:
        """(some rows of some classes, those images with their classes renumbered)."""
        rows, labels = balanced_sample(self.labels, most_rows, most_classes, self.seed)
        return rows, replace(self.take(rows), labels=labels, n_classes=int(labels.max()) + 1)


@dataclass(frozen=True)
class LabelledSet(Labelling):
    images: Sequence[ImageLike]
    describer: Describer

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(super().take(rows), images=[self.images[row] for row in rows])

    def each(
        self, work: Callable[[int], Result], stage: str, only: Iterable[Any] | None = None
    ) -> Iterator[Result]:
        """Yields work(image number), on this machine's threads."""
        return ordered_map(
            work, range(len(self.images)) if only is None else only, self.n_jobs, stage, local=True
        )

    def pixels(self, number: int) -> Pixels:
        return read_image(self.images[number])
