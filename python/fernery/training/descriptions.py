"""A training set's descriptions: a byte for each value, and a scale for each part of each row."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, PixelRange
from fernery._core.describe import ImageDescriber
from fernery.io.images import ImageLike, Pixels, map_images

WHOLE_IMAGE = np.array([[0, 0, 1, 1]], np.float32)


class Descriptions(NamedTuple):
    """A part's values are (byte − 64) × its scale."""

    bytes: NDArray[np.uint8]
    scales: NDArray[np.float32]
    parts: Sequence[int]

    @classmethod
    def collect(cls, pieces: Iterable[tuple[Any, ...]], rows: int, parts: Sequence[int]) -> Self:
        """Copies the pieces, as they come, into one array of so many rows."""
        whole = cls(np.empty((rows, sum(parts)), np.uint8), np.empty((rows, len(parts)), np.float32), parts)
        start = 0
        for values, scales, _ in pieces:
            end = start + len(values)
            whole.bytes[start:end], whole.scales[start:end], start = values, scales, end
        return whole

    def take(self, rows: slice | NDArray[Any]) -> "Descriptions":
        return Descriptions(self.bytes[rows], self.scales[rows], self.parts)


class Describer:
    """The core's ImageDescriber, in a form that can be sent to another process."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive

    def __reduce__(self) -> tuple[Any, ...]:
        return Describer, (self.archive,)

    @cached_property
    def native(self) -> ImageDescriber:
        return ImageDescriber(self.archive)

    @cached_property
    def pixel_range(self) -> PixelRange:
        return PixelRange.read(self.archive, "range")

    def __call__(self, pixels: Pixels, windows: ArrayLike = WHOLE_IMAGE) -> Descriptions:
        """A row for each window: (x0, y0, x1, y1) in shares of the image's sides, and optionally an angle."""
        return Descriptions(*self.native.describe(pixels, self.pixel_range, windows))

    def stream(
        self, images: Sequence[ImageLike], n_jobs: int | None, only: NDArray[np.intp] | None = None
    ) -> Iterator[Descriptions]:
        """A row for each whole image, or for each whose index is in `only`."""
        return map_images(self, images, n_jobs=n_jobs, stage="describing", only=only)

    def whole_images(
        self, images: Sequence[ImageLike], n_jobs: int | None, only: NDArray[np.intp] | None = None
    ) -> Descriptions:
        count = len(images if only is None else only)
        return Descriptions.collect(self.stream(images, n_jobs, only), count, self.native.parts)
