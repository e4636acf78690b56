"""PHOG and PHOW: spatial pyramids of edge directions and of visual words.

Both follow Bosch, Zisserman and Muñoz, "Image Classification using Random Forests and Ferns", ICCV 2007.
Level l cuts the image into 2^l × 2^l cells. A pyramid lists the levels from 0 up, the cells of a level row by
row, and the bins of a cell. Each level adds up to 1, or to 0 if nothing in the image voted.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import pyramids as _native
from fernery.features.k_means import k_means
from fernery.io.images import ImageLike, Images, Pixels, image_list, map_images, read_image

__all__ = ["phog", "phow", "phow_vocabulary"]

WORDS = 300
_BINS, _FULL_TURN, _TOP_LEVEL = _native.PHOG_DEFAULTS
_SAMPLED_IMAGES, _SAMPLES_A_WORD = 200, 100
_MOST_SAMPLES_AN_IMAGE = 300  # an image's descriptors overlap, so more would add little
_K_MEANS_ROUNDS = 15


def phog(
    image: ImageLike, *, bins: int = _BINS, full_turn: bool = _FULL_TURN, top_level: int = _TOP_LEVEL
) -> NDArray[np.float32]:
    """The pyramid histogram of oriented gradients of an image, at its own size.

    Each Canny edge pixel votes with its Sobel magnitude for the nearest of `bins` directions, which cover
    180°, or 360° with `full_turn`. Bin 0 is centred on the x axis. The paper gives no thresholds: the high
    one is the image's mean magnitude and the low one 0.4 of that. Floats are taken to run from 0 to 1.

    Returns bins × (1 + 4 + ... + 4^top_level) values: 1,700 by default.
    """
    return _native.phog(read_image(image), bins, full_turn, top_level)


def phow(image: ImageLike, vocabulary: ArrayLike, *, top_level: int = 2) -> NDArray[np.float32]:
    """The pyramid histogram of visual words of an image, at its own size.

    SIFT is taken every 10 pixels at support radii of 4, 8, 12 and 16, and each descriptor votes for the
    nearest word of `vocabulary`, from `phow_vocabulary`. Floats are taken to run from 0 to 1.

    Returns words × (1 + 4 + ... + 4^top_level) values: 6,300 by default.
    """
    words = np.asarray(vocabulary)
    if words.ndim != 2 or words.dtype != np.uint8:
        raise ValueError(f"vocabulary must be a 2-D uint8 array, not {words.dtype} of shape {words.shape}")
    return _native.phow(read_image(image), words, top_level)


def phow_vocabulary(
    images: Images, *, words: int = WORDS, colour: bool = False, random_state: int = 0
) -> NDArray[np.uint8]:
    """Visual words for `phow`, by k-means on descriptors from up to 200 of the images.

    Returns (words, 128) bytes, each 256 times a SIFT value. With `colour` a word has 384: the SIFT of
    brightness, of R − G and of (R + G) / 2 − B.
    """
    if not 1 <= words <= 65535:
        raise ValueError(f"words must be from 1 to 65535, not {words}")
    describe = partial(_descriptors, colour=colour)
    return cluster_words(sample_descriptors(describe, images, words, 1, random_state), words, random_state)


def _descriptors(pixels: Pixels, colour: bool) -> NDArray[np.uint8]:
    return _native.phow_descriptors(pixels, colour)


def sample_descriptors(
    describe: Callable[[Pixels], NDArray[np.uint8]], images: Images, words: int, threads: int, seed: int
) -> NDArray[np.uint8]:
    """Enough of the images' local descriptors to learn so many words from."""
    listed = image_list(images)
    if len(listed) == 0:
        raise ValueError("images is empty, so there is nothing to learn words from")
    chosen = np.sort(np.random.default_rng(seed).permutation(len(listed))[:_SAMPLED_IMAGES])
    each = min(-(-words * _SAMPLES_A_WORD // len(chosen)), max(words, _MOST_SAMPLES_AN_IMAGE))
    work = partial(_sample_one, describe, each, seed)
    samples = map_images(
        work, listed, range(len(listed)), only=chosen, n_jobs=threads, stage="sampling words"
    )
    return np.concatenate(list(samples))


def _sample_one(
    describe: Callable[[Pixels], NDArray[np.uint8]], count: int, seed: int, pixels: Pixels, index: int
) -> NDArray[np.uint8]:
    descriptors = describe(pixels)
    return descriptors[np.random.default_rng([seed, index]).permutation(len(descriptors))[:count]]


def cluster_words(descriptors: NDArray[np.uint8], words: int, seed: int) -> NDArray[np.uint8]:
    """The k-means centres of the distinct descriptors, or those themselves, repeated, if they are too few."""
    if len(descriptors) == 0:
        raise ValueError("the images are too small to learn words from: a descriptor needs 7 x 7 pixels")
    length = descriptors.shape[1]
    rows = np.unique(np.ascontiguousarray(descriptors).view(f"V{length}"))
    distinct = rows.view(np.uint8).reshape(-1, length)
    if len(distinct) <= words:
        return np.resize(distinct, (words, length))
    centres, _ = k_means(distinct, words, np.random.default_rng(seed), _K_MEANS_ROUNDS)
    return np.rint(centres).astype(np.uint8)
