"""Training the verifier: networks that tell the objects from the scan's own mistakes, and correct boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery import _core, progress
from fernery._core.detect import VOTES_PER_UNIT
from fernery.boxes import corner_iou, corners_of
from fernery.detect.draft import Draft
from fernery.detect.examples import Mined, WindowSource
from fernery.detect.network import SIDE, Floats, Network
from fernery.detect.refinement import box_changes
from fernery.detect.shapes import Shape
from fernery.detect.views import Poses, viewed_changes
from fernery.parallel import one_library_thread
from fernery.training.views import VIEWS, viewed

_OBJECTS, _NEAR_MISSES, _MISTAKES = 16_000, 6000, 24_000  # patches at most
_CHANNELS = 8  # of a patch, past which there are fewer
_MOST_COPIES = 40  # of an object
_OBJECT_IOU, _BACKGROUND_IOU = 0.5, 0.35
_BACKGROUND, _UNSURE = 0, -1  # in place of 1 + a class
_SHIFT, _GROWTH, _STRETCH, _DEGREES = 0.08, 0.2, 0.1, 12  # standard deviations of a box's errors
_CHANGES, _CHANGE_UNIT = 5, 0.15
_FLOOR_RISE, _FLOOR_SAG = 0.4 * VOTES_PER_UNIT, 0.3  # the sag is the share of a floor's fall that is kept
_BATCH, _BOX_WEIGHT = 64, 0.5
_LIGHT = 0.15  # the standard deviation of contrast, and of brightness as a share of contrast

Places = NDArray[np.float64]


@dataclass(frozen=True)
class _Patches:
    pixels: NDArray[np.uint8]
    kinds: NDArray[np.intp]
    changes: NDArray[np.float64]  # from each one's box to its object's


def train_network(
    data: WindowSource,
    used: NDArray[np.bool_],
    draft: Draft,
    poses: Poses,
    mistakes: Sequence[Mined],
    steps: int,
    seed: int,
) -> _core.Archive:
    """The arrays of one of the verifier's networks, from the images that are marked as used."""
    random = np.random.default_rng(seed)
    patches = _cut(data, used, draft, poses, mistakes, random)
    # Background may be seen in any view that some class may.
    views = np.vstack([poses.views.any(axis=0), poses.views])[patches.kinds]
    counts = np.bincount(patches.kinds)
    shares = np.sqrt(counts) / np.sqrt(counts[1:]).sum()
    shares[_BACKGROUND] = 1
    chances = (shares / np.maximum(counts, 1))[patches.kinds]
    draws = random.choice(len(chances), (steps, _BATCH), p=chances / chances.sum())
    kinds = len(poses.views) + 1
    with one_library_thread():
        network = Network(patches.pixels[draws[:16].ravel()], _CHANGES + kinds, random, data.n_jobs)
        for step, rows in enumerate(draws):
            pixels, changes = _varied(patches.pixels[rows], patches.changes[rows], views[rows], random)
            slopes = _slopes(network.forward(pixels), patches.kinds[rows], kinds, changes)
            network.step(slopes, min((step + 1) / 30, 1, 1.5 * (1 - step / steps)))
            progress.report("learning to verify", step + 1, steps)
    return network.archive(np.full(_CHANGES, _CHANGE_UNIT))


def with_verifier(
    draft: Draft, shapes: Sequence[Shape], first: _core.Archive, second: _core.Archive
) -> Draft:
    """The draft with these networks, and a scan that suits them.

    They know the objects' sizes, so the scan skips far smaller ones. One of an object's many windows is
    enough for them, so cascades stop a little sooner.
    """
    archive = draft.archive.copy()
    archive.put_section("verifier/0", first)
    archive.put_section("verifier/1", second)
    for number, shape in enumerate(shapes):
        archive[f"shape/{number}/first_level"] = np.int32(shape.usual_level)
        if archive.text("method") == "boosted":
            floors = archive[f"shape/{number}/scorer/floors"]
            raised = floors.max() + _FLOOR_RISE + _FLOOR_SAG * (floors - floors.max())
            archive[f"shape/{number}/scorer/floors"] = raised.astype(np.int16)
    return Draft(archive)


