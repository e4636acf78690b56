"""How a set of masks writes its classes. It is decided once, for the whole set, and stored in the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, ModelError
from fernery.datasets.mask_checks import refuse_doubtful_void, refuse_numbered_objects
from fernery.datasets.masks import MAX_CLASSES, Keys, Survey, pack, unpack
from fernery.io.drawing import class_colour

Void = int | Sequence[int] | str | None

FORMS = ("values", "palette", "colours")
_GREY = 0x010101
_USUAL_VOID = 255
_DTYPES = ("bool", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64")
_FLOATS = ("float16", "float32", "float64")


@dataclass(frozen=True)
class MaskClasses:
    """A key is a mask's value or palette index, or in the form "colours" its colour as 0xRRGGBB."""

    form: str
    keys: Keys  # of the classes, ascending
    colours: NDArray[np.uint8]  # of the classes, for palettes and overlays
    dtype: np.dtype[Any]
    void: int | None
    from_strokes: bool

    @classmethod
    def decide(cls, surveys: Sequence[Survey], void: Void, *, strokes: bool) -> "MaskClasses":
        is_guess = isinstance(void, str) and void == "auto"
        if is_guess and not strokes:
            refuse_numbered_objects(surveys)
        form = _choose_form(surveys)
        seen: set[int] = set()
        for survey in surveys:
            seen.update(keys_of(survey, form).tolist())
            if len(seen) > MAX_CLASSES + 2:
                break
        present = np.array(sorted(seen - {0} if strokes else seen), np.int64)
        void_key = _choose_void(void, present, form)
        keys = present[present != void_key]
        if is_guess and void_key is not None:
            refuse_doubtful_void(surveys, [keys_of(survey, form) for survey in surveys], keys, void_key)
        if len(keys) > MAX_CLASSES:
            raise ValueError(f"{survey.name}: with it, the masks have more than {MAX_CLASSES} classes")
        dtype = np.result_type(*{survey.dtype for survey in surveys})
        mask_classes = cls(form, keys, _choose_colours(surveys, form, keys), dtype, void_key, strokes)
        if len(keys) < 2:
            found = f"only {mask_classes.name(keys[0])}" if len(keys) else "none"
            raise ValueError(
                f"training needs at least two classes, but found {found} ({mask_classes.ignoring()})"
            )
        return mask_classes

    @property
    def classes(self) -> NDArray[Any]:
        """The classes as the user's masks write them."""
        return unpack(self.keys) if self.form == "colours" else self.keys.astype(self.dtype)

    @property
    def void_value(self) -> int | tuple[int, ...] | None:
        if self.void is not None and self.form == "colours":
            return tuple(unpack(np.array(self.void)).tolist())
        return self.void

    def name(self, key: int, names: Mapping[int, str] | None = None) -> str:
        """A key in words, with what `names` calls it."""
        if self.form == "colours":
            return f"#{key:06x}"
        return f"{key} ({names[key]})" if names and key in names else str(key)

    def ignoring(self) -> str:
        """Which pixels were left out of training, in words."""
        void = "no value is void" if self.void is None else f"{self.name(self.void)} is void"
        return f"{self.name(0)} is unpainted and {void}" if self.from_strokes else void

    def keys_in(self, survey: Survey) -> Keys:
        """A mask's values as keys. One that renumbers the model's palette goes by its colours."""
        if self.form == "palette" and survey.colours is not None:
            matches, is_void = survey.colours[:, None] == pack(self.colours), survey.values == self.void
            if ((matches.sum(axis=1) == 1) | is_void).all():
                return np.where(is_void, survey.values, self.keys[matches.argmax(axis=1)])
        return keys_of(survey, self.form)

    def indices(self, survey: Survey) -> Keys:
        """The class of each of a mask's values, or -1."""
        keys = self.keys_in(survey)
        at = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[at] == keys, at, -1)

    def decode(self, indices: NDArray[np.uint8]) -> NDArray[Any]:
        """A map of class indices in the user's own values. It may be overwritten."""
        classes = self.classes
        in_place = classes.ndim == 1 and classes.dtype == np.uint8
        labels = indices if in_place else np.empty(indices.shape + classes.shape[1:], classes.dtype)
        rows = max(1, 2**16 // indices[0].size)  # take() copies its indices to 64 bits
        for top in range(0, len(indices), rows):
            np.take(classes, indices[top : top + rows], axis=0, out=labels[top : top + rows], mode="clip")
        return labels

    def write(self, archive: Archive) -> None:
        archive["classes/values"] = self.keys
        archive["classes/colours"] = self.colours
        archive["classes/void"] = np.array([] if self.void is None else [self.void], np.int64)
        archive["classes/from_strokes"] = np.uint8(self.from_strokes)
        archive.put_text("classes/form", self.form)
        archive.put_text("classes/dtype", self.dtype.name)

    @classmethod
    def read(cls, archive: Archive) -> "MaskClasses":
        """The core has checked the values and the colours."""
        form, dtype, void = (
            archive.text("classes/form"),
            archive.text("classes/dtype"),
            archive["classes/void"],
        )
        if form not in FORMS or dtype not in _DTYPES + _FLOATS or void.dtype != np.int64 or void.size > 1:
            raise ModelError("the model is damaged: its masks' form, type or void value is unknown")
        keys, colours = archive["classes/values"], archive["classes/colours"]
        strokes = bool(archive["classes/from_strokes"].any())
        return cls(form, keys, colours, np.dtype(dtype), void.item() if void.size else None, strokes)


def keys_of(survey: Survey, form: str) -> Keys:
    """A mask's values as the keys of a set in some form."""
    if form == "colours":
        return survey.values * _GREY if survey.colours is None else survey.colours
    if survey.is_rgb:
        if (survey.values % _GREY).any():
            raise ValueError(f"{survey.name}: it is a colour mask, but the model's classes are numbers")
        return survey.values // _GREY
    return survey.values


def is_usual_void(keys: Keys, form: str) -> bool:
    """Whether 255 stands beside two or more small indices, rather than being one grey level among others."""
    if form == "colours":
        return not (keys % _GREY).any() and is_usual_void(keys // _GREY, "values")
    others = keys[keys != _USUAL_VOID]
    return 2 <= len(others) < len(keys) and bool(others.max() < min(max(32, 3 * len(others)), _USUAL_VOID))


def usual_void(form: str) -> int:
    return _USUAL_VOID * (_GREY if form == "colours" else 1)


def _choose_void(void: Void, present: Keys, form: str) -> int | None:
    if void is None or (isinstance(void, str) and void.lower() == "none"):
        return None
    if isinstance(void, str) and void == "auto":
        return usual_void(form) if is_usual_void(present, form) else None
    if isinstance(void, Integral):
        return int(void) * (_GREY if form == "colours" else 1)
    colour = np.asarray(void)
    if colour.shape != (3,) or colour.dtype.kind not in "ui" or (colour != colour.astype(np.uint8)).any():
        raise ValueError(f"void must be 'auto', None, a whole number or an RGB colour, not {void!r}")
    if form != "colours":
        raise ValueError(f"void is the colour {void!r}, but the masks hold numbers; give its number")
    return int(pack(colour.astype(np.uint8)))


def _choose_form(surveys: Sequence[Survey]) -> str:
    coloured = [(s.values, s.colours) for s in surveys if s.colours is not None]
    if not coloured:
        return "values"
    if any(survey.is_rgb for survey in surveys):
        return "colours"
    # Tools that shrink a PNG renumber its palette, file by file; then only the colours mean anything.
    pairs = np.unique(np.concatenate([np.stack(pair, axis=1) for pair in coloured]), axis=0)
    renumbered = len(np.unique(pairs[:, 0])) < len(pairs) and len(np.unique(pairs[:, 1])) < len(pairs)
    if not renumbered and len(np.unique(pairs[:, 0])) < len(pairs):
        index, colour = pairs[np.flatnonzero(np.diff(pairs[:, 0]) == 0)[0]]
        name = next(
            s.name
            for s in surveys
            if s.colours is not None and (s.colours[s.values == index] != colour).any()
        )
        raise ValueError(
            f"{name}: its palette gives index {index} another colour than other masks do; "
            "give them one palette, or save them as RGB"
        )
    plain = {value for s in surveys if s.colours is None for value in s.values.tolist()}
    stands_for_greys = any(
        index * _GREY != colour and colour / _GREY in plain - {0} for index, colour in pairs
    )
    return "colours" if renumbered or stands_for_greys else "palette"


def _choose_colours(surveys: Sequence[Survey], form: str, keys: Keys) -> NDArray[np.uint8]:
    if form == "colours":
        return unpack(keys)
    colours = np.array([class_colour(index) for index in range(len(keys))], np.uint8).reshape(-1, 3)
    for survey in surveys:
        if survey.colours is not None:
            colours[np.isin(keys, survey.values)] = unpack(survey.colours[np.isin(survey.values, keys)])
    return colours
