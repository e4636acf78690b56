"""The classes that the pixel stages learn: zones in and around the objects.

They follow each object's own outline, whatever its size and shape, so a long or bent one has a long core.
"""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fernery._core import Archive
from fernery._core import objects as native
from fernery.datasets.mask_pairs import Pair
from fernery.datasets.masks import Mask
from fernery.datasets.object_maps import Numbers, ObjectPair
from fernery.io.images import Pixels
from fernery.io.volumes import Spacing
from fernery.parallel import ordered_map
from fernery.training.copies import find_copies

# The halo and the contacts are classes of their own so that the few pixels that decide get many examples.
GROUND, HALO, CONTACT, RIM, CORE = range(5)
# For each zone, whether it is inside an object, and its height in the relief.
ZONES = {GROUND: (0, 0), HALO: (0, 0), CONTACT: (1, 0), RIM: (1, 0.2), CORE: (1, 1)}
STROKE_ZONES = {1: (0, 0), 2: (1, 1), 3: (1, 0)}  # background, object and border

VOID = 255

_CORE_DEPTH = 0.4  # of the object's greatest
_NODES_IN_A_RADIUS = 2
_THINNING = 0.7  # at 1, every object would give equally many examples
_LEAST_GROUND = 0.05  # the share of flat ground that is kept
_RUN = 8  # pixels that are kept or left out together


class Sizes(NamedTuple):
    """Of every object in a set, in voxels: its area, and its greatest depth."""

    areas: NDArray[np.int64]
    radii: NDArray[np.float32]

    @property
    def step(self) -> int:
        """The coarsest lattice that puts a few nodes across all but the thinnest objects."""
        return int(2 ** np.log2(np.quantile(self.radii, 0.25) / _NODES_IN_A_RADIUS).clip(0, 3).astype(int))

    @property
    def small(self) -> float:
        """The area of a small object."""
        return float(np.quantile(self.areas, 0.15))


def survey_sizes(pairs: Sequence[ObjectPair], n_jobs: int | None) -> tuple[list[ObjectPair], Sizes]:
    """The pairs less any copies, and their sizes. Training makes every turn and mirror itself."""
    each, keys = zip(*ordered_map(_sizes, pairs, n_jobs, "reading objects"), strict=True)
    kept = np.flatnonzero(find_copies([own.pair.image for own in pairs], keys, n_jobs).is_original).tolist()
    areas, radii = map(np.concatenate, zip(*(each[number] for number in kept), strict=True))
    if not len(areas):
        raise pairs[0].no_object(len(pairs))
    return [pairs[number] for number in kept], Sizes(areas, radii)


def _sizes(pair: ObjectPair) -> tuple[Sizes, Hashable]:
    """With a key for `find_copies`: the areas, and their moment about the picture's middle."""
    numbers = pair.read_slices()[1]
    if numbers.min() == numbers.max() > 0:
        raise ValueError(f"{pair.pair.mask_name}: one object fills it; the background must be 0")
    areas, radii = np.bincount(numbers.ravel())[1:], _depths(numbers, pair.spacing)[1][1:]
    sizes = Sizes(areas[areas > 0], radii[areas > 0])
    if pair.slices or not len(sizes.areas):
        return sizes, None
    counts = (np.count_nonzero(numbers[0], axis=axis) for axis in (0, 1))
    moment = sum(int(own @ np.arange(1 - len(own), len(own), 2) ** 2) for own in counts)
    return sizes, (np.sort(sizes.areas).tobytes(), moment)


