"""Reading one mask, in whichever form it was saved."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.drawn_masks import DrawnMask
from fernery.datasets.palettes import describe_picture
from fernery.datasets.soft_edges import two_levels
from fernery.errors import naming
from fernery.io.images import ImageLike, read_image, upright_mask

MAX_CLASSES = 256
# No one draws this many classes that are each only specks, but JPEG and interpolation leave dozens.
_MAX_SCATTERED_VALUES, _MAX_SCATTERED_LEVELS = 12, 3
_SURELY_SMEARED = 64  # such values, even if they fill the mask
_LEAST_OBJECTS = 4  # in a mask that may number them
_SIDE = 1024  # to which a mask is thinned, to see whether its values are in one piece
_ROUNDING = 8  # how far JPEG may take a level from black or white
_REMEDY = "save it as PNG, and resize it only by nearest neighbour"

Keys = NDArray[np.int64]


def pack(colours: NDArray[Any]) -> NDArray[np.int32]:
    """(..., 3) bytes as numbers 0xRRGGBB."""
    packed = colours[..., 0].astype(np.int32)
    for channel in (1, 2):
        packed <<= 8
        packed |= colours[..., channel]
    return packed


def unpack(keys: NDArray[Any]) -> NDArray[np.uint8]:
    return np.stack([keys >> 16, keys >> 8, keys], axis=-1).astype(np.uint8)


@dataclass(frozen=True)
class Survey:
    """What one mask holds. `colours` are how its values look, where that is not as grey levels."""

    name: str
    values: Keys
    counts: Keys
    colours: Keys | None
    is_rgb: bool
    dtype: np.dtype[Any]
    runs: Keys  # how many runs along the rows each value has
    whole: NDArray[np.bool_] | None = None  # whether each object is one piece, if the values may be objects

    @property
    def is_object(self) -> NDArray[np.bool_]:
        """The values that are neither the ground nor the usual void."""
        is_void = (self.values == 255) & (254 not in self.values)
        return np.asarray((self.values != 0) & ~is_void)


@dataclass(frozen=True)
class Mask:
    """H×W whole numbers: the mask's own, its palette indices, or its packed colours."""

    name: str
    pixels: NDArray[Any]
    palette: Keys | None = None
    is_rgb: bool = False
    is_lossy: bool = False

    def fitted_to(self, image: ImageLike, shape: tuple[int, ...]) -> "Mask":
        """The mask of an image with this upright shape. A wrong size is an error that names the mask."""
        with naming(self.name):
            return replace(self, pixels=upright_mask(self.pixels, image, shape))

    def runs(self) -> tuple[Keys, Keys, Keys]:
        """The start, length and value of each run of equal pixels, row after row."""
        flat = self.pixels.ravel()
        starts = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1])
        values = flat[starts]
        if (
            values.dtype.kind == "f"
            and not (np.abs(values) < 2**31).all() & (values == np.rint(values)).all()
        ):
            raise ValueError(f"{self.name}: a mask must hold whole numbers, but this has fractions or NaN")
        return starts, np.diff(starts, append=flat.size), values.astype(np.int64)

    @cached_property
    def _tally(self) -> tuple[Keys, Keys, Keys]:
        """The values, and how many pixels and runs each has."""
        _, lengths, run_values = self.runs()
        values, which, runs = np.unique(run_values, return_inverse=True, return_counts=True)
        return values, np.bincount(which, lengths).astype(np.int64), runs

    def hardened(self) -> "Mask":
        """If it is two levels with soft edges, those two; otherwise itself."""
        has_fractions = self.pixels.dtype.kind == "f" and bool((self.pixels != np.rint(self.pixels)).any())
        if has_fractions and not np.isfinite(self.pixels).all():
            return self
        if not has_fractions and not self._is_smeared(*self._tally[:2], sparse=False):
            return self
        values = np.unique(self.pixels) if has_fractions else self._tally[0].astype(self.pixels.dtype)
        colours = values if self.is_rgb else None if self.palette is None else self.palette[values]
        looks = values[:, None] if colours is None else unpack(colours)
        if not (found := two_levels(np.searchsorted(values, self.pixels), looks, self.is_lossy)):
            return self
        chosen, levels = found[0], values[list(found[1:])]
        if self.is_lossy:
            ends = looks[list(found[1:])]
            ends = np.where(ends <= _ROUNDING, 0, np.where(ends >= 255 - _ROUNDING, 255, ends))
            levels = (pack(ends) if self.is_rgb else ends[:, 0]).astype(values.dtype)
        return replace(self, pixels=np.where(chosen, levels[1], levels[0]), is_lossy=False)

    def survey(self, *, sparse: bool = False) -> Survey:
        """Refuses a smeared mask. The labels of a `sparse` one may be single pixels."""
        values, counts, runs = self._tally
        found = f"{self.name}: the mask has {len(values)} {'colours' if self.is_rgb else 'values'}"
        if self._is_smeared(values, counts, sparse):
            raise ValueError(f"{found}, as if smeared by JPEG compression or smoothing; {_REMEDY}")
        if len(values) > MAX_CLASSES + 1:
            raise ValueError(
                f"{found}, as if it numbered each object, or were smeared by JPEG compression; "
                f"there may be {MAX_CLASSES} classes at most"
            )
        colours = values if self.is_rgb else None if self.palette is None else self.palette[values]
        survey = Survey(self.name, values, counts, colours, self.is_rgb, self.pixels.dtype, runs)
        objects = survey.is_object
        if (
            sparse
            or objects.sum() < _LEAST_OBJECTS
            or counts[values == 0].sum() < 2 * np.median(counts[objects])
        ):
            return survey
        return replace(survey, whole=self._are_whole(values[objects]))

    def _are_whole(self, values: Keys) -> NDArray[np.bool_]:
        """Whether nearly all of each value is in one piece."""
        import cv2

        step = -(-max(self.pixels.shape) // _SIDE)
        thinned, whole = np.ascontiguousarray(self.pixels[::step, ::step]), []
        for value in values:
            own = (thinned == value).view(np.uint8)
            x, y, width, height = cv2.boundingRect(own)
            crop = own[y : y + height + 1, x : x + width + 1]
            areas = cv2.connectedComponentsWithStats(crop)[2][1:, cv2.CC_STAT_AREA]
            whole.append(areas.max(initial=0) >= 0.8 * areas.sum())
        return np.array(whole)

    def _is_smeared(self, values: Keys, counts: Keys, sparse: bool) -> bool:
        if self.is_lossy and len(values) > 2:
            return True
        # Far-apart levels or colours are few by design, so a few blends among them are already telling.
        least = _MAX_SCATTERED_LEVELS if np.median(values) >= 32 and not sparse else _MAX_SCATTERED_VALUES
        if len(values) < least:
            return False
        corner, below, beside = self.pixels[:-1, :-1], self.pixels[1:, :-1], self.pixels[:-1, 1:]
        if sparse:  # thin strokes lie beside unpainted pixels, but a soft brush's rim beside its core
            inside = corner[
                (corner != 0) & ((corner == below) | (below == 0)) & ((corner == beside) | (beside == 0))
            ]
        else:
            inside = corner[(corner == below) & (corner == beside)]
        share = 0.75 if sparse else 0.25
        scattered = np.bincount(np.searchsorted(values, inside), minlength=len(values)) < share * counts
        scattered &= (values != 0) | (not sparse)
        is_most_values = scattered.sum() >= max(least, len(values) / 2)
        is_small_area = counts[scattered].sum() < 0.75 * counts.sum()
        return bool(is_most_values and (is_small_area or scattered.sum() > _SURELY_SMEARED))


def _paints_index_0(indices: NDArray[Any], palette: NDArray[np.uint8], opaque: NDArray[Any] | None) -> bool:
    """Whether the transparent or black background of some strokes has another index than 0."""
    if opaque is not None and not opaque.all():
        return bool(indices[~opaque].any())
    return bool(palette[0].any() and np.asarray(~palette.any(axis=1))[indices].mean() > 0.5)


def _is_in_alpha(pixels: NDArray[Any], opaque: NDArray[Any]) -> bool:
    """Whether a layer of one colour has its shapes in its transparency alone."""
    if opaque.all() or pixels.min() != pixels.max():
        return False
    return bool(opaque.any() or pixels.any())


def read_mask(mask: ImageLike, name: str, *, strokes: bool = False) -> Mask:
    """A path or an array as a Mask. Where a layer of `strokes` is transparent, it is unpainted."""
    with naming(name):
        if isinstance(mask, DrawnMask):
            return Mask(name, mask.pixels())
        pixels = read_image(mask, raw=True)
        palette, opaque, is_lossy = describe_picture(mask)
        if pixels.dtype.kind not in "buif" or pixels.size == 0:
            raise ValueError("a mask must be a path or an array of numbers")
        if strokes and palette is not None and _paints_index_0(pixels, palette, opaque):
            pixels, palette = palette[pixels], None
        if pixels.ndim == 3 and pixels.shape[2] == 4:
            pixels, opaque = pixels[..., :3], pixels[..., 3] > 0
        if pixels.ndim == 3 and pixels.shape[2] == 1:
            pixels = pixels[..., 0]
        is_rgb = pixels.ndim == 3 and pixels.shape[2] == 3
        if is_rgb:
            if pixels.dtype != np.uint8 and not np.array_equal(pixels, pixels.astype(np.uint8)):
                raise ValueError("the colours of an RGB mask must be whole numbers from 0 to 255")
            pixels = pack(pixels.astype(np.uint8, copy=False))
        if pixels.ndim != 2:
            raise ValueError(f"a mask must have the shape H×W or H×W×3, not {pixels.shape}")
        if not strokes and palette is None and opaque is not None and _is_in_alpha(pixels, opaque):
            pixels, is_rgb = np.where(opaque, np.uint8(255), np.uint8(0)), False
        if strokes and opaque is not None and not opaque.all():
            if not pixels[opaque].all():
                raise ValueError("it has black strokes, but black means unpainted; use another colour")
            pixels = pixels * opaque
    read = Mask(name, pixels, None if palette is None else pack(palette).astype(np.int64), is_rgb, is_lossy)
    return read if strokes else read.hardened()
