"""A training set's images, and the windows of objects and of background that are cut from them."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery import _core
from fernery.boxes import box_iou, boxes_around, turned_boxes
from fernery.datasets.annotations import Annotations, upright_shapes
from fernery.detect.draft import Draft, Windows
from fernery.detect.settings import Settings
from fernery.detect.shapes import Boxes, Shape
from fernery.detect.views import undoing, viewed_places
from fernery.io.images import ImageLike, Pixels, image_name, learn_pixel_range, map_images
from fernery.training.copies import find_copies
from fernery.training.views import viewed

MOST_CHANNELS = 32
_ENOUGH_EMPTY = 0.25  # as a share of the images
_SUSPECTS = 2  # for each box at most, so that a look-alike which is everywhere is still learned


@dataclass(frozen=True)
class Cut:
    """A request for the windows whose objects fill some boxes, which lie close together."""

    image: int
    shape: int
    place: NDArray[np.float64]  # a box in the image, and its angle
    boxes: Boxes  # from that box's centre and along its sides, in the view
    view: int = 0
    degrees: float = 0  # by which the boxes are turned further
    crop: tuple[int, ...] | None = None  # x0, y0, x1, y1: the part of the image that stands for all of it

    @classmethod
    def exactly(cls, image: int, shape: int, place: NDArray[Any], view: int = 0) -> "Cut":
        half = (place[2:4] - place[:2]) / 2
        return cls(image, shape, place, np.concatenate([-half, half])[None], view)


@dataclass(frozen=True)
class Mined:
    """Windows of background for one shape, and where they were found."""

    windows: Windows
    boxes: NDArray[np.float64]  # each with its angle
    scores: NDArray[np.float32]
    images: NDArray[np.intp]


class WindowSource:
    """Images are decoded anew on each pass, so that only windows are held."""

    def __init__(
        self, images: Sequence[ImageLike], truth: Annotations, n_jobs: int | None, turned: bool = False
    ) -> None:
        """With `turned`, the truth's boxes become turned ones if it has corners."""
        self.images, self.truth, self.n_jobs = images, truth, n_jobs
        self.held_out = np.zeros(len(images), bool)  # from a trial of the training
        self.views = np.zeros(1, int)  # in which background is mined
        self.at_edge = np.zeros(len(truth.boxes), bool)  # for each box
        sizes = list(map_images(_size, images, n_jobs=n_jobs, stage="reading"))
        self.range: _core.PixelRange = learn_pixel_range(images, n_jobs)
        self.colours = max(channels for *_, channels in sizes)
        keys = []
        for index, (height, width, channels) in enumerate(sizes):
            name, rows = image_name(images[index], index), truth.rows(index)
            if channels > MOST_CHANNELS:
                raise ValueError(f"{name}: it has {channels} channels; the limit is {MOST_CHANNELS}")
            if channels != self.colours and (channels, self.colours) != (1, 3):
                raise ValueError(f"{name}: it has {channels} channels, but other images have {self.colours}")
            boxes = upright_shapes(truth.shapes()[rows], images[index], (height, width))
            if truth.corners is not None:
                truth.corners[rows], boxes = boxes, boxes_around(boxes)
            if (
                outside := (boxes[:, :2] > (width, height)).any(axis=1) | (boxes[:, 2:] < 0).any(axis=1)
            ).any():
                raise ValueError(
                    f"{name}: the box {boxes[outside][0].tolist()} lies outside its {width} x {height} pixels"
                )
            truth.boxes[rows] = np.clip(boxes, 0, (width, height) * 2)
            self.at_edge[rows] = np.hstack([boxes[:, :2] <= 2, boxes[:, 2:] >= (width - 2, height - 2)]).any(
                axis=1
            )
            keys.append(_key(truth.boxes[rows], truth.labels[rows], (width, height)))
        self.copies = find_copies(images, keys, n_jobs)
        if turned and truth.corners is not None:
            truth.boxes, truth.angles = turned_boxes(truth.corners)

    def report_unused(self, shapes: Sequence[Shape]) -> list[tuple[int, int]]:
        """Warns of the boxes that no shape learns from, and returns each one's image and place in it."""
        unused = ~self.truth.ignored
        for shape in shapes:
            unused[shape.members] = False
        rows, owners = np.flatnonzero(unused), self.truth.owners()
        if len(rows):
            named = [
                f"{image_name(self.images[owners[row]], owners[row])} "
                f"({', '.join(f'{v:g}' for v in self.truth.boxes[row])})"
                for row in rows[:5]
            ]
            listed = "; ".join(named) + (f"; and {len(rows) - 5} more" if len(rows) > 5 else "")
            if not shapes:
                raise ValueError(f"every box is too small to learn from (boxes are in pixels): {listed}")
            message = f"{len(rows)} of {len(unused)} boxes were not used: too small, or of a rare shape"
            warnings.warn(f"{message}: {listed}", stacklevel=4)
        return [(int(owners[row]), int(row - self.truth.starts[owners[row]])) for row in rows]

    def cut(self, draft: Draft, cuts: Sequence[Cut], seed: int) -> list[Windows]:
        """The windows of each request."""
        by_image: dict[int, list[tuple[int, Cut]]] = {}
        for number, cut in enumerate(cuts):
            by_image.setdefault(cut.image, []).append((number, cut))
        images = [self.images[index] for index in by_image]
        work = partial(_cut_windows, draft, seed)
        done = map_images(work, images, by_image.values(), n_jobs=self.n_jobs, stage="cutting windows")
        windows = {number: cells for some in done for number, cells in some}
        return [windows[number] for number in range(len(cuts))]

    def patches(
        self, draft: Draft, images: NDArray[np.intp], places: NDArray[Any], side: int
    ) -> NDArray[np.uint8]:
        """Count × side × side × channels: each turned box in its image, with its size in the last two."""
        order = np.argsort(images, kind="stable")
        used, starts = np.unique(images[order], return_index=True)
        groups = np.split(order, starts[1:])
        work, sources = partial(_cut_patches, draft, side), [self.images[index] for index in used]
        done = map_images(
            work, sources, (places[g] for g in groups), n_jobs=self.n_jobs, stage="cutting patches"
        )
        patches = np.empty((len(images), side, side, self.colours + 2), np.uint8)
        for group, some in zip(groups, done, strict=True):
            patches[group] = some.reshape(-1, *patches.shape[1:])
        return patches

    def mine(
        self,
        draft: Draft,
        quotas: Sequence[int],
        settings: Settings,
        seed: int,
        stage: str,
        *,
        trial: bool = False,
    ) -> list[Mined]:
        """For each shape, up to its quota of the background that scores best.

        Images are visited in a random order until every quota is full. Each gives only a few windows, so that
        they come from many. A trial leaves out those that are held out.
        """
        order = np.random.default_rng(seed).permutation(len(self.images))
        order = order[~self.held_out[order]] if trial else order
        limits = np.ceil(np.minimum(3 * np.array(quotas) / len(order), 1000)).astype(np.int32)
        places, labels = self.truth.places(), np.where(self.truth.ignored, -1, self.truth.labels)
        views = self.views[(order + seed) % len(self.views)]
        truths = (
            (places[self.truth.rows(i)], labels[self.truth.rows(i)], int(view), seed + (int(i) << 32))
            for i, view in zip(order, views, strict=True)
        )
        work = partial(
            _mine_windows, draft, settings.background_overlap, np.where(limits > 0, np.maximum(limits, 4), 0)
        )
        found: list[list[tuple[NDArray[np.generic], ...]]] = [[] for _ in quotas]
        counts = np.zeros(len(quotas), int)
        images = [self.images[index] for index in order]
        for index, shapes in zip(
            order, map_images(work, images, truths, n_jobs=self.n_jobs, stage=stage), strict=True
        ):
            for s, (windows, boxes, scores) in enumerate(shapes):
                if counts[s] < quotas[s] or not found[s]:
                    found[s].append((windows, boxes, scores, np.full(len(scores), index)))
                    counts[s] += len(scores)
            if (counts >= quotas).all():
                break
        mined = [Mined(*map(np.concatenate, zip(*parts, strict=True))) for parts in found]
        if not draft.has_scorers and not counts.all():
            raise ValueError("the boxes fill their images and leave no background; add images with no boxes")
        trusted = self.is_complete(settings) or not draft.has_scorers
        return mined if trusted else list(map(self._without_suspects, mined))

    def is_complete(self, settings: Settings) -> bool:
        """Whether every object is taken to have a box."""
        empty = float(np.mean(np.diff(self.truth.starts) == 0))
        return empty < _ENOUGH_EMPTY if settings.complete is None else settings.complete

    def far_from_boxes(self, image: int, places: NDArray[Any]) -> NDArray[np.bool_]:
        boxes, truth = places[:, :4], self.truth.boxes[self.truth.rows(image)]
        inside = np.maximum(box_iou(boxes, truth, crowd=True), box_iou(truth, boxes, crowd=True).T)
        return np.asarray(inside.max(axis=1, initial=0) < 0.5)

    def _without_suspects(self, mined: Mined) -> Mined:
        """Leaves out the windows that are most likely objects that nobody boxed.

        People skip objects in busy pictures, but an image that is given as empty is empty. So where there are
        many of those to learn from, the best-scoring windows that lie in other images, away from any box, are
        not trusted.
        """
        counts = np.diff(self.truth.starts)
        suspect = np.zeros(len(mined.scores), bool)
        labelled = np.unique(mined.images[counts[mined.images] > 0])
        for image in labelled:
            own = np.flatnonzero(mined.images == image)
            suspect[own] = self.far_from_boxes(image, mined.boxes[own])
        ranked = np.flatnonzero(suspect)[np.argsort(-mined.scores[suspect], kind="stable")]
        kept = np.delete(np.arange(len(suspect)), ranked[: _SUSPECTS * counts[labelled].sum()])
        return Mined(mined.windows[kept], mined.boxes[kept], mined.scores[kept], mined.images[kept])


