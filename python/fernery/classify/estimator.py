"""The Classifier: its arguments and answers. Training is in `recipe`, which prediction never imports."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive
from fernery._core import classify as native
from fernery.estimator import LabelEstimator
from fernery.io.images import Images, Pixels, image_list, map_images
from fernery.labels import encode_labels, read_classes, write_classes

PRESETS: dict[str, dict[str, Any]] = {
    "default": {"learner": "ferns", "roi": False},
    "best": {"learner": "ferns", "roi": False},
    "paper": {},
}


class Classifier(LabelEstimator):
    """Learns to name images from a few labelled ones, and optionally to find the object in them.

    An argument left at None takes the preset's value.

    preset: "default" stacks ferns on the ridge scores of Fisher vectors. "best" does so with more cues, in
        about four times the time. "paper" is the recipe of Bosch, Zisserman and Muñoz (ICCV 2007).
    learner: "ferns", "forest", or "svm" for an SVM on the paper's pyramid kernel.
    roi: learn where the object is in each training image, and search windows at prediction.
    updatable: keep up to 50 kB for each training image in the model, for `partial_fit`.
    n_estimators, fern_bits, max_depth: the number of ferns or trees, and their size.
    tests: "entropy" keeps the best of several candidate tests, and "random" the first.
    augment: add ten shifted, scaled and turned copies of each region.
    cues, roi_neighbours: for the paper's method alone, its descriptors and the s of its region search.
    n_jobs: threads; None for every core that this process may use. It never changes the model.

    After `fit`: `classes_`; `cv_score_`, a cross-validated mean per-class rate from 0 to 1;
    `searches_windows_`; and, if it does, `regions_`, the (n, 4) boxes that it was trained on.
    """

    kind = "classifier"

    def __init__(
        self,
        preset: str = "default",
        *,
        learner: str | None = None,
        roi: bool | None = None,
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
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, images: Images, labels: ArrayLike, boxes: ArrayLike | None = None) -> Self:
        """Learns from paths or arrays and their labels, of at least two classes.

        `boxes` is an (x0, y0, x1, y1) for each image, where the objects are known. The model then searches
        windows, as with `roi=True`, unless `roi=False` says to leave them unused.
        """
        from fernery.classify import recipe

        listed = image_list(images)
        classes, indices = encode_labels(labels, len(listed))
        if len(classes) < 2:
            found = f"only {classes.tolist()[0]!r}" if len(classes) else "none, and there are no images"
            raise ValueError(f"labels must name at least two classes, but name {found}")
        settings = self._settings(PRESETS)
        if boxes is not None and self.roi is None:
            settings["roi"] = True
        archive = recipe.train(listed, indices, boxes, self.preset, settings, self.n_jobs, self._seed())
        write_classes(archive, classes)
        return self._adopt(archive)

    def partial_fit(self, images: Images, labels: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Adds images, of known or new classes, to a model that was fitted with `updatable=True`.

        The old images are not needed. Visual words and cue weights stay as the first fit left them. On a
        model that is not fitted it is `fit`, and needs two classes. `classes` is accepted for scikit-learn's
        sake, and not needed.
        """
        from fernery.classify import recipe

        if not (recipe.can_update(self._archive) if self.__sklearn_is_fitted__() else self.updatable):
            raise ValueError("partial_fit needs a model that was fitted with Classifier(updatable=True)")
        if not self.__sklearn_is_fitted__():
            return self.fit(images, labels)
        listed = image_list(images)
        new_classes, new_indices = encode_labels(labels, len(listed))
        if len(listed) == 0:
            return self
        if self.classes_.dtype.kind == new_classes.dtype.kind == "f":
            new_classes = new_classes.astype(self.classes_.dtype)  # or 0.1 in two precisions is two classes
        joined, places = encode_labels([*self.classes_.tolist(), *new_classes.tolist()])
        old_places, new_places = places[: len(self.classes_)], places[len(self.classes_) :]
        settings = self._settings(PRESETS)
        archive = recipe.update(
            self._archive, old_places, listed, new_places[new_indices], settings, self.n_jobs, self._seed()
        )
        write_classes(archive, joined)
        return self._adopt(archive)

    def _restore(self, archive: Archive) -> None:
        model, classes, score = (
            native.Classifier(archive),
            read_classes(archive),
            float(archive["cv_score"].item()),
        )
        self._model, self.classes_, self.cv_score_ = model, classes, score
        self.searches_windows_ = model.searches_windows
        vars(self).pop("regions_", None)
        if "regions" in archive:
            self.regions_: NDArray[np.float32] = archive["regions"]

    def classify(self, images: Images) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """What `predict_proba` and `locate` give, from one pass."""
        self._require_fitted()
        answers = list(map_images(self._classify_one, images, n_jobs=self.n_jobs, stage="classifying"))
        probabilities = np.array([shares for shares, _ in answers], np.float64).reshape(
            -1, len(self.classes_)
        )
        boxes = np.array([box for _, box in answers], np.float32).reshape(-1, 4)
        return probabilities / probabilities.sum(axis=1, keepdims=True), boxes

    def _classify_one(self, pixels: Pixels) -> tuple[NDArray[np.float32], tuple[float, ...]]:
        return self._model.classify(pixels)

    def predict_proba(self, images: Images) -> NDArray[np.float64]:
        """(images, classes) calibrated probabilities, in the order of `classes_`."""
        return self.classify(images)[0]

    def predict(self, images: Images) -> NDArray[Any]:
        """The likeliest of `classes_` for each image."""
        likeliest = self.predict_proba(images).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def locate(self, images: Images) -> NDArray[np.float32]:
        """(images, 4) boxes as x0, y0, x1, y1: the winning window, or the whole image if none is searched."""
        return self.classify(images)[1]
