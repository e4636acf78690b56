"""The cues that describe an image, and learning their vocabularies from a training set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, PixelRange
from fernery._core.describe import LocalDescriber
from fernery.errors import naming
from fernery.features.fisher import learn_encoder
from fernery.io.images import ImageLike, Pixels, image_name, map_images, read_image
from fernery.parallel import ordered_map
from fernery.training.descriptions import LEAST_DECODED

WORKING_PIXELS = 70_000
"""Images are brought to this area before they are described."""
_SAMPLED_IMAGES, _SAMPLES_A_WORD = 160, 300
_MOMENT_BANDS = 4


@dataclass(frozen=True)
class Pool:
    """One part of a description: a cue's Fisher vector on a grid of cells × cells."""

    cells: int
    spread: float
    """The deviation of a bell-shaped weight on the window's centre, in its sides; 0 weighs all alike."""
    weight: float
    """Its share of the kernel before the training set has had its say."""


@dataclass(frozen=True)
class Cue:
    """A kind of local descriptor; fernery/features/local_descriptors.hpp defines the fields that shape it."""

    pools: tuple[Pool, ...]
    grids: tuple[tuple[int, int], ...]
    """(step, bin size) in pixels."""
    words: int = 128
    dimensions: int = 64
    moments: bool = False
    band: int = 0
    scale: float = 1
    blur: float = 0.12
    opposite: float = 0.3
    floor: float = 30
    gain: float = 750


SHAPE = Cue((Pool(3, 0.35, 1), Pool(1, 0, 0.25)), ((6, 4), (6, 6), (6, 8), (6, 12)))
COLOUR = Cue((Pool(3, 0.35, 0.12), Pool(1, 0, 0.12)), ((2, 2), (4, 4)), 48, 32, moments=True, scale=0.5)
# With one word, this sees an image's overall colour. Where images are plain, each gets words of its own from
# the cue above, and shares none with the rest of its class.
TONE = Cue((Pool(1, 0, 0.1),), ((4, 2),), 1, 32, moments=True, scale=0.25)
DEFAULT = (SHAPE, COLOUR, TONE)

_CHROMA = Cue((Pool(3, 0.3, 0.2),), ((3, 3), (3, 6)), 32, scale=0.5, floor=15)
BEST = (
    replace(
        SHAPE,
        pools=(Pool(4, 0.35, 1), Pool(1, 0.22, 0.25)),
        words=96,
    ),
    replace(COLOUR, pools=(Pool(3, 0.35, 0.15), Pool(1, 0.22, 0.2)), words=64),
    replace(SHAPE, pools=(Pool(2, 0.35, 0.5), Pool(1, 0, 0.2)), blur=1 / 6, opposite=0, floor=8, gain=400),
    Cue((Pool(6, 0.35, 0.4),), ((6, 6), (6, 9)), 16),
    Cue((Pool(3, 0, 0.4),), ((3, 9), (3, 12)), 48, scale=0.5, blur=0.05),
    Cue((Pool(2, 0.3, 0.25),), ((6, 2), (6, 3)), 64),
    replace(_CHROMA, band=1),
    replace(_CHROMA, band=2),
    TONE,
)

# A description for any angle has no layout but its descriptors' own, so it needs larger ones.
_TURNED_SHAPE = Cue(
    (Pool(3, 0.25, 1), Pool(1, 0.2, 0.35), Pool(1, 0, 0.1)),
    ((4, 4), (6, 6), (4, 8), (6, 12), (9, 18)),
    80,
    48,
    blur=0.09,
    gain=900,
)
_TURNED_COLOUR = replace(COLOUR, pools=(Pool(3, 0.22, 0.15), Pool(1, 0.3, 0.15)), grids=((3, 3), (6, 6)))
_TURNED_OUTLINE = replace(
    _TURNED_SHAPE, pools=(Pool(3, 0.25, 0.5),), grids=((4, 8), (6, 12), (4, 16)), words=48, scale=0.5
)
DEFAULT_ANY_ANGLE = (_TURNED_SHAPE, _TURNED_COLOUR, TONE, _TURNED_OUTLINE)

_TURNED_CHROMA = replace(_CHROMA, pools=(Pool(3, 0.25, 0.15),), grids=((4, 4), (3, 6)))
BEST_ANY_ANGLE = (
    replace(_TURNED_SHAPE, grids=((4, 4), (3, 6), (4, 8), (6, 12)), words=96),
    replace(_TURNED_COLOUR, grids=((2, 2), (4, 4), (8, 8)), words=64),
    Cue(
        (Pool(4, 0.25, 0.7), Pool(1, 0.2, 0.2)),
        ((2, 4), (3, 6), (4, 8), (6, 12)),
        64,
        scale=0.5,
        opposite=0,
        floor=8,
        gain=400,
    ),
    Cue((Pool(2, 0.3, 0.25),), ((4, 2),), 48),
    replace(_TURNED_OUTLINE, grids=((2, 8), (3, 12), (4, 16), (6, 24)), words=64),
    replace(_TURNED_CHROMA, band=1),
    replace(_TURNED_CHROMA, band=2),
    TONE,
)