def _size(pixels: Pixels) -> tuple[int, ...]:
    return np.atleast_3d(pixels).shape


def _key(boxes: Boxes, labels: NDArray[np.int32], size: tuple[int, int]) -> Hashable:
    """For `find_copies`: each box's class, its sides, and how far it is from the picture's middle."""
    pairs = boxes[:, 2:] - boxes[:, :2], np.abs(boxes[:, :2] + boxes[:, 2:] - size)
    rows = np.column_stack([labels, *(np.sort(pair, axis=1).round(1) for pair in pairs)])
    return tuple(sorted(map(tuple, rows.tolist()))) or None


def _cut_windows(
    draft: Draft, seed: int, pixels: Pixels, cuts: list[tuple[int, Cut]]
) -> list[tuple[int, Windows]]:
    windows = []
    for number, cut in cuts:
        x0, y0, x1, y1 = cut.crop or (0, 0, None, None)
        part = pixels[y0:y1, x0:x1]
        place = viewed_places(cut.place[None] - (x0, y0, x0, y0, 0), part.shape[1::-1], cut.view)[0]
        image, pivot = viewed(part[None], cut.view)[0], np.tile(place[:2] + place[2:4], 2) / 2
        angle = place[4] + cut.degrees
        cells = draft.native.cut(
            image, cut.shape, tuple(pivot), angle, cut.boxes + pivot, seed + (number << 32)
        )
        windows.append((number, cells))
    return windows


def _cut_patches(draft: Draft, side: int, pixels: Pixels, places: NDArray[Any]) -> NDArray[np.uint8]:
    return draft.native.patches(pixels, places, side)


def _mine_windows(
    draft: Draft,
    overlap: float,
    limits: NDArray[np.int32],
    pixels: Pixels,
    truth: tuple[NDArray[np.float64], NDArray[np.int32], int, int],
) -> list[tuple[Windows, NDArray[np.float64], NDArray[np.float32]]]:
    places, labels, view, seed = truth
    image = viewed(pixels[None], view)[0]
    places = viewed_places(places, pixels.shape[1::-1], view)
    found = draft.native.mine(np.ascontiguousarray(image), places, labels, overlap, limits, seed)
    size, back = image.shape[1::-1], undoing(view)
    return [(windows, viewed_places(boxes, size, back), scores) for windows, boxes, scores in found]
