"""The labelled pixels that training uses, and what their images have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, PixelRange
from fernery._core import segment_training as native
from fernery.datasets.mask_classes import MaskClasses, Void
from fernery.datasets.mask_pairs import Pair, by_volume
from fernery.datasets.masks import Survey
from fernery.errors import naming
from fernery.io.images import Pixels, read_image
from fernery.parallel import ordered_map
from fernery.training.copies import Copies, find_copies
from fernery.training.pixels.brightness import fit_normaliser, levels_are_evidence

_GLIMPSE = 512  # pixels of each image, on which the channels' contrast is measured
_MUCH_PAINT = 150_000  # pixels
_LOW_CONTRAST = 6.0  # on the 0-255 scale; the features' fixed point would start to lose detail
_GOOD_CONTRAST = 32.0
_RELIGHTING = 0.15  # as a logarithm


@dataclass(frozen=True)
class Examples:
    """Pixels sampled from the masks. Those of pair i are from `starts[i]` up to `starts[i + 1]`."""

    pairs: Sequence[Pair]
    shapes: list[tuple[int, int]]
    starts: NDArray[np.int64]
    pixels: NDArray[np.int32]  # x and y
    classes: NDArray[np.int32]
    areas: NDArray[np.int64]  # pairs × classes: all the labelled pixels, sampled or not
    mask_classes: MaskClasses
    scaler: "Scaler"
    contrast: float  # the spread of the adjusted values
    relighting: float  # the logarithm of a gain that should change no pixel's class
    copies: Copies  # among the pairs

    @property
    def class_count(self) -> int:
        return len(self.mask_classes.keys)

    @property
    def channels(self) -> int:
        return len(self.scaler.archive["adjustments"])

    @cached_property
    def wholes(self) -> NDArray[np.int64]:
        """For each pair, the number of the volume or the picture that it is part of."""
        return _wholes(self.pairs)

    @cached_property
    def gap(self) -> float:
        """The usual distance between slices, in pixels' widths; 1 if none is known, and 0 for pictures."""
        volumes = [own[0].volume for own in by_volume(self.pairs)]
        gaps = sorted(volume.gap for volume in volumes if volume is not None and volume.gap)
        return float(np.float32(gaps[len(gaps) // 2])) if gaps else float(volumes[0] is not None)

    @property
    def narrowest(self) -> int:
        """The shorter side of a typical picture or slice."""
        return int(np.median(np.min(self.shapes, axis=1)))

    @property
    def is_sparse(self) -> bool:
        """Whether the labels are strokes, and too few to show the shapes of things."""
        return self.mask_classes.from_strokes and int(self.areas.sum()) < _MUCH_PAINT

    def weights(self, numbers: NDArray[np.int64]) -> NDArray[np.float32]:
        """Each class counts as the root of its area, halfway between global and class-average accuracy.

        How much of a class was painted says nothing of its area, so with strokes all count alike.
        """
        classes = self.classes[numbers]
        weights = (
            self.areas.sum(axis=0)[classes] ** (0 if self.mask_classes.from_strokes else 0.5)
            / np.bincount(classes)[classes]
        )
        return np.asarray(weights / weights.mean(), np.float32)

    def write(self, archive: Archive) -> None:
        self.mask_classes.write(archive)
        archive["classes/pixels"] = self.areas.sum(axis=0)
        for name in self.scaler.archive.names():
            archive[name] = self.scaler.archive[name]
        if self.gap:
            archive["volume/gap"] = np.float32(self.gap)


class Scaler(NamedTuple):
    """The scalings that prediction will use, in a form that can go to another process."""

    archive: Archive

    @property
    def normalises(self) -> bool:
        return "normalise/limits" in self.archive

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        return native.channel_scalings(self.archive, pixels)


class _Drawn(NamedTuple):
    shape: tuple[int, int]
    pixels: NDArray[np.int32]
    classes: NDArray[np.int32]
    glimpse: Pixels
    is_grey: bool
    measured: Archive


def draw_examples(
    pairs: Sequence[Pair],
    void: Void,
    most: int,
    seed: int,
    n_jobs: int | None,
    *,
    normalise: bool | None = None,
) -> Examples:
    """Checks every image and mask, and samples about `most` pixels, each class by the root of its area.

    With `normalise` None, the pixels decide whether each image's gain and offset are taken away.
    """
    surveys = list(ordered_map(_survey, pairs, n_jobs, "reading masks"))
    mask_classes = MaskClasses.decide(surveys, void, strokes=pairs[0].is_strokes)
    indices = [mask_classes.indices(survey) for survey in surveys]
    areas = np.zeros((len(pairs), len(mask_classes.keys) + 1), np.int64)
    for area, survey, classes in zip(areas, surveys, indices, strict=True):
        np.add.at(area, classes, survey.counts)
    areas = areas[:, :-1]
    # Rounding the running totals gives each class its share however thinly it is spread.
    quotas = np.diff(np.ceil(areas.cumsum(axis=0) * _rates(areas.sum(axis=0), most)), axis=0, prepend=0)
    plans = zip(
        range(len(pairs)), pairs, surveys, indices, np.minimum(quotas, areas).astype(int), strict=True
    )
    drawn = list(ordered_map(partial(_draw, seed), list(plans), n_jobs, "sampling"))

    pixel_range = PixelRange()
    for part in drawn:
        pixel_range.merge(PixelRange.read(part.measured, "range"))
    for first, *_ in by_volume(pairs):
        if first.volume is not None:  # its labelled slices may be a few dark ones
            with naming(first.volume.name):
                pixel_range.include(native.montage(first.volume))
    glimpses = _scaled_glimpses(drawn, _count_channels(pairs, drawn), pixel_range)
    adjustments = _adjust(np.concatenate(glimpses))
    glimpses = [values * adjustments[:, 0] + adjustments[:, 1] for values in glimpses]
    scales, labels = Archive(), [part.classes[_glimpsed(len(part.classes))] for part in drawn]
    pixel_range.write(scales, "range")
    scales["adjustments"] = adjustments
    if normalise is not False:
        normaliser, scalings = _normaliser(pairs, areas, scales, n_jobs)
        normalised = [values * own[:, 0] + own[:, 1] for values, own in zip(glimpses, scalings, strict=True)]
        if normalise or not levels_are_evidence(glimpses, normalised, labels):
            scales.put_section("normalise", normaliser)
            glimpses = normalised
    return Examples(
        pairs,
        [part.shape for part in drawn],
        np.cumsum([0, *(len(part.classes) for part in drawn)]),
        np.concatenate([part.pixels for part in drawn]),
        np.concatenate([part.classes for part in drawn]),
        areas,
        mask_classes,
        Scaler(scales),
        max(1.0, float(np.concatenate(glimpses).std(axis=0).mean())),
        _relighting(np.concatenate(glimpses), np.concatenate(labels)),
        find_copies([pair.image for pair in pairs], list(map(_key, pairs, surveys)), n_jobs),
    )


def _key(pair: Pair, survey: Survey) -> bytes | None:
    """For `find_copies`. A volume's slices are held out together anyway."""
    is_telling = pair.volume is None and len(survey.values) > 1
    return survey.values.tobytes() + survey.counts.tobytes() if is_telling else None


def _wholes(pairs: Sequence[Pair]) -> NDArray[np.int64]:
    counts = [len(own) for own in by_volume(pairs)]
    return np.repeat(np.arange(len(counts)), counts)


def _survey(pair: Pair) -> Survey:
    return pair.read_mask().survey(sparse=pair.is_strokes)


def _rates(areas: NDArray[np.int64], most: int) -> NDArray[np.float64]:
    """The share of each class to sample. What the small classes cannot use goes to the large ones."""
    roots = np.sqrt(np.sort(areas))
    counts_at_roots = np.minimum(roots**2, roots[:, None] * roots).sum(axis=1)
    level = np.interp(most, [0, *counts_at_roots], [0, *roots])
    return np.asarray(np.minimum(1, level / np.sqrt(areas)))


def _draw(seed: int, plan: tuple[int, Pair, Survey, NDArray[np.int64], NDArray[np.int64]]) -> _Drawn:
    number, pair, survey, indices, quotas = plan
    rng = np.random.default_rng([seed, number])
    image, mask = pair.read()
    pixel_range, measured = PixelRange(), Archive()
    with naming(pair.image_name):
        pixel_range.include(image)
    pixel_range.write(measured, "range")

    starts, lengths, values = mask.runs()
    run_classes = indices[np.searchsorted(survey.values, values)]
    places = [np.empty(0, np.int64)]
    for label in np.flatnonzero(quotas):
        runs = np.flatnonzero(run_classes == label)
        ends = lengths[runs].cumsum()
        # One pixel from each of `quota` equal stretches of the class, which covers it evenly.
        edges = np.arange(quotas[label] + 1) * ends[-1] // quotas[label]
        ranks = rng.integers(edges[:-1], edges[1:])
        run = np.searchsorted(ends, ranks, side="right")
        places.append(starts[runs[run]] + lengths[runs[run]] - (ends[run] - ranks))
    y, x = np.divmod(np.concatenate(places), image.shape[1])
    classes = np.repeat(np.arange(len(quotas), dtype=np.int32), quotas)

    image = np.atleast_3d(image)
    seen = _glimpsed(len(x))
    is_grey = image.shape[2] == 3 and all((row[:, :1] == row[:, 1:]).all() for row in _thinned(image))
    pixels = np.stack([x, y], axis=1).astype(np.int32)
    glimpse = image[y[seen], x[seen]][None]
    return _Drawn((image.shape[0], image.shape[1]), pixels, classes, glimpse, is_grey, measured)


def _glimpsed(count: int) -> slice:
    return slice(None, None, count // _GLIMPSE + 1)


def _thinned(image: Pixels) -> Pixels:
    return image[:: len(image) // 32 + 1]


def _count_channels(pairs: Sequence[Pair], drawn: list[_Drawn]) -> int:
    """Grey images may be mixed with RGB ones, and a set that is all grey saved as RGB has one channel."""
    counts = [
        1 if part.is_grey and not np.ptp(part.glimpse, axis=2).any() else part.glimpse.shape[2]
        for part in drawn
    ]
    most = max(counts)
    for pair, part, count in zip(pairs, drawn, counts, strict=True):
        if count != most and most != 3 * count:
            raise ValueError(
                f"{pair.image_name}: it has {part.glimpse.shape[2]} channel(s), "
                f"but {pairs[counts.index(most)].image_name} has {most}"
            )
    return most


def _scaled_glimpses(
    drawn: list[_Drawn], channels: int, pixel_range: PixelRange
) -> list[NDArray[np.float64]]:
    """Pixels × channels of each image, on the 0-255 scale."""
    scaled = []
    for part in drawn:
        gain, offset = pixel_range.scaling_of_part(part.glimpse) if part.glimpse.size else (1, 0)
        values = part.glimpse[0, :, :channels].astype(np.float64) * gain + offset
        if (is_odd := np.abs(values - 128) > 1024).any():  # hot or missing, and so no part of any statistic
            values = np.where(is_odd, np.median(values.clip(0, 255), axis=0), values)
        scaled.append(np.broadcast_to(values, (len(values), channels)))
    return scaled


def _adjust(values: NDArray[np.float64]) -> NDArray[np.float32]:
    """Stretches any channel that fills little of the set's range, as a faint dye does beside a bright one."""
    mean, spread = values.mean(axis=0), values.std(axis=0)
    farthest = np.abs(values - mean).max(axis=0)
    faint = (spread < _LOW_CONTRAST) & (spread > 1e-5)
    gains, offsets = np.ones(len(mean)), np.zeros(len(mean))
    gains[faint] = np.minimum(_GOOD_CONTRAST / spread[faint], 127 / farthest[faint]).clip(1)
    offsets[faint] = 128 - (mean * gains)[faint]
    return np.stack([gains, offsets], axis=1).astype(np.float32)


def _normaliser(
    pairs: Sequence[Pair], areas: NDArray[np.int64], scales: Archive, n_jobs: int | None
) -> tuple[Archive, list[NDArray[np.float32]]]:
    """The core's Normaliser, and the further scalings that it gives each image."""
    # Red, green and blue keep their balance, unless one is so faint that they must be three dyes.
    together = len(scales["adjustments"]) == 3 and bool((scales["adjustments"][:, 0] == 1).all())
    wholes, firsts = _wholes(pairs), [own[0] for own in by_volume(pairs)]
    exposures = np.array(
        list(ordered_map(partial(_expose, Scaler(scales), together), firsts, n_jobs, "measuring light"))
    )
    # An image with one class may be a picture of nothing.
    varied = np.count_nonzero(np.add.reduceat(areas, np.unique(wholes, return_index=True)[1]), axis=1) > 1
    normaliser = fit_normaliser(exposures[varied] if varied.any() else exposures, together=together)
    scalings = [native.normalising(normaliser, own) for own in exposures]
    return normaliser, [scalings[whole] for whole in wholes]


def _expose(scaler: Scaler, together: bool, pair: Pair) -> NDArray[np.float32]:
    with naming(pair.image_name if pair.volume is None else pair.volume.name):
        image = read_image(pair.image) if pair.volume is None else native.montage(pair.volume)
        return native.exposures(image, scaler(image), together)


def _relighting(values: NDArray[np.float64], classes: NDArray[np.int32]) -> float:
    """Never enough to make one class look like another."""
    counts = np.bincount(classes)
    usual = np.bincount(classes, values.mean(axis=1))[counts > 0] / counts[counts > 0]
    closest = np.diff(np.log(np.sort(np.abs(usual)) + 1)).min(initial=np.inf)
    return float(min(_RELIGHTING, closest / 3))
