"""Dealing the examples into folds, so that every pixel has trees that grew on nothing near it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core.segment_training import FOLD_BLOCK, FOLDS, NO_FOLD
from fernery.training.pixels.crops import Crop
from fernery.training.pixels.examples import Examples
from fernery.training.views import viewed_offsets

MANY_IMAGES = 2 * FOLDS
_LEAST_BLOCKS = 4 * FOLDS  # in a set of volumes
_LEAST_SHARE = 0.1  # of each class, that every tree must see


@dataclass(frozen=True)
class Folds:
    """Whole images or volumes are held out where there are many, and otherwise square blocks.

    A block goes right through its volume, as neighbouring slices are much alike, unless that leaves too few.
    A copy of a picture has the folds of its original.
    """

    by_image: bool
    of_examples: NDArray[np.int8]  # NO_FOLD for a class that is in too few places to hold any out
    units: NDArray[np.int64]  # the image or block that each example was dealt with
    of_blocks: list[NDArray[np.int8]]  # a grid for each image
    is_held_out: NDArray[np.bool_]  # whether an example is classified by the trees that left it out

    def in_piece(self, crop: Crop) -> NDArray[np.int8]:
        x0, y0, x1, y1 = crop.region
        grid = self.of_blocks[crop.source]
        return grid[y0 // FOLD_BLOCK : -(-y1 // FOLD_BLOCK), x0 // FOLD_BLOCK : -(-x1 // FOLD_BLOCK)]


def deal_folds(examples: Examples) -> Folds:
    counts = np.diff(examples.starts)
    by_image = len(np.unique(examples.wholes[examples.copies.originals[counts > 0]])) >= MANY_IMAGES
    layers = examples.wholes if by_image else _layers(examples)  # the pairs of one share their blocks
    grids = -(-np.array(examples.shapes)[np.unique(layers, return_index=True)[1]] // FOLD_BLOCK)
    sources = np.repeat(layers[examples.copies.originals], counts)
    firsts, pixels = np.cumsum([0, *grids.prod(axis=1)]), examples.pixels.copy()
    copied = np.flatnonzero(~examples.copies.is_original).tolist()
    copies = [(number, slice(*examples.starts[number : number + 2])) for number in copied]
    for number, own in copies:
        pixels[own] = _in_original(examples, number, pixels[own])
    x, y = (pixels // FOLD_BLOCK).T
    blocks = firsts[sources] + y * grids[sources, 1] + x
    if by_image:
        of_blocks = np.repeat(_deal(sources, examples.classes, len(grids)), np.diff(firsts))
    else:
        of_blocks = _deal(blocks, examples.classes, firsts[-1])

    folds = of_blocks[blocks]
    table = np.bincount(examples.classes * FOLDS + folds, minlength=examples.class_count * FOLDS)
    shares = np.sort(table.reshape(-1, FOLDS))
    too_few_places = shares[:, : FOLDS // 2].sum(axis=1) < _LEAST_SHARE * shares.sum(axis=1)
    folds[too_few_places[examples.classes]] = NO_FOLD
    parts = np.split(of_blocks, firsts[1:-1])
    of_pairs, is_held_out = [parts[layer].reshape(grids[layer]) for layer in layers], folds != NO_FOLD
    # A turned copy's blocks may each lie across several of its original's. They go by their middles.
    for number, own in copies:
        middles = (np.indices(of_pairs[number].shape)[::-1].transpose(1, 2, 0) + 0.5) * FOLD_BLOCK
        x, y = np.moveaxis(_in_original(examples, number, middles) // FOLD_BLOCK, 2, 0)
        of_pairs[number] = of_pairs[examples.copies.originals[number]][y, x]
        x, y = (examples.pixels[own] // FOLD_BLOCK).T
        is_held_out[own] &= of_pairs[number][y, x] == folds[own]
    return Folds(by_image, folds, sources if by_image else blocks, of_pairs, is_held_out)


def _in_original(examples: Examples, number: int, pixels: NDArray[Any]) -> NDArray[np.int32]:
    """The x and y of a copy's pixels in the picture that it copies."""
    own, size = (np.array(examples.shapes[n][::-1]) for n in (number, examples.copies.originals[number]))
    shares = viewed_offsets((pixels + 0.5) / own - 0.5, examples.copies.views[number]) + 0.5
    return np.asarray((shares * size).clip(0, size - 1), np.int32)


def _layers(examples: Examples) -> NDArray[np.int64]:
    """A number for each pair. A volume's labelled slices are cut into as few runs as give enough blocks."""
    if not examples.gap:
        return examples.wholes
    wholes, counts = examples.wholes, np.diff(examples.starts)
    columns = len(
        np.unique(np.c_[np.repeat(wholes, counts), examples.pixels // FOLD_BLOCK] @ [2**40, 2**20, 1])
    )
    runs = -(-_LEAST_BLOCKS // columns)
    layers = wholes * runs
    for whole in np.unique(wholes):
        is_labelled = counts[wholes == whole] > 0
        layers[wholes == whole] += (is_labelled.cumsum() - 1).clip(0) * runs // max(1, is_labelled.sum())
    return np.unique(layers, return_inverse=True)[1]


def _deal(units: NDArray[np.int64], classes: NDArray[np.int32], count: int) -> NDArray[np.int8]:
    """Deals units in turn, sorted by their rarest class and then by how much of it they have."""
    class_count = int(classes.max()) + 1
    cells, amounts = np.unique(units * class_count + classes, return_counts=True)
    unit, label = np.divmod(cells, class_count)
    order = np.lexsort((-amounts, label, np.bincount(label)[label]))
    _, first = np.unique(unit[order], return_index=True)
    folds = (np.arange(count) % FOLDS).astype(np.int8)
    folds[unit[order][np.sort(first)]] = np.arange(len(first)) % FOLDS
    return folds
