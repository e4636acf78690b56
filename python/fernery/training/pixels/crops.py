"""Training reads each image in crops around its examples, so a large one with few strokes costs little."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fernery._core.segment_training import FOLD_BLOCK
from fernery.datasets.mask_pairs import Pair
from fernery.errors import naming
from fernery.io.images import Pixels, read_image
from fernery.parallel import ordered_map
from fernery.training.pixels.examples import Examples

Result = TypeVar("Result")

_PLASTIC_STEPS = 1.324717957244746 ** -np.array([1.0, 2.0])
# The side of a crop's examples, and a margin that holds most of what a test can see.
_OF_PICTURES, _OF_VOLUMES = (1536, 192), (512, 128)


class Crop(NamedTuple):
    """A part of one image, which starts at a corner of a fold's block.

    In a volume it is part of a slice, and the crops of one `column` have the same region of different slices.
    """

    number: int
    column: int
    source: int  # the number of its pair
    pair: Pair
    region: tuple[int, int, int, int]
    examples: NDArray[np.int64]  # their numbers
    pixels: NDArray[np.int32]  # theirs, counted from the region's corner

    def scattered(self, count: int) -> NDArray[np.int32]:
        """Pixels spread evenly over the region, by a Kronecker sequence so as to miss no stripe."""
        x0, y0, x1, y1 = self.region
        shares = (0.5 + np.arange(count)[:, None] * _PLASTIC_STEPS) % 1
        return np.asarray(shares * (x1 - x0, y1 - y0), np.int32)


def cut_crops(examples: Examples) -> list[Crop]:
    crops: list[Crop] = []
    side, margin = _OF_VOLUMES if examples.gap else _OF_PICTURES
    sources = np.repeat(np.arange(len(examples.pairs)), np.diff(examples.starts))
    firsts = np.unique(examples.wholes, return_index=True)[1]
    ends = examples.starts[[*firsts, len(examples.pairs)]]
    for first, start, end in zip(firsts, ends[:-1], ends[1:], strict=True):
        numbers, shape = np.arange(start, end), examples.shapes[first]
        tiles = examples.pixels[numbers] // side @ np.array([1, shape[1]])
        for tile in np.unique(tiles):
            inside, column = numbers[tiles == tile], len(crops)
            pixels = examples.pixels[inside]
            low = np.maximum(pixels.min(axis=0) - margin, 0) // FOLD_BLOCK * FOLD_BLOCK
            (x0, y0), (x1, y1) = low.tolist(), np.minimum(pixels.max(axis=0) + margin, shape[::-1]).tolist()
            for own in np.split(inside, np.flatnonzero(np.diff(sources[inside])) + 1):
                source = int(sources[own[0]])
                place = len(crops), column, source, examples.pairs[source], (x0, y0, x1, y1)
                crops.append(Crop(*place, own, examples.pixels[own] - low))
    return crops


def map_crops(
    work: Callable[..., Result],
    crops: Sequence[Crop],
    *columns: Sequence[Any],
    n_jobs: int | None,
    stage: str,
) -> Iterator[tuple[Crop, Result]]:
    """Yields (crop, work(whole image, crop, *its entries of the columns)) in order.

    Each image is decoded once, and dropped after use.
    """
    rows = zip(crops, *columns, strict=True)
    by_image = [list(group) for _, group in groupby(rows, lambda row: row[0].source)]
    results = ordered_map(partial(_on_image, work, n_jobs), by_image, n_jobs, stage)
    return zip(crops, chain.from_iterable(results), strict=True)


def _on_image(work: Callable[..., Result], n_jobs: int | None, rows: list[tuple[Any, ...]]) -> list[Result]:
    pair = rows[0][0].pair
    with naming(pair.image_name):
        return list(ordered_map(partial(_on_crop, work, read_image(pair.image)), rows, n_jobs))


def _on_crop(work: Callable[..., Result], image: Pixels, row: tuple[Any, ...]) -> Result:
    return work(image, *row)
