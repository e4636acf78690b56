"""A first guess at the whole objects of painted images, from which training goes on as from maps.

Strokes say what is object, but seldom where one ends. So each is trimmed to about half its contrast, as far
as the strokes allow, and cut where it is narrow, dim or like a border. Arrays are Z×Y×X.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fernery._core import objects as native
from fernery.datasets.object_maps import Numbers
from fernery.io.volumes import Spacing

Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

# In levels of the relief: for twice the depth, for twice the contrast, and for being surely no border.
_DEPTH, _CONTRAST, _SURENESS, _BASE = 32, 24, 48, 42
_RISES, _ROUGH_RISE = (2, 4, 7, 11, 16), 7
_MOST_TRIM, _LEAST_TRIM = 0.55, 0.2  # of an object's contrast; with less, brightness does not mark objects
_PAINT_TRIMMED = 0.1
_SPECK = 0.08  # of a typical object's area
_SLACK = 0.02  # in the unevenness of sizes


class Painted(NamedTuple):
    relief: NDArray[np.uint8]
    """Of every voxel, whose height is its chance of being object rather than border or background."""
    paint: NDArray[np.int64]
    """The flat indices of voxels that were painted as object."""


def guess_objects(images: Sequence[Painted], spacing: Spacing, has_borders: bool) -> list[Numbers]:
    """A numbered map for each. The cuts are as deep as makes the objects most alike in size."""
    shares = [_shares_of_contrast(image.relief, spacing) for image in images]
    painted = np.concatenate([own.ravel()[image.paint] for own, image in zip(shares, images, strict=True)])
    trim = min(_MOST_TRIM, float(np.quantile(painted, _PAINT_TRIMMED)))
    is_lit = trim >= _LEAST_TRIM
    reliefs = [
        _raised(image.relief, (own > trim) | (not is_lit), spacing, is_lit)
        for own, image in zip(shares, images, strict=True)
    ]
    # Painted borders do the cutting, and leave the bodies ragged.
    rises = _RISES[1:] if has_borders else _RISES[:-2]
    unevenness = [_unevenness(_cut(reliefs, images, spacing, rise)) for rise in rises]
    best = int(np.argmax(np.array(unevenness) <= min(unevenness) + _SLACK))
    return _cut(reliefs, images, spacing, rises[best])


def _blurred(values: NDArray[np.generic], spacing: Spacing) -> Floats:
    return np.asarray(ndimage.gaussian_filter(values.astype(np.float32), 1 / np.array(spacing), truncate=2))


def _contrasts(relief: NDArray[np.uint8], spacing: Spacing) -> Floats:
    """Brightness, from 0 at the background's to 1 at the objects' mean."""
    body, ground, shades = relief[..., 0] >= 128, relief[..., 1] < 128, _blurred(relief[..., 2], spacing)
    if not body.any() or not ground.any():
        return np.ones_like(shades)
    shades -= np.median(shades[ground])
    return np.asarray(shades / (shades[body].mean() or 1), np.float32)


def _shares_of_contrast(relief: NDArray[np.uint8], spacing: Spacing) -> Floats:
    """Each voxel's, over that of the bright part of its object."""
    contrasts, everything = _contrasts(relief, spacing), np.ones(relief.shape[:-1], bool)
    hills = _hills(_raised(relief, everything, spacing, True), spacing, _ROUGH_RISE)
    weights = np.maximum(contrasts, 1e-3).ravel()
    levels = np.bincount(hills.ravel(), weights**3) / np.bincount(hills.ravel(), weights**2).clip(1e-9)
    levels[0] = 1
    return np.asarray(contrasts / levels[hills], np.float32)


def _raised(relief: NDArray[np.uint8], kept: Flags, spacing: Spacing, is_lit: bool) -> NDArray[np.uint8]:
    """The relief with each body raised by its shape. A border is level, so the nearest body takes it."""
    chances, inside = relief[..., 0] / np.float32(255), relief[..., 1] >= 128
    body = _filled((chances >= 0.5) & kept, chances)
    depths = _blurred(native.depths(body, spacing), spacing)
    heights = _BASE + _DEPTH * np.log2(1 + depths / 2) + _SURENESS * _blurred(chances, spacing)
    if is_lit:
        heights += _CONTRAST * np.log2(np.maximum(_contrasts(relief, spacing), 0.05))
    raised = relief.copy()
    raised[..., 0] = np.where(body, heights.clip(2, 255), inside & kept)
    return raised


def _filled(body: Flags, chances: NDArray[np.floating]) -> Flags:
    """With those of its holes that are not plainly background."""
    squeezed = body[0] if len(body) == 1 else body
    holes = native.parts(ndimage.binary_fill_holes(squeezed).reshape(body.shape) & ~body)
    is_doubtful = np.bincount(holes.ravel(), chances.ravel() - 0.25) > 0
    return np.asarray(body | (is_doubtful[holes] & (holes > 0)))


def _hills(relief: NDArray[np.uint8], spacing: Spacing, rise: int) -> Numbers:
    return native.candidates(relief, spacing, rise, 0)[0]


def _cut(
    reliefs: Sequence[NDArray[np.uint8]], images: Sequence[Painted], spacing: Spacing, rise: int
) -> list[Numbers]:
    """The hills whose bodies are not specks beside the painted ones."""
    maps = [_hills(relief, spacing, rise) for relief in reliefs]
    bodies = [
        np.bincount(own.ravel(), relief[..., 0].ravel() > 1)
        for own, relief in zip(maps, reliefs, strict=True)
    ]
    painted = [np.setdiff1d(own.ravel()[image.paint], [0]) for own, image in zip(maps, images, strict=True)]
    typical = np.concatenate([areas[numbers] for areas, numbers in zip(bodies, painted, strict=True)])
    least = max(1, _SPECK * np.median(typical)) if len(typical) else 1
    return [own * (areas >= least)[own] for own, areas in zip(maps, bodies, strict=True)]


def _unevenness(maps: Sequence[Numbers]) -> float:
    """How far the logarithm of an object's area is from its image's median, on average."""
    counts = [np.bincount(own.ravel())[1:] for own in maps]
    logs = [np.log(own[own > 0]) for own in counts if own.any()]
    return float(np.concatenate([np.abs(own - np.median(own)) for own in logs]).mean()) if logs else 0.0
