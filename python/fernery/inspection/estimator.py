"""The inspector as users see it."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery import _core
from fernery._core import inspect as _native
from fernery.estimator import Estimator
from fernery.inspection.results import Inspection
from fernery.inspection.settings import LEAST_IMAGES, MOTIONS, PRESETS, Settings, check_rate
from fernery.inspection.thresholds import threshold_at, tuned_rate
from fernery.io.images import ImageLike, Images, Pixels, image_list, map_images, read_image
from fernery.parallel import execution, thread_count


class Inspector(Estimator):
    """Finds defects, having learned from pictures of good parts alone.

    Args:
        false_reject_rate: The share of good parts that may be called defective. It sets the threshold, and
            can be changed after fitting.
        preset: "default", or "best", which learns from more images.
        size: Larger images are shrunk to the area of a square of this side. "full" keeps every pixel.
        align: How a part may move from image to image: "none", "shift" (with a slight turn) or "turn" (to any
            angle). "auto" takes the simplest that makes the good images agree.
        screen: Whether to look for defective images among the good ones, and leave them out.
        max_images: The most good images to learn from, and so to hold: 128, or 512 in "best". The others
            help to set the threshold.
        n_jobs: Threads; by default, every core. They never change a result.
        random_state: The seed.

    Attributes:
        good_scores_: The held-out scores of the good images that set the threshold.
        defect_scores_: The scores of the known defects.
        training_scores_: The score of each training image; held out, for a good one.
        suspects_: The places of the images that were given as good but look defective.
        align_: The motion in use.
        size_: (width, height) at which images are inspected.
    """

    kind = "inspector"
    _latest: tuple[float, float]  # a rate, and its threshold

    def __init__(
        self,
        false_reject_rate: float = 0.02,
        *,
        preset: str = "default",
        size: int | str = 256,
        align: str = "auto",
        screen: bool = True,
        max_images: int | None = None,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.false_reject_rate = false_reject_rate
        self.preset = preset
        self.size = size
        self.align = align
        self.screen = screen
        self.max_images = max_images
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, images: Images, defective: ArrayLike | None = None) -> Self:
        """Learns from ten or more good images.

        `defective` may mark some of the images as known defects, with True or 1. They are not learned from,
        but tune the threshold.
        """
        from fernery.inspection.recipe import train

        most = self._settings(PRESETS)["max_images"]
        settings = Settings.checked(self.size, self.align, self.screen, most)
        seed, listed = self._seed(), image_list(images)
        self._rate()
        thread_count(self.n_jobs)
        known = np.zeros(len(listed), bool) if defective is None else _marks(defective, len(listed))
        if (count := len(listed) - known.sum()) < LEAST_IMAGES:
            raise ValueError(f"at least {LEAST_IMAGES} good images are needed, not {count}")
        return self._adopt(train(listed, known, settings, seed, self.n_jobs))

    def predict(self, images: Images) -> list[Inspection]:
        """The score, verdict, map and boxes of each image."""
        self._threshold()
        return list(map_images(self.inspect, images, n_jobs=self.n_jobs, stage="inspecting"))

    def inspect(self, image: ImageLike) -> Inspection:
        """The same for one image, such as a camera's frame."""
        threshold = self._threshold()
        score, defective, heat, boxes = self._native.inspect(
            read_image(image), threshold, execution(self.n_jobs)
        )
        return Inspection(score, defective, heat, np.array(boxes, np.float32).reshape(-1, 4), threshold)

    def decision_function(self, images: Images) -> NDArray[np.float32]:
        """Each image's score alone, with no maps to hold."""
        self._require_fitted()
        return np.fromiter(
            map_images(self._score, images, n_jobs=self.n_jobs, stage="inspecting"), np.float32
        )

    def score(self, images: Images, defective: ArrayLike) -> float:
        """The area under the ROC curve, from 0 to 1, whatever the threshold."""
        from fernery.evaluation.inspection import area_under_roc

        listed = image_list(images)
        truth, scores = _marks(defective, len(listed)), self.decision_function(listed)
        return area_under_roc(scores[~truth], scores[truth])

    @property
    def threshold_(self) -> float:
        """The highest score that passes."""
        return self._threshold()

    @property
    def expected_reject_rate_(self) -> float:
        """`false_reject_rate`, unless known defects have moved it."""
        self._require_fitted()
        return tuned_rate(self.good_scores_, self.defect_scores_, self._rate())

    def _rate(self) -> float:
        return check_rate("false_reject_rate", self.false_reject_rate)

    def _threshold(self) -> float:
        self._require_fitted()
        rate, threshold = self._latest
        if rate != self._rate():
            threshold = float(np.float32(threshold_at(self.good_scores_, self.expected_reject_rate_)))
            self._latest = self._rate(), threshold
        return threshold

    def _score(self, pixels: Pixels) -> float:
        return self._native.score(pixels, execution(self.n_jobs))

    def _current_archive(self) -> _core.Archive:
        archive = super()._current_archive()
        archive["threshold"] = np.float32(self._threshold())
        return archive

    def _restore(self, archive: _core.Archive) -> None:
        native = _native.Inspector(archive)
        good, bad, training = (archive[f"{name}_scores"] for name in ("good", "defect", "training"))
        suspects, motion = archive["suspects"], archive.text("motion")
        if not all(_all_within(scores, "f", 1e8) for scores in (good, bad, training)) or len(good) < 2:
            raise _core.ModelError("the model is damaged: its training scores are out of range")
        if not _all_within(suspects, "i", len(training)) or motion not in MOTIONS:
            raise _core.ModelError("the model is damaged: suspects or motion is out of range")
        self.good_scores_, self.defect_scores_, self.training_scores_ = good, bad, training
        self.suspects_, self.align_, self.size_ = suspects, motion, tuple(archive["frame"][:2].tolist())
        self._native, self._latest = native, (0.0, 0.0)


def _all_within(values: NDArray[Any], kind: str, end: float) -> bool:
    return values.ndim == 1 and values.dtype.kind == kind and bool(((values >= 0) & (values < end)).all())


def _marks(defective: ArrayLike, count: int) -> NDArray[np.bool_]:
    marks = np.asarray(defective)
    if marks.shape != (count,) or marks.dtype.kind not in "buif" or not np.isin(marks, (0, 1)).all():
        raise ValueError(f"defective must hold True or False for each of the {count} images")
    return marks.astype(bool)
