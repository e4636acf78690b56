"""Choosing the blocks that stand for all that good parts show, wherever they show it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core.describe import nearest_words
from fernery.features.k_means import k_means
from fernery.inspection.measures import Groups, Part

Blocks = NDArray[np.uint8]

_MOST_WORDS, _BLOCKS_A_WORD, _WORD_SAMPLE = 64, 400, 6000
_SEEN, _CANDIDATES, _KEPT = 2**17, 192, 48  # of a group's blocks: in all, for a word, and for a word again


def nearest_blocks(blocks: Part, groups: Groups) -> Iterator[Archive]:
    """A learner like those of measures.py. Each group adds blocks of its own to each word."""
    rng = np.random.default_rng(0)  # the images are already in the seed's order
    sample = _sample([blocks[i] for group in groups for i in group], _WORD_SAMPLE, rng)
    count = min(_MOST_WORDS, 1 + sum(map(len, groups)) * blocks[0][..., 0].size // _BLOCKS_A_WORD)
    words = np.rint(k_means(sample, count, rng)[0]).astype(np.uint8)
    kept = [
        _spread_out(_candidates(_sample([blocks[i] for i in group], _SEEN, rng), words)) for group in groups
    ]
    for left_out in range(len(groups) + 1):
        archive = Archive()
        archive["words"] = words
        archive["blocks"] = np.concatenate([own for at, own in enumerate(kept) if at != left_out], axis=1)
        yield archive


def _sample(blocks: Part, count: int, rng: np.random.Generator) -> Blocks:
    rows, each = [own.reshape(-1, own.shape[-1]) for own in blocks], -(-count // len(blocks))
    return np.concatenate(
        [own if len(own) <= each else own[rng.choice(len(own), each, replace=False)] for own in rows]
    )


def _candidates(blocks: Blocks, words: Blocks) -> Blocks:
    """For each word: itself, its farthest blocks, which are the rare ones, and an even sample of the rest."""
    nearest = nearest_words(words, blocks)
    steps = blocks.view(np.int8) - words.view(np.int8)[nearest]
    order = np.argsort(
        np.einsum("ij,ij->i", steps, steps, dtype=np.int32) + (nearest.astype(np.int32) << 20), kind="stable"
    )
    candidates = np.repeat(words[:, None], _CANDIDATES, axis=1)
    for own, members in zip(
        candidates, np.split(order, np.bincount(nearest, minlength=len(words)).cumsum()[:-1]), strict=True
    ):
        if len(members) >= _CANDIDATES:
            half = _CANDIDATES // 2
            members = members[np.r_[np.linspace(0, len(members) - half - 1, half - 1).astype(int), -half:0]]
        own[1 : len(members) + 1] = blocks[members]
    return candidates


def _spread_out(candidates: Blocks) -> Blocks:
    """From each word's first candidate on, the one farthest from those already taken, again and again."""
    values, rows = candidates.astype(np.float32), np.arange(len(candidates))
    products = values @ values.swapaxes(1, 2)
    squares = np.einsum("ijj->ij", products)
    taken, gaps = np.zeros((len(rows), _KEPT), int), np.full(squares.shape, np.inf, np.float32)
    for turn in range(1, _KEPT):
        last = taken[:, turn - 1]
        np.minimum(gaps, squares + squares[rows, last, None] - 2 * products[rows, last], out=gaps)
        taken[:, turn] = gaps.argmax(axis=1)
    return candidates[rows[:, None], taken]