def _depths(numbers: Numbers, spacing: Spacing) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Each voxel's distance from its object's outline, and the greatest for each number."""
    depths, inside = native.depths(numbers, spacing) - np.float32(0.5), numbers > 0
    radii = np.zeros(numbers.max() + 1, np.float32)
    np.maximum.at(radii, numbers[inside], depths[inside])
    return depths, radii


def draw_zones(numbers: Numbers, spacing: Spacing, step: int) -> NDArray[np.uint8]:
    """Of a Z×Y×X map. Contacts and halos are wide enough for a lattice of this step to see them."""
    depths, radii = _depths(numbers, spacing)

    def highest_within(values: NDArray[np.int32], reach: int) -> NDArray[np.int32]:
        sides = [2 * max(1, int(reach / length)) + 1 for length in spacing]
        return np.asarray(ndimage.maximum_filter(values, sides, mode="nearest"))

    inside = numbers > 0
    near = partial(highest_within, reach=step)
    meets_another = (near(numbers) > numbers) | (near(np.where(inside, -numbers, -(2**30))) > -numbers)
    zones = np.where(highest_within(numbers, step + 1) > 0, np.uint8(HALO), np.uint8(GROUND))
    zones[inside] = RIM
    zones[inside & meets_another] = CONTACT
    zones[inside & (depths > _CORE_DEPTH * radii[numbers])] = CORE
    return zones


def thinned(
    zones: NDArray[np.uint8], numbers: Numbers, brightness: NDArray[np.float32], step: int, small: float
) -> NDArray[np.uint8]:
    """The zones with some voxels made void, so that examples go where mistakes cost most.

    The score counts objects, so a large one should not outweigh many small ones; and of the ground, only what
    stands out could be taken for an object.
    """
    near = np.where(
        numbers > 0,
        numbers,
        ndimage.maximum_filter(numbers, (min(3, len(numbers)), 2 * step + 3, 2 * step + 3)),
    )
    kept = (np.minimum(1, small / np.bincount(numbers.ravel()).clip(1)) ** _THINNING).astype(np.float32)[near]
    fine, broad = (
        ndimage.uniform_filter(brightness, (1, side, side)) for side in (2 * step + 1, 10 * step + 1)
    )
    details, ground = np.abs(fine - broad), zones == GROUND
    usual = details[numbers > 0].mean() if numbers.any() else details.max()
    kept[ground] = np.clip(2 * details[ground] / (usual or 1), _LEAST_GROUND, 1)
    width = zones.shape[-1]
    draws = np.random.default_rng(0).random((*zones.shape[:-1], width // _RUN + 1), np.float32)
    return np.where(draws.repeat(_RUN, axis=-1)[..., :width] > kept, np.uint8(VOID), zones)


class ZonedPair(Pair):
    """A picture or a slice whose mask is the zones of its objects. A volume's are drawn once, and held."""

    objects: ObjectPair
    step: int
    small: float

    def read(self) -> tuple[Pixels, Mask]:
        if self.volume is not None:
            return super().read()
        (pixels,), zones = _zoned(self.objects, self.step, self.small)
        return pixels, Mask(self.mask_name, zones[0])

    def read_mask(self) -> Mask:
        return self.read()[1] if self.volume is None else Mask(self.mask_name, np.asarray(self.mask))


def zoned_pairs(step: int, small: float, objects: ObjectPair) -> list[ZonedPair]:
    pairs = [ZonedPair(*objects.pair)]
    if objects.slices:
        zones = _zoned(objects, step, small)[1]
        pairs = [ZonedPair(*pair._replace(mask=own)) for pair, own in zip(objects.slices, zones, strict=True)]
    for pair in pairs:
        pair.objects, pair.step, pair.small = objects, step, small
    return pairs


def _zoned(objects: ObjectPair, step: int, small: float) -> tuple[list[Pixels], NDArray[np.uint8]]:
    slices, numbers = objects.read_slices()
    brightness = np.stack(
        [np.ascontiguousarray(np.atleast_3d(own)).mean(axis=2, dtype=np.float32) for own in slices]
    )
    return slices, thinned(draw_zones(numbers, objects.spacing, step), numbers, brightness, step, small)


def zones_archive(meanings: Sequence[tuple[float, float]], threshold: float) -> Archive:
    """The core's Zones, from the entry in ZONES of each class."""
    archive = Archive()
    archive["inside"], archive["heights"] = np.array(meanings, np.float32).T
    archive["threshold"] = np.float32(threshold)
    return archive
