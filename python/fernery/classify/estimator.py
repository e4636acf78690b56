"""The Classifier: its arguments and answers. Training is in `recipe`, which prediction never imports."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, ModelError
from fernery._core import classify as native
from fernery.classify.settings import PRESETS, method_settings
from fernery.estimator import LabelEstimator
from fernery.io.images import Images, Pixels, image_list, map_images
from fernery.labels import encode_labels, read_classes, write_classes
from fernery.training.descriptions import LEAST_DECODED


class Assessment(NamedTuple):
    """All that a classifier says, with a row for each image."""

    probabilities: NDArray[np.float64]
    familiarity: NDArray[np.float64]
    """NaN if the model holds no record of its held-out images."""
    boxes: NDArray[np.float32]


class Classifier(LabelEstimator):
    """Learns to name images from a few labelled ones, and optionally to find the object in them.

    An argument left at None takes the preset's value.

    preset: "default" stacks ferns on the ridge scores of Fisher vectors. "best" does so with more cues, in
        about four times the time. "paper" is the recipe of Bosch, Zisserman and Muñoz (ICCV 2007).
    learner: "ferns", "forest", or "svm" for an SVM on the paper's pyramid kernel.
    roi: learn where the object is in each training image, and search windows at prediction.
    any_angle: take every turn and mirror of a picture as the same. None decides on held-out images.
    size_cue: take a picture's width and height as a cue, for crops at one magnification.
    updatable: keep up to 50 kB for each training image in the model, for `partial_fit`.
    n_estimators, fern_bits, max_depth: the number of ferns or trees, and their size.
    tests: "entropy" keeps the best of several candidate tests, and "random" the first. "learned" has the
        paper's ferns or forest test linear class scores, as the other presets' always do.
    augment: add ten shifted, scaled and turned copies of each region.
    cues, roi_neighbours: for the paper's method alone, its descriptors and the s of its region search.
    n_jobs: threads; None for every core that this process may use. It never changes the model.

    After `fit`: `classes_`; `cv_score_`, a cross-validated mean per-class rate from 0 to 1, and
    `cv_interval_`, its 95% interval; `n_specimens_`, the images less their copies and repeated shots;
    `any_angle_`; `searches_windows_`; and, if it does, `regions_`, the (n, 4) boxes that it was trained on.
    """

    kind = "classifier"

    def __init__(
        self,
        preset: str = "default",
        *,
        learner: str | None = None,
        roi: bool | None = None,
        any_angle: bool | None = None,
        size_cue: bool = False,
        updatable: bool = False,
        n_estimators: int | None = None,
        fern_bits: int | None = None,
        max_depth: int | None = None,
        tests: str | None = None,
        augment: bool | None = None,
        cues: Sequence[str] | None = None,
        roi_neighbours: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.preset, self.learner, self.roi, self.updatable = preset, learner, roi, updatable
        self.n_estimators, self.fern_bits, self.max_depth = n_estimators, fern_bits, max_depth
        self.tests, self.augment, self.cues, self.roi_neighbours = tests, augment, cues, roi_neighbours
        self.any_angle, self.size_cue = any_angle, size_cue
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(
        self, images: Images, labels: ArrayLike, boxes: ArrayLike | None = None, *, groups: Any = None
    ) -> Self:
        """Learns from paths or arrays and their labels, of at least two classes.

        `boxes` is an (x0, y0, x1, y1) for each image, where the objects are known. The model then searches
        windows, as with `roi=True`, unless `roi=False` says to leave them unused.

        `groups` names each image's specimen, whose images are held out together. Among images with no group,
        or None, copies and repeated shots are found by their likeness.
        """
        from fernery.classify import recipe

        listed = image_list(images)
        classes, indices = encode_labels(labels, len(listed))
        if len(classes) < 2:
            found = f"only {classes.tolist()[0]!r}" if len(classes) else "none, and there are no images"
            raise ValueError(f"labels must name at least two classes, but name {found}")
        given = self._settings(PRESETS)
        if boxes is not None and self.roi is None:
            given["roi"] = True
        settings = method_settings(self.preset, given)
        archive = recipe.train(listed, indices, boxes, groups, settings, self.n_jobs, self._seed())
        write_classes(archive, classes)
        return self._adopt(archive)

    def partial_fit(
        self, images: Images, labels: ArrayLike, classes: ArrayLike | None = None, *, groups: Any = None
    ) -> Self:
        """Adds images, of known or new classes, to a model that was fitted with `updatable=True`.

        The old images are not needed. Visual words, cue weights and `any_angle_` stay as the first fit left
        them, and a group's name means what it did before. On a model that is not fitted it is `fit`, and
        needs two classes. `classes` is accepted for scikit-learn's sake, and not needed.
        """
        from fernery.classify import recipe

        if not (recipe.can_update(self._archive) if self.__sklearn_is_fitted__() else self.updatable):
            raise ValueError("partial_fit needs a model that was fitted with Classifier(updatable=True)")
        if not self.__sklearn_is_fitted__():
            return self.fit(images, labels, groups=groups)
        listed = image_list(images)
        new_classes, new_indices = encode_labels(labels, len(listed))
        if len(listed) == 0:
            return self
        if self.classes_.dtype.kind == new_classes.dtype.kind == "f":
            new_classes = new_classes.astype(self.classes_.dtype)  # or 0.1 in two precisions is two classes
        joined, places = encode_labels([*self.classes_.tolist(), *new_classes.tolist()])
        old_places, new_places = places[: len(self.classes_)], places[len(self.classes_) :]
        settings = method_settings("default", PRESETS["default"] | self._settings(PRESETS))
        archive = recipe.update(
            self._archive,
            old_places,
            listed,
            new_places[new_indices],
            groups,
            settings,
            self.n_jobs,
            self._seed(),
        )
        write_classes(archive, joined)
        return self._adopt(archive)

    def find_specimens(self, images: Images, labels: ArrayLike, *, groups: Any = None) -> NDArray[np.integer]:
        """For each image, the place of the first that shows its specimen: by `groups`, or else by likeness.

        It needs no fit. Give the result as the groups of your own splits, so that no copy is tested on.
        """
        from fernery.classify import recipe

        listed = image_list(images)
        _, indices = encode_labels(labels, len(listed))
        if len(listed) == 0:
            return indices
        return recipe.find_specimens(listed, indices, groups, self.n_jobs, self._seed())

    def _restore(self, archive: Archive) -> None:
        model, classes = native.Classifier(archive), read_classes(archive)
        score = float(archive["cv_score"].item())
        interval = archive["cv_interval"] if "cv_interval" in archive else np.full(2, np.nan)
        if interval.shape != (2,):
            raise ModelError("the model is damaged: cv_interval has the wrong shape")
        self.n_specimens_ = int(archive["specimens"].item()) if "specimens" in archive else None
        self._model, self.classes_, self.cv_score_ = model, classes, score
        self.cv_interval_ = float(interval[0]), float(interval[1])
        self.any_angle_ = "stacked/describer/any_angle" in archive
        self.searches_windows_ = model.searches_windows
        vars(self).pop("regions_", None)
        if "regions" in archive:
            self.regions_: NDArray[np.float32] = archive["regions"]

    def assess(self, images: Images) -> Assessment:
        """What `predict_proba`, `familiarity` and `locate` give, from one pass."""
        self._require_fitted()
        least = None if self._model.sees_size else LEAST_DECODED
        answers = list(
            map_images(
                self._assess_one,
                images,
                n_jobs=self.n_jobs,
                stage="classifying",
                least_pixels=least,
            )
        )
        probabilities = np.array([answer[0] for answer in answers], np.float64).reshape(
            -1, len(self.classes_)
        )
        return Assessment(
            probabilities / probabilities.sum(axis=1, keepdims=True),
            np.array([answer[1] for answer in answers], np.float64),
            np.array([answer[2] for answer in answers], np.float32).reshape(-1, 4),
        )

    def _assess_one(
        self, pixels: Pixels, size: tuple[int, int] | None = None
    ) -> tuple[NDArray[np.float32], float, Sequence[float]]:
        probabilities, familiarity, (x0, y0, x1, y1) = self._model.assess(pixels)
        down, across = (1, 1) if size is None else (size[0] / pixels.shape[0], size[1] / pixels.shape[1])
        return probabilities, familiarity, (x0 * across, y0 * down, x1 * across, y1 * down)

    def classify(self, images: Images) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """What `predict_proba` and `locate` give, from one pass."""
        probabilities, _, boxes = self.assess(images)
        return probabilities, boxes

    def familiarity(self, images: Images) -> NDArray[np.float64]:
        """For each image, from 0 to 1: the share of held-out training images that were less familiar."""
        self._require_fitted()
        if "familiarity/gains" not in self._archive:
            raise ValueError(
                "this model holds no record of its held-out images; fit it again for familiarity"
            )
        return self.assess(images).familiarity

    def predict_proba(self, images: Images) -> NDArray[np.float64]:
        """(images, classes) calibrated probabilities in the order of `classes_`; even for a stranger."""
        return self.classify(images)[0]

    def predict(self, images: Images) -> NDArray[Any]:
        """The likeliest of `classes_` for each image."""
        likeliest = self.predict_proba(images).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def locate(self, images: Images) -> NDArray[np.float32]:
        """(images, 4) boxes as x0, y0, x1, y1: the winning window, or the whole image if none is searched."""
        return self.classify(images)[1]
