"""From training images to the published classifier's examples: words, regions and augmented copies."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fernery import progress
from fernery._core import Archive, PixelRange, pyramids
from fernery._core.paper_classifier import CUES, DescribedImage, Describer, working_descriptors
from fernery.features.pyramids import WORDS, cluster_words, sample_descriptors
from fernery.io.images import ImageLike, Pixels, map_images
from fernery.kernels.pyramid import mean_distance
from fernery.parallel import execution, ordered_map

COPIES = 10
_SHIFT, _STRETCH, _DEGREES = 20, 0.2, 5
_BETA_SAMPLE = 256


@dataclass(frozen=True)
class TrainingImage:
    """An image as it is kept for training. Boxes here are in working pixels, 300 to the long side."""

    upright: DescribedImage
    turned: tuple[tuple[float, DescribedImage], ...]
    """(degrees, description). Turning means describing again, so the copies share one turn each way."""
    size: tuple[int, int]
    seed: tuple[int, int]

    @property
    def whole(self) -> NDArray[np.float64]:
        return np.array([0, 0, self.upright.width, self.upright.height], np.float64)

    def to_own_pixels(self, box: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(box / np.tile(self.whole[2:], 2) * np.tile(self.size, 2))

    def to_working_pixels(self, box: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(box / np.tile(self.size, 2) * np.tile(self.whole[2:], 2))

    def examples(self, describer: Describer, region: NDArray[np.float64], augment: bool) -> NDArray[np.uint8]:
        """The region's descriptor, then its copies': shifted, scaled, turned, and clipped to the image."""
        rows = [describer.pool(self.upright, [region.tolist()])]
        random = np.random.default_rng([*self.seed, 1])
        middle, count = self.whole[2:] / 2, COPIES // 2
        for degrees, described in self.turned if augment else ():
            cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
            centre = middle + np.array([[cosine, -sine], [sine, cosine]]) @ (
                (region[:2] + region[2:]) / 2 - middle
            )
            centres = np.clip(centre + random.uniform(-_SHIFT, _SHIFT, (count, 2)), 0, 2 * middle)
            halves = (region[2:] - region[:2]) / 2 * random.uniform(1 - _STRETCH, 1 + _STRETCH, (count, 1))
            windows = np.clip(np.hstack([centres - halves, centres + halves]), 0, np.tile(2 * middle, 2))
            rows.append(describer.pool(described, windows.tolist()))
        return np.concatenate(rows)


@dataclass(frozen=True)
class DescribedSet:
    """Training images and the cues that describe them. Nothing in it depends on their labels."""

    cues: Archive
    images: Sequence[TrainingImage]

    @classmethod
    def of(
        cls,
        images: Sequence[ImageLike],
        pixel_range: PixelRange,
        cues: Collection[str],
        augment: bool,
        threads: int,
        seed: int,
    ) -> Self:
        archive = _learn_words(images, pixel_range, cues, threads, seed)
        describe = partial(_describe, archive, pixel_range, augment, seed)
        return cls(
            archive,
            list(map_images(describe, images, range(len(images)), n_jobs=threads, stage="describing")),
        )

    def subset(self, chosen: NDArray[np.bool_]) -> "DescribedSet":
        return DescribedSet(self.cues, [self.images[i] for i in np.flatnonzero(chosen).tolist()])

    def whole_images(self) -> NDArray[np.float64]:
        return np.array([image.whole for image in self.images])

    def to_own_pixels(self, boxes: NDArray[np.float64]) -> NDArray[np.float32]:
        return np.array([i.to_own_pixels(box) for i, box in zip(self.images, boxes, strict=True)], np.float32)

    def to_working_pixels(self, boxes: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.array([i.to_working_pixels(box) for i, box in zip(self.images, boxes, strict=True)])

    def find_regions(self, labels: NDArray[np.integer], neighbours: int, threads: int) -> NDArray[np.float64]:
        """The paper's alternating search. β is the mean distance among up to 256 of the whole images."""
        describer = Describer(self.cues)
        sample = self.images[:: -(-len(self.images) // _BETA_SAMPLE)]
        rows = np.concatenate([image.examples(describer, image.whole, augment=False) for image in sample])
        beta = mean_distance(pyramids.distances_among_bytes(rows, describer.weights, execution(threads)))
        upright = [image.upright for image in self.images]
        return np.array(
            describer.find_regions(upright, labels.tolist(), neighbours, beta, execution(threads))
        )

    def table(self, regions: NDArray[np.float64], augment: bool) -> NDArray[np.uint8]:
        """A row for each example, an image's together."""
        describer = Describer(self.cues)
        table = np.empty((len(self.images), 1 + COPIES * augment, len(describer.weights)), np.uint8)
        for index, (image, region) in enumerate(zip(self.images, regions, strict=True)):
            table[index] = image.examples(describer, region, augment)
            progress.report("pooling examples", index + 1, len(table))
        return table.reshape(-1, table.shape[2])


def cue_codes(cues: Collection[str]) -> NDArray[np.uint8]:
    return np.array([code for code, name in enumerate(CUES) if name in cues], np.uint8)


def _learn_words(
    images: Sequence[ImageLike], pixel_range: PixelRange, cues: Collection[str], threads: int, seed: int
) -> Archive:
    archive = Archive()
    archive["cues"] = cue_codes(cues)
    if worded := [cue for cue in ("colour", "grey") if cue in cues]:
        colour = sample_descriptors(partial(_local_descriptors, pixel_range), images, WORDS, threads, seed)
        samples = [colour if cue == "colour" else colour[:, : colour.shape[1] // 3] for cue in worded]
        cluster = partial(cluster_words, words=WORDS, seed=seed)
        for cue, words in zip(worded, ordered_map(cluster, samples, threads, "learning words"), strict=True):
            archive[f"{cue}_words"] = words
    return archive


def _local_descriptors(pixel_range: PixelRange, pixels: Pixels) -> NDArray[np.uint8]:
    return working_descriptors(pixels, pixel_range)


def _describe(
    cues: Archive, pixel_range: PixelRange, augment: bool, seed: int, pixels: Pixels, index: int
) -> TrainingImage:
    describe = partial(Describer(cues).describe, pixels, pixel_range)
    turns = (
        np.random.default_rng([seed, index, 2]).uniform([-_DEGREES, 0], [0, _DEGREES]).tolist()
        if augment
        else []
    )
    turned = tuple((degrees, describe(degrees)) for degrees in turns)
    return TrainingImage(describe(0), turned, (pixels.shape[1], pixels.shape[0]), (seed, index))
