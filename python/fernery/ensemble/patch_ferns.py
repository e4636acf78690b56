"""Ferns on image patches, learned online."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, Execution, ModelError
from fernery._core import patch_ferns as native
from fernery.arguments import filled
from fernery.errors import unknown
from fernery.estimator import LabelEstimator
from fernery.io.images import Images, Pixels, image_list, map_images
from fernery.labels import encode_labels, read_classes, write_classes
from fernery.parallel import execution

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"ferns": 30, "bits": 12, "background": 0},
    "best": {"ferns": 300, "bits": 9},
}
_RULES = ("average", "bayes")
_CORE_TYPES = (np.uint8, np.uint16, np.float32)
_BATCH = 16384  # patches in one call to the core


class PatchFerns(LabelEstimator):
    """Classifies small pictures by comparing pairs of their pixels, and can go on learning at any time.

    Learning only raises counts: no example is kept, and batches in any order give the model of one `fit`.
    Patches may have any size and pixel type. Only their brightness counts, and not its gain or offset.
    See Özuysal, Fua and Lepetit (2007), and Kalal, Mikolajczyk and Matas (2012).

    Args:
        preset: "default", "paper" (30 ferns of 12 bits) or "best". Arguments left as None follow it.
        ferns: How many ferns.
        bits: Tests in a fern, up to 16. Longer ferns tell more apart, but need more examples.
        patch_size: The side of the square that each patch is brought to, in pixels.
        smoothing: The radius of the blur that follows: 0, 1 or 2.
        spread: The deviation of a test's pixels from the centre, as a share of the side.
        combine: "average" for the mean of the ferns' posteriors, or "bayes" for the product of likelihoods.
        prior: For "bayes", the count that every code starts with.
        balanced: Whether classes are equally likely beforehand, rather than as common as in training.
        background: For "average", the label that an unseen code counts for. "paper": 0, if it is a label.

    The last four may be changed after fitting.
    """

    kind = "patch_ferns"
    classes_: NDArray[Any]

    def __init__(
        self,
        *,
        preset: str = "default",
        ferns: int | None = None,
        bits: int | None = None,
        patch_size: int | None = None,
        smoothing: int | None = None,
        spread: float | None = None,
        combine: str = "average",
        prior: float = 1.0,
        balanced: bool = False,
        background: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.preset = preset
        self.ferns = ferns
        self.bits = bits
        self.patch_size = patch_size
        self.smoothing = smoothing
        self.spread = spread
        self.combine = combine
        self.prior = prior
        self.balanced = balanced
        self.background = background
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, patches: Images, labels: ArrayLike) -> Self:
        """Forgets what was learned, and learns these patches."""
        settings = self._settings(PRESETS)
        shape = {name: value for name, value in settings.items() if hasattr(native.Settings, name)}
        ferns = self._ruled(native.PatchFerns(filled(native.Settings(), {**shape, "seed": self._seed()})))
        codes = self._codes(ferns, patches)
        if len(codes) == 0:
            raise ValueError("there are no patches to learn from")
        classes, indices = encode_labels(labels, len(codes))
        ferns.learn(codes, indices)
        return self._adopt(_archive_of(ferns, classes))

    def partial_fit(self, patches: Images, labels: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learns more patches. New labels may come at any time; `classes` lists some before they do."""
        declared = None if classes is None else encode_labels(classes)[0]
        fitted = self.__sklearn_is_fitted__()
        if declared is not None and (fitted or np.size(labels)):
            # Before anything is counted, so that a call that is corrected and repeated counts once.
            _united(self.classes_ if fitted else encode_labels(labels)[0], declared)
        if not fitted:
            self.fit(patches, labels)
        elif len(codes := self._codes(self._native, patches)) or np.size(labels):
            given, indices = encode_labels(labels, len(codes))
            self._add_classes(given)
            self._native.learn(codes, np.searchsorted(self.classes_, given)[indices])
        if declared is not None:
            self._add_classes(declared)
        return self

    def _add_classes(self, labels: NDArray[Any]) -> None:
        if set(self.classes_.tolist()).issuperset(labels.tolist()):
            return
        merged = _united(self.classes_, labels)
        self._native.insert_classes(np.flatnonzero(~np.isin(merged, self.classes_)).tolist())
        self.classes_ = merged

    def predict(self, patches: Images, /) -> NDArray[Any]:
        """Each patch's likeliest label."""
        best = self.predict_proba(patches).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, patches: Images) -> NDArray[np.float32]:
        """(n, classes), with rows that sum to 1.

        With "average" and a `background`, the other classes get their `confidence`, and it gets the rest.
        """
        self._require_fitted()
        if self.combine != "average" or (background := self._background_index()) is None:
            return self._read(self._native.probabilities, patches)
        shares = self.confidence(patches)
        shares[:, background] = 0
        shares[:, background] = np.maximum(1 - shares.sum(axis=1), 0)
        return shares

    def _background_index(self) -> int | None:
        label, labels = self._settings(PRESETS).get("background"), self.classes_.tolist()
        if self.background is not None and label not in labels:
            raise ValueError(f"background is {label!r}, which is no label; name it in partial_fit's classes")
        return labels.index(label) if label in labels else None

    def confidence(self, patches: Images) -> NDArray[np.float32]:
        """(n, classes) mean posteriors. Codes never seen add nothing, so a strange patch's are all low."""
        self._require_fitted()
        return np.minimum(self._read(self._native.confidences, patches), 1)

    def _read(
        self, read: Callable[[ArrayLike, Execution], NDArray[np.float32]], patches: Images
    ) -> NDArray[np.float32]:
        codes = self._codes(self._ruled(self._native), patches)
        return read(codes, execution(self.n_jobs)).reshape(len(codes), len(self.classes_))

    def _ruled(self, ferns: native.PatchFerns) -> native.PatchFerns:
        if self.combine not in _RULES:
            raise unknown("way to combine ferns", self.combine, _RULES)
        if not isinstance(self.prior, Real) or not 0 < self.prior < 1e30:
            raise ValueError(f"prior must be a positive number, not {self.prior!r}")
        ferns.set_rule(self.combine == "bayes", self.prior, bool(self.balanced))
        return ferns

    def _codes(self, ferns: native.PatchFerns, patches: Images) -> NDArray[np.uint32]:
        listed: Any = image_list(patches, "patches")
        job, parts = execution(self.n_jobs), None
        if all(map(_is_ready, listed)):
            with suppress(ValueError):  # the slower way then names the patch at fault
                parts = [ferns.codes(listed[at : at + _BATCH], job) for at in range(0, len(listed), _BATCH)]
        if parts is None:
            parts = list(map_images(partial(_codes_of, ferns), listed, n_jobs=self.n_jobs))
        return np.concatenate([np.empty(0, np.uint32), *parts]).reshape(len(listed), ferns.ferns())

    def _current_archive(self) -> Archive:
        return _archive_of(self._ruled(self._native), self.classes_)

    def _restore(self, archive: Archive) -> None:
        ferns = native.PatchFerns(archive)
        if "classes/dtype" in archive:
            classes = read_classes(archive)
        else:  # written from C++, where labels are numbers and the rule is not a parameter
            classes = np.arange(ferns.classes())
            self.combine, self.prior = _RULES[int(archive["bayes"])], float(archive["prior"])
            self.balanced = bool(archive["balanced"])
        if len(classes) != ferns.classes() or not (classes[:-1] < classes[1:]).all():
            raise ModelError("the model is damaged: its labels do not fit its counts")
        self._native, self.classes_ = ferns, classes
        if "params" in archive and "background" not in json.loads(archive.text("params")):
            self._infer_background()

    def _infer_background(self) -> None:
        """Where a file lacks the argument, the first of a negative and a positive label is the background."""
        if (labels := self.classes_.tolist()) in ([0, 1], [-1, 1]):
            self.background = labels[0]
        elif self._background_index() is not None:
            settings = self._settings(PRESETS)
            self.set_params(preset="default", ferns=settings["ferns"], bits=settings["bits"])


def _united(known: NDArray[Any], more: NDArray[Any]) -> NDArray[Any]:
    """Both sets of labels, sorted. Raises ValueError for a mixture of texts and numbers."""
    # As objects, since NumPy would turn numbers into texts to join them.
    encode_labels(np.array([*known.tolist(), *more.tolist()], object))
    return np.union1d(known, more)


def _is_ready(patch: object) -> bool:
    """Whether the core takes it as it is, which saves most of the time for a small patch."""
    return (
        isinstance(patch, np.ndarray)
        and patch.dtype in _CORE_TYPES
        and 2 <= patch.ndim <= 3
        and patch.size > 0
    )


def _codes_of(ferns: native.PatchFerns, patch: Pixels) -> NDArray[np.uint32]:
    return ferns.codes([patch], Execution(1))


def _archive_of(ferns: native.PatchFerns, classes: NDArray[Any]) -> Archive:
    archive = ferns.archive()
    write_classes(archive, classes)
    return archive