_SIZE_WAVES, _SIZE_WEIGHT = 128, 0.1
_SIZE_WIDTHS = 0.05, 0.8
"""The differences in the logarithm of a side that the finest and the coarsest waves tell apart."""


def learn_describer(
    images: Sequence[ImageLike],
    pixel_range: PixelRange,
    cues: Sequence[Cue],
    n_jobs: int | None,
    seed: int,
    *,
    any_angle: bool = False,
    size_cue: bool = False,
) -> Archive:
    """The core's ImageDescriber for images like these. Its array "priors" holds each part's `Pool.weight`."""
    with naming(image_name(images[0], 0)):
        first = read_image(images[0])
    channels = first.shape[2] if first.ndim == 3 and first.shape[2] > 1 else 3
    cues = _over_all_bands(cues, channels)
    archive = _local_describer(cues, channels)
    pixel_range.write(archive, "range")
    if any_angle:
        archive["any_angle"] = np.uint8(1)
    if size_cue:
        waves = np.random.default_rng(0).normal(size=(_SIZE_WAVES, 2))
        archive["size_waves"] = (waves / np.geomspace(*_SIZE_WIDTHS, _SIZE_WAVES)[:, None]).astype(np.float32)
        archive["priors"] = np.append(archive["priors"], np.float32(_SIZE_WEIGHT))

    chosen = np.sort(np.random.default_rng(seed).permutation(len(images))[:_SAMPLED_IMAGES])
    counts = [-(-max(cue.words, 16) * _SAMPLES_A_WORD // len(chosen)) for cue in cues]
    work = partial(_sample, archive.copy(), counts, seed)
    samples = list(
        map_images(
            work,
            images,
            range(len(images)),
            only=chosen,
            n_jobs=n_jobs,
            stage="sampling",
            least_pixels=LEAST_DECODED,
        )
    )

    def learn(number: int) -> Archive:
        sample = np.concatenate([each[number] for each in samples])
        return learn_encoder(sample, cues[number].words, cues[number].dimensions, seed + number)

    for number, encoder in enumerate(
        ordered_map(learn, range(len(cues)), n_jobs, "learning words", libraries=True, local=True)
    ):
        archive.put_section(f"cue{number}", encoder)
    return archive


def sees_colour(describer: Archive) -> bool:
    """False if it was learned from grey images alone: then its projection drops the two colour bands."""
    axes = describer[f"cue{DEFAULT.index(COLOUR)}/axes"].reshape(-1, 2 * _MOMENT_BANDS)
    return bool(axes[:, 1:3].any() or describer["channels"] != 3)


def _over_all_bands(cues: Sequence[Cue], channels: int) -> list[Cue]:
    """A cue of moments covers four bands, so an image with more needs several."""
    bands = 3 if channels == 3 else min(channels + 1, LocalDescriber.MAX_BANDS)
    firsts = range(0, bands, _MOMENT_BANDS)
    return [replace(cue, band=band) for cue in cues for band in (firsts if cue.moments else [cue.band])]


def _local_describer(cues: Sequence[Cue], channels: int) -> Archive:
    archive = Archive()
    archive["pixels"], archive["channels"], archive["cues"] = np.array(
        [WORKING_PIXELS, channels, len(cues)], np.int32
    )
    archive["priors"] = np.array([pool.weight for cue in cues for pool in cue.pools], np.float32)
    for number, cue in enumerate(cues):
        stored = Archive()
        for name in ("moments", "band", "grids"):
            stored[name] = np.array(getattr(cue, name), np.int32)
        for name in ("scale", "blur", "opposite", "floor", "gain"):
            stored[name] = np.float32(getattr(cue, name))
        stored["cells"] = np.array([pool.cells for pool in cue.pools], np.int32)
        stored["spreads"] = np.array([pool.spread for pool in cue.pools], np.float32)
        archive.put_section(f"cue{number}", stored)
    return archive


def _sample(
    archive: Archive, counts: Sequence[int], seed: int, pixels: Pixels, _size: object, index: int
) -> list[NDArray[np.uint8]]:
    rng = np.random.default_rng([seed, index])
    found = LocalDescriber(archive).describe(pixels, PixelRange.read(archive, "range"))
    return [rows[rng.permutation(len(rows))[:count]] for rows, count in zip(found, counts, strict=True)]
