"""Learning a flat object from one picture, and finding it in others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import planar as native
from fernery.errors import naming
from fernery.estimator import Estimator
from fernery.io.images import ImageLike, Images, Pixels, image_name, map_images, read_image, upright_mask
from fernery.parallel import execution
from fernery.planar.settings import PRESETS, native_settings


@dataclass(frozen=True, eq=False)
class Pose:
    """Where a target is in an image. Pixel centres are whole numbers, as in OpenCV."""

    homography: NDArray[np.float64]
    """3×3, from the reference's pixels to the image's."""
    corners: NDArray[np.float64]
    """4×2: x and y of the reference's (0, 0), (width, 0), (width, height) and (0, height) in the image."""
    inliers: int
    """How many patches or edge points of the reference were seen where the homography puts them."""
    centre: NDArray[np.float64]
    """x and y of the reference's middle, ((width - 1) / 2, (height - 1) / 2), in the image."""
    angle: float
    """How far the copy is turned there, in degrees clockwise, from 0 up to 360."""
    scale: float
    """Its size there, over the reference's."""
    score: float
    """The share of the reference that matched, from 0 to 1."""


class PlanarTarget(Estimator):
    """A flat object or a plain part, learned from one picture.

    A textured object, seen from any side, is known by its keypoints, which ferns learn from synthetic views
    (Özuysal et al., 2007). Unlike the paper's, patches are first turned upright, keypoints are learned at
    each scale, and a pose is refined and checked against the reference's own pixels. A plain part, and
    anything under a fixed camera, is known by its edges. Arguments left as None follow the preset.

    Args:
        motion: What may differ in a copy: "rigid" (place and angle), "similar" (and size) or
            "perspective" (and tilt).
        strict: Whether to refuse a copy that what is visible contradicts, such as one with a hole missing.
        min_score: The share of its edges that a copy must show, if it is known by them.
        min_scale, max_scale: The sizes to look for by edges, unless the motion is rigid.
        preset: "default", "paper" (400 keypoints, 30 ferns of 12 bits) or "best".
        keypoints: The most to learn, over all scales; up to 4,096.
        ferns: How many ferns. The file's size grows in step with it.
        bits: The most tests in a fern. A target with few keypoints gets fewer.
        views: Synthetic views to learn from. Learning time grows in step with it.
        max_tilt: The steepest view to learn, in degrees from head-on; up to 80.

    Attributes:
        size_: The reference's (width, height).
        keypoints_: An (n, 2) array of x and y for the keypoints that were learned, if any.
    """

    kind = "planar_target"

    def __init__(
        self,
        *,
        preset: str = "default",
        motion: str = "perspective",
        strict: bool = True,
        min_score: float | None = None,
        min_scale: float | None = None,
        max_scale: float | None = None,
        keypoints: int | None = None,
        ferns: int | None = None,
        bits: int | None = None,
        views: int | None = None,
        max_tilt: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.preset = preset
        self.motion = motion
        self.strict = strict
        self.min_score = min_score
        self.min_scale = min_scale
        self.max_scale = max_scale
        self.keypoints = keypoints
        self.ferns = ferns
        self.bits = bits
        self.views = views
        self.max_tilt = max_tilt
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, reference: ImageLike, mask: ImageLike | None = None) -> Self:
        """Learns a head-on picture. One in which nothing could fix a pose raises ValueError.

        Args:
            reference: The object, filling the picture or lying on a plain ground.
            mask: A picture of the same size, white or true on the object and black or false elsewhere.
        """
        settings = native_settings(self._settings(PRESETS), self._seed())
        job = execution(self.n_jobs)
        pixels = read_image(reference)
        part = None if mask is None else _read_part(mask, reference, pixels.shape)
        with naming(image_name(reference, argument="image")):
            if part is None:
                return self._adopt(native.PlanarTarget.fit(pixels, settings, job).archive())
            return self._adopt(native.PlanarTarget.fit_masked(pixels, settings, job, part).archive())

    def _restore(self, archive: Archive) -> None:
        self._native = native.PlanarTarget(archive)
        self.size_ = self._native.size()
        self.keypoints_ = self._native.keypoints()

    def locate(self, image: ImageLike) -> Pose | None:
        """The object's pose in one image, or None if it is not there. Of several copies, one is found."""
        self._require_fitted()
        with naming(image_name(image, argument="image")):
            return self._locate(read_image(image))

    def locate_all(self, image: ImageLike) -> list[Pose]:
        """The pose of every copy in one image, best first."""
        self._require_fitted()
        with naming(image_name(image, argument="image")):
            return self._locate_all(read_image(image))

    def predict(self, images: Images) -> list[Pose | None]:
        """`locate` for each of several images, in parallel."""
        self._require_fitted()
        return list(map_images(self._locate, images, n_jobs=self.n_jobs, stage="locating"))

    def predict_all(self, images: Images) -> list[list[Pose]]:
        """`locate_all` for each of several images, in parallel."""
        self._require_fitted()
        return list(map_images(self._locate_all, images, n_jobs=self.n_jobs, stage="locating"))

    def _locate_all(self, pixels: Pixels) -> list[Pose]:
        return [Pose(*found) for found in self._native.locate_all(pixels)]

    def _locate(self, pixels: Pixels) -> Pose | None:
        found = self._native.locate(pixels)
        return None if found is None else Pose(*found)

    def draw(self, image: ImageLike, pose: Pose | Sequence[Pose] | None) -> NDArray[np.uint8]:
        """An RGB copy of the image, with the outline of a pose, or of each of several."""
        from fernery.io.drawing import draw_outlines

        poses = [pose] if isinstance(pose, Pose) else pose or []
        return draw_outlines(image, [each.corners for each in poses])


def _read_part(mask: ImageLike, reference: ImageLike, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """1 where a mask is over half its greatest value, so that soft edges and a JPEG's ripples do no harm."""
    with naming(image_name(mask, argument="mask")):
        values = upright_mask(read_image(mask), reference, shape)
        if values.ndim == 3:
            values = values.max(axis=2)
        if not np.isfinite(values).all():
            raise ValueError("the mask has NaN or infinite values")
        if values.max() <= 0:
            raise ValueError("the mask is empty: it must be white or true on the object")
        return np.asarray(values > values.max() / 2, np.uint8)
