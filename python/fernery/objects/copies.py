"""Zoomed and noisy copies of the training pictures, since new ones seldom have just their scale and light."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from fernery._core.segment_training import FOLD_BLOCK, NO_FOLD
from fernery.datasets.object_maps import ObjectPair
from fernery.parallel import ordered_map
from fernery.training.copies import Copies
from fernery.training.pixels.examples import Examples
from fernery.training.pixels.folds import MANY_IMAGES, Folds, deal_folds

_ZOOMS = (0.75, 1.7)
_MOST_NOISE = 0.2  # of the objects' contrast
_MOST_COPIES, _LONGEST_SIDE = 40, 768  # they are held in memory


class Copy(NamedTuple):
    """A part of picture number `source`, from its pixel (row, column) `corner`."""

    objects: ObjectPair
    source: int
    corner: tuple[int, int]
    zoom: float


def make_copies(pairs: Sequence[ObjectPair], seed: int, n_jobs: int | None) -> list[Copy]:
    """One of each picture, or two where there are few. Steps of the golden ratio spread the zooms evenly."""
    count = min(_MOST_COPIES, len(pairs) * (1 + (len(pairs) < MANY_IMAGES)))
    sources = (np.arange(count) * len(pairs) // count).tolist()
    plans = [(number, source, pairs[source]) for number, source in enumerate(sources)]
    return list(ordered_map(partial(_copy, seed), plans, n_jobs, "zooming"))


def _copy(seed: int, plan: tuple[int, int, ObjectPair]) -> Copy:
    number, source, objects = plan
    rng, (pixels, numbers) = np.random.default_rng([seed, number]), objects.read()
    zoom = _ZOOMS[0] * (_ZOOMS[1] / _ZOOMS[0]) ** ((0.5 + 0.618034 * number) % 1)
    side, marked = int(_LONGEST_SIDE / zoom), np.flatnonzero(numbers)
    middle = np.unravel_index(rng.choice(marked) if len(marked) else 0, numbers.shape)
    top, left = np.minimum(np.subtract(middle, side // 2), np.subtract(numbers.shape, side)).clip(0).tolist()
    pixels, numbers = (own[top : top + side, left : left + side] for own in (pixels, numbers))

    size = [max(1, round(zoom * extent)) for extent in numbers.shape[::-1]]
    values = cv2.resize(np.ascontiguousarray(pixels, np.float32), size, interpolation=cv2.INTER_CUBIC)
    if (inside := numbers > 0).any() and not inside.all():
        inner, outer = (np.median(pixels[own], axis=0) for own in (inside, ~inside))
        spread = _MOST_NOISE * rng.random() ** 2 * np.abs(inner - outer)
        values = values + spread * rng.standard_normal(values.shape, np.float32)
    values = (values if pixels.dtype.kind == "f" else np.rint(values)).clip(pixels.min(), pixels.max())
    zoomed = cv2.resize(np.ascontiguousarray(numbers), size, interpolation=cv2.INTER_NEAREST_EXACT)
    pair = objects.pair._replace(image=values.astype(pixels.dtype), mask=zoomed)
    return Copy(ObjectPair(pair), source, (top, left), zoom)


def deal_with_copies(examples: Examples, copies: Sequence[Copy]) -> Folds:
    """The last pairs are the copies. Each of their blocks has the fold of the place that it shows."""
    count = len(examples.pairs) - len(copies)
    end = examples.starts[count]
    originals = replace(
        examples,
        pairs=examples.pairs[:count],
        shapes=examples.shapes[:count],
        starts=examples.starts[: count + 1],
        pixels=examples.pixels[:end],
        classes=examples.classes[:end],
        copies=Copies(*(column[:count] for column in examples.copies)),
    )
    folds = deal_folds(originals)
    grids, of_examples, units = list(folds.of_blocks), [folds.of_examples], [folds.units]
    for number, copy in enumerate(copies, count):
        grid, shape = folds.of_blocks[copy.source], examples.shapes[number]
        middles = (
            (start + (np.arange(0, extent, FOLD_BLOCK) + FOLD_BLOCK / 2) / copy.zoom) // FOLD_BLOCK
            for start, extent in zip(copy.corner, shape, strict=True)
        )
        rows, columns = (
            own.clip(0, most - 1).astype(int) for own, most in zip(middles, grid.shape, strict=True)
        )
        grids.append(grid[np.ix_(rows, columns)])
        x, y = (examples.pixels[examples.starts[number] : examples.starts[number + 1]] // FOLD_BLOCK).T
        of_examples.append(grids[-1][y, x])
        before = sum(own.size for own in grids[: copy.source])
        units.append(
            np.full(len(x), copy.source) if folds.by_image else before + rows[y] * grid.shape[1] + columns[x]
        )
    dealt = np.concatenate(of_examples)
    dealt[np.isin(examples.classes, originals.classes[folds.of_examples == NO_FOLD])] = NO_FOLD
    return Folds(folds.by_image, dealt, np.concatenate(units), grids, dealt != NO_FOLD)
