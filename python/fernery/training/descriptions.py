"""A training set's descriptions: a byte for each value, and a scale for each part of each row."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, PixelRange
from fernery._core.describe import ImageDescriber
from fernery.io.images import ImageLike, Pixels, map_images, read_image, read_reduced

WHOLE_IMAGE = np.array([[0, 0, 1, 1]], np.float32)
LEAST_DECODED = 140_000
"""A JPEG may be decoded at so few pixels: twice those described, so that shrinking still smooths it."""
_LEAST_SIZE_SPREAD = 0.25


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

    @cached_property
    def priors(self) -> NDArray[np.float32]:
        """Each part's share of the kernel, before a training set has had its say."""
        return self.archive["priors"]

    @property
    def least_spreads(self) -> NDArray[np.float64]:
        """Of each part. Sizes that hardly differ are alike, and that difference must not be magnified."""
        return np.append(np.zeros(len(self.priors) - 1), _LEAST_SIZE_SPREAD * ("size_waves" in self.archive))

    @property
    def _least_pixels(self) -> int | None:
        return None if "size_waves" in self.archive else LEAST_DECODED

    def read(self, image: ImageLike) -> Pixels:
        """With as few pixels as describe it as well."""
        return read_image(image) if self._least_pixels is None else read_reduced(image, self._least_pixels)[0]

    def __call__(self, pixels: Pixels, windows: ArrayLike = WHOLE_IMAGE) -> Descriptions:
        """A row for each window: (x0, y0, x1, y1) in shares of the image's sides, and optionally an angle."""
        return Descriptions(*self.native.describe(pixels, self.pixel_range, windows))

    def stream(
        self, images: Sequence[ImageLike], n_jobs: int | None, only: NDArray[np.intp] | None = None
    ) -> Iterator[Descriptions]:
        """A row for each whole image, or for each whose index is in `only`."""
        return map_images(
            self._whole, images, n_jobs=n_jobs, stage="describing", only=only, least_pixels=self._least_pixels
        )

    def _whole(self, pixels: Pixels, *_size: object) -> Descriptions:
        return self(pixels)

    def whole_images(
        self, images: Sequence[ImageLike], n_jobs: int | None, only: NDArray[np.intp] | None = None
    ) -> Descriptions:
        count = len(images if only is None else only)
        return Descriptions.collect(self.stream(images, n_jobs, only), count, self.native.parts)