def _cut(
    data: WindowSource,
    used: NDArray[np.bool_],
    draft: Draft,
    poses: Poses,
    mistakes: Sequence[Mined],
    random: np.random.Generator,
) -> _Patches:
    """Objects as badly framed as a scan leaves them, boxes that miss them, and mined background."""
    truth, owners, true = data.truth, data.truth.owners(), data.truth.places()
    rows = np.flatnonzero(~truth.ignored & used[owners] & (true[:, 2:4] > true[:, :2]).all(axis=1))
    counts = np.bincount(truth.labels[rows])[truth.labels[rows]]
    chances = counts**-0.5 / (counts**-0.5).sum()
    room = min(1, _CHANNELS / (data.colours + 2))
    close = random.choice(rows, min(int(room * _OBJECTS), _MOST_COPIES * len(rows)), p=chances)
    far = random.choice(rows, len(close) * _NEAR_MISSES // _OBJECTS, p=chances)
    mined = np.concatenate([np.column_stack([found.images, found.boxes]) for found in mistakes])
    mined = random.permutation(mined[used[mined[:, 0].astype(int)]])[: int(room * _MISTAKES)]

    images = np.concatenate([owners[close], owners[far], mined[:, 0].astype(int)])
    scales = np.repeat([1, 4, 0.7], [len(close), len(far), len(mined)])
    tilts = np.ones(len(images)) if poses.turns.any() else random.integers(0, 2, len(images))
    places = _disturbed(np.vstack([true[close], true[far], mined[:, 1:]]), scales[:, None], tilts, random)
    kinds, changes = np.full(len(images), _BACKGROUND), np.zeros((len(images), _CHANGES))
    for image in np.intersect1d(images, owners):
        own = np.flatnonzero(images == image)
        kinds[own], changes[own] = _targets(data, image, places[own], true[truth.rows(image)])
    kept = kinds != _UNSURE
    return _Patches(data.patches(draft, images[kept], places[kept], SIDE), kinds[kept], changes[kept])


def _disturbed(
    places: Places, scales: NDArray[Any], tilts: NDArray[Any], random: np.random.Generator
) -> Places:
    """Boxes with random errors, so many times as large as a scan's in place and size, and in angle."""
    count, sides = len(places), places[:, 2:4] - places[:, :2]
    shifts = (
        (random.normal(0, scales * _SHIFT, (count, 2)) * sides)
        @ (1, 1j)
        * np.exp(1j * np.radians(places[:, 4]))
    )
    centres = (places[:, :2] + places[:, 2:4]) / 2 + np.column_stack([shifts.real, shifts.imag])
    growth = random.normal(0, scales * _GROWTH, (count, 1)) + random.normal(0, _STRETCH, (count, 2))
    halves = sides / 2 * np.exp(growth.clip(-1, 1))
    angles = places[:, 4] + tilts * random.normal(0, _DEGREES, count)
    return np.column_stack([centres - halves, centres + halves, angles])


def _targets(
    data: WindowSource, image: int, places: Places, true: Places
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """(each box's kind, its changes to the object that it overlaps most)."""
    labels, ignored = (column[data.truth.rows(image)] for column in (data.truth.labels, data.truth.ignored))
    overlaps = corner_iou(
        corners_of(places[:, :4], places[:, 4]), corners_of(true[:, :4], true[:, 4]), ignored
    )
    nearest, most = overlaps.argmax(axis=1), overlaps.max(axis=1)
    kinds = np.where((most >= _OBJECT_IOU) & ~ignored[nearest], labels[nearest] + 1, _UNSURE)
    kinds[most < _BACKGROUND_IOU] = _BACKGROUND

    # The object is taken in whichever of its quarter turns lies nearest, along the box's own axes.
    wanted = true[nearest]
    quarters, degrees = np.divmod(wanted[:, 4] - places[:, 4] + 45, 90)
    halves = np.maximum(wanted[:, 2:4] - wanted[:, :2], 1) / 2
    halves = np.where(quarters[:, None] % 2, halves[:, ::-1], halves)
    shifts = (wanted - places)[:, :4] @ (0.5, 0.5j, 0.5, 0.5j) * np.exp(-1j * np.radians(places[:, 4]))
    centres = (places[:, :2] + places[:, 2:4]) / 2 + np.column_stack([shifts.real, shifts.imag])
    return kinds, box_changes(places[:, :4], np.hstack([centres - halves, centres + halves]), degrees - 45)


def _varied(
    pixels: NDArray[np.uint8],
    changes: NDArray[np.float64],
    views: NDArray[np.bool_],
    random: np.random.Generator,
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """Each patch in one of the views that it is allowed, and in other light."""
    count = len(pixels)
    chosen = (views * random.random(views.shape)).argmax(axis=1)
    for view in range(1, VIEWS):
        own = chosen == view
        pixels[own], changes[own] = viewed(pixels[own], view), viewed_changes(changes[own], view)
    sideways = chosen % 2 == 1
    pixels[sideways, :, :, -2:] = pixels[sideways, :1, :1, :-3:-1]  # the box's width and height
    flat = pixels[..., :-2].astype(np.float32).reshape(count, -1)
    level, spread = flat.mean(axis=1, keepdims=True), flat.std(axis=1, keepdims=True)
    gain, lift = random.normal(0, _LIGHT, (2, count, 1)).astype(np.float32)
    flat += gain * (flat - level) + lift * spread + 0.5
    pixels[..., :-2] = flat.clip(0, 255).reshape(count, SIDE, SIDE, -1)
    return pixels, changes


def _slopes(outputs: Floats, kinds: NDArray[np.intp], count: int, changes: NDArray[np.float64]) -> Floats:
    """Of the cross-entropy over `count` kinds, plus Huber's loss on the objects' changes."""
    slopes, logits = np.zeros_like(outputs), outputs[:, _CHANGES : _CHANGES + count]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    slopes[:, _CHANGES : _CHANGES + count] = odds / odds.sum(axis=1, keepdims=True)
    slopes[np.arange(len(kinds)), _CHANGES + kinds] -= 1
    errors = (outputs[:, :_CHANGES] - changes / _CHANGE_UNIT).clip(-0.5, 0.5)
    slopes[:, :_CHANGES] = _BOX_WEIGHT * errors * (kinds != _BACKGROUND)[:, None]
    return slopes
