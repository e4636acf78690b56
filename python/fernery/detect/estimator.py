"""The detector as users see it."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery import _core
from fernery._core import detect as _native
from fernery.arguments import number
from fernery.datasets.annotations import annotate, upright_shapes
from fernery.detect.detections import Detections
from fernery.detect.settings import PRESETS, Settings
from fernery.estimator import Estimator
from fernery.io.images import ImageLike, Images, Pixels, image_list, map_images, read_image
from fernery.labels import read_classes
from fernery.parallel import execution, thread_count


class Expectation(NamedTuple):
    """A score on held-out images."""

    mean: float
    standard_error: float
    objects: int


class Detector(Estimator):
    """Finds objects of one or more classes, by scoring a window at every position and scale.

    The windows' sizes and shapes come from the training boxes. An argument that is None takes the preset's
    value.

    Args:
        method: "boosted" (the default: a soft cascade of boosted trees on colour and gradient channels),
            "bayes" (semi-naive Bayes ferns) or "structure" (an SVM on HOG with movable parts, which it also
            returns).
        preset: "default", "paper" (the Bayes ferns) or "best" (slower and more accurate).
        threshold: The least score to return, from 0 to 1. Scores are set on held-out images so that 0.5 is
            near the best F1. It can be changed after fitting.
        min_size: The smallest object to find, as the square root of its box's area in pixels. By default, a
            little under the smallest in training. A larger one is faster.
        mirror: Whether a mirrored object is of the same class. By default it is, unless it looks like
            another.
        turn: Whether to learn from copies that are upside down or on their side. By default, where they look
            as natural as held-out objects do, as with defects and cells.
        any_angle: Whether to find objects at every angle, with `corners` and `angles`. It is slower.
        complete: Whether every object in the training images has a box. By default, where a quarter or more
            of the images are empty, the most object-like windows in the others are not learned as background.
        overlap: A box is suppressed if it shares more than this (0.65) of the smaller one's area with a
            better box of its class.
        refine: Whether to fit each box to its object by regression (True).
        verify: Whether small networks look again at what the scan finds. By default, where 60 or more boxes
            may be flipped, unless held-out images show no need, or harm.
        rescore: Whether the structure kernel scores a cascade's survivors again, and gives their parts.
        n_estimators: Trees or ferns for each window. By default, more with more boxes.
        depth: Of a tree, from 1 to 4. By default 2, or 3 for over 600 boxes.
        bits: Of a fern, from 1 to 8.
        parts: Of a structure model (4). With 0 it is HOG with an SVM.
        kernel: The structure kernel's base: "linear" (the default), "polynomial" or "rbf".
        C: The structure SVM's penalty on margin errors: 0.02, or the published 0.1 in the other presets.
        n_jobs: Threads; by default, every core. They never change a result.
        random_state: The seed.

    Attributes:
        classes_: The labels, sorted; ["object"] if none were given.
        any_angle_: Whether detections have `corners` and `angles`.
        expected_ap_: The mean average precision on held-out training images, or None if none could be spared.
        method_: The method in use.
        smallest_objects_: (label, width, height) for each window: the smallest box that it finds, in pixels.
        unused_boxes_: (n, 2): the image and the place in it of each training box that was too small to use.
    """

    kind = "detector"

    def __init__(
        self,
        method: str | None = None,
        *,
        preset: str = "default",
        threshold: float = 0.5,
        min_size: float | None = None,
        mirror: bool | None = None,
        turn: bool | None = None,
        any_angle: bool = False,
        complete: bool | None = None,
        overlap: float | None = None,
        refine: bool | None = None,
        verify: bool | None = None,
        rescore: bool | None = None,
        n_estimators: int | None = None,
        depth: int | None = None,
        bits: int | None = None,
        parts: int | None = None,
        kernel: str | None = None,
        C: float | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.preset = preset
        self.threshold = threshold
        self.min_size = min_size
        self.mirror = mirror
        self.turn = turn
        self.any_angle = any_angle
        self.complete = complete
        self.overlap = overlap
        self.refine = refine
        self.verify = verify
        self.rescore = rescore
        self.n_estimators = n_estimators
        self.depth = depth
        self.bits = bits
        self.parts = parts
        self.kernel = kernel
        self.C = C
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        images: Images,
        boxes: Iterable[ArrayLike],
        labels: Iterable[Any] | None = None,
        *,
        ignore: Iterable[Any] | None = None,
    ) -> Self:
        """Learns from images in which the objects have boxes. Whatever has none is background.

        `boxes` has an (n, 4) array of x0, y0, x1, y1 for each image, and n may be 0. It may instead have the
        (n, 4, 2) corners of turned boxes, of which only `any_angle` learns more than the boxes around them.
        `labels` and `ignore` have, for each image, a value for each box or one for them all. An ignored box
        is neither object nor background.
        """
        from fernery.detect.recipe import train

        given = self._settings(PRESETS)
        given.pop("threshold", None)
        settings, seed, listed = Settings(**given), self._seed(), image_list(images)
        self._threshold()
        thread_count(self.n_jobs)
        truth = annotate(len(listed), boxes, labels, ignore)
        if truth.ignored.all():
            raise ValueError("there are no boxes to learn from")
        return self._adopt(train(listed, truth, settings, seed, self.n_jobs))

    def predict(self, images: Images) -> list[Detections]:
        """The objects in each image."""
        self._require_fitted()
        self._threshold()
        return list(map_images(self.detect, images, n_jobs=self.n_jobs, stage="detecting"))

    def detect(self, image: ImageLike, threshold: float | None = None) -> Detections:
        """The objects in one image, such as a video's frame, perhaps at another threshold."""
        self._require_fitted()
        least = self._threshold() if threshold is None else threshold
        boxes, scores, labels, parts, corners, angles = self._native.detect(
            read_image(image), least, execution(self.n_jobs)
        )
        shaped = None if self._parts is None else parts.reshape(len(boxes), self._parts, 4)
        turned = (corners.reshape(-1, 4, 2), angles) if self.any_angle_ else ()
        return Detections(boxes, scores, self.classes_[labels], shaped, *turned)

    def predict_labelled(
        self, images: Images, boxes: Iterable[ArrayLike]
    ) -> tuple[list[Detections], list[NDArray[np.float64]]]:
        """For scoring: (each image's detections at threshold 0, its true boxes on the upright image).

        Corners stay corners for a model with `any_angle`, and otherwise become the boxes around them.
        """
        self._require_fitted()
        listed = image_list(images)
        truth = annotate(len(listed), boxes, None, None)
        results = list(map_images(partial(_with_shape, self), listed, n_jobs=self.n_jobs, stage="detecting"))
        shapes = truth.shapes() if self.any_angle_ else truth.boxes
        upright = [
            upright_shapes(shapes[truth.rows(i)], listed[i], shape) for i, (_, shape) in enumerate(results)
        ]
        return [found for found, _ in results], upright

    def score(self, images: Images, boxes: Iterable[ArrayLike], labels: Iterable[Any] | None = None) -> float:
        """The mean average precision at IoU 0.5, whatever the threshold."""
        from fernery.evaluation.detection import detection_scores

        return detection_scores(*self.predict_labelled(images, boxes), labels).ap50

    def _threshold(self) -> float:
        number("threshold", self.threshold, 0, 1)
        return float(self.threshold)

    def _current_archive(self) -> _core.Archive:
        archive = super()._current_archive()
        archive["threshold"] = np.float32(self._threshold())
        return archive

    def _restore(self, archive: _core.Archive) -> None:
        native = _native.Detector(archive)
        self.classes_ = read_classes(archive)
        self.any_angle_ = native.any_angle()
        self.expected_ap_ = None
        if "expected" in archive:
            mean, error, objects = archive["expected"].tolist()
            self.expected_ap_ = Expectation(float(mean), float(error), int(objects))
        self.method_ = archive.text("method")
        self.unused_boxes_ = (
            archive["unused_boxes"] if "unused_boxes" in archive else np.empty((0, 2), np.int64)
        )
        self.smallest_objects_ = [(self.classes_[label], *size) for label, size in native.smallest_objects()]
        self._native, self._parts = native, native.parts()


def _with_shape(model: Detector, pixels: Pixels) -> tuple[Detections, tuple[int, ...]]:
    return model.detect(pixels, 0), pixels.shape
