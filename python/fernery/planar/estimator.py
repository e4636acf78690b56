"""Learning a flat object from one picture, and finding it in others."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import planar as native
from fernery.errors import naming
from fernery.estimator import Estimator
from fernery.io.images import ImageLike, Images, Pixels, image_name, map_images, read_image
from fernery.native_settings import filled
from fernery.parallel import execution

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"keypoints": 400, "ferns": 30, "bits": 12},
    "best": {"keypoints": 4096, "ferns": 48, "bits": 15, "views": 3000},
}


@dataclass(frozen=True, eq=False)
class Pose:
    """Where a target is in an image. Pixel centres are whole numbers, as in OpenCV."""

    homography: NDArray[np.float64]
    """3×3, from the reference's pixels to the image's."""
    corners: NDArray[np.float64]
    """4×2: x and y of the reference's (0, 0), (width, 0), (width, height) and (0, height) in the image."""
    inliers: int
    """How many patches of the reference were seen where the homography puts them."""


class PlanarTarget(Estimator):
    """A flat, textured object, learned from one picture and found from any side.

    Ferns learn the reference's most repeatable keypoints from synthetic views (Özuysal et al., 2007).
    Unlike the paper's, patches are first turned upright, keypoints are learned at each scale, and a pose is
    refined and checked against the reference's own pixels. Arguments left as None follow the preset.

    Args:
        preset: "default", "paper" (400 keypoints, 30 ferns of 12 bits) or "best".
        keypoints: The most to learn, over all scales; up to 4,096.
        ferns: How many ferns. The file's size grows in step with it.
        bits: The most tests in a fern. A target with few keypoints gets fewer.
        views: Synthetic views to learn from. Learning time grows in step with it.
        max_tilt: The steepest view to learn, in degrees from head-on; up to 80.

    Attributes:
        size_: The reference's (width, height).
        keypoints_: An (n, 2) array of x and y for the keypoints that were learned.
    """

    kind = "planar_target"

    def __init__(
        self,
        *,
        preset: str = "default",
        keypoints: int | None = None,
        ferns: int | None = None,
        bits: int | None = None,
        views: int | None = None,
        max_tilt: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.preset = preset
        self.keypoints = keypoints
        self.ferns = ferns
        self.bits = bits
        self.views = views
        self.max_tilt = max_tilt
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, reference: ImageLike) -> Self:
        """Learns a head-on picture that the object fills. One too plain to be found raises ValueError."""
        settings = filled(native.Settings(), {**self._settings(PRESETS), "seed": self._seed()})
        settings.check()
        job = execution(self.n_jobs)
        pixels = read_image(reference)
        with naming(image_name(reference, argument="image")):
            return self._adopt(native.PlanarTarget.fit(pixels, settings, job).archive())

    def _restore(self, archive: Archive) -> None:
        self._native = native.PlanarTarget(archive)
        self.size_ = self._native.size()
        self.keypoints_ = self._native.keypoints()

    def locate(self, image: ImageLike) -> Pose | None:
        """The object's pose in one image, or None if it is not there. Of several copies, one is found."""
        self._require_fitted()
        with naming(image_name(image, argument="image")):
            return self._locate(read_image(image))

    def predict(self, images: Images) -> list[Pose | None]:
        """`locate` for each of several images, in parallel."""
        self._require_fitted()
        return list(map_images(self._locate, images, n_jobs=self.n_jobs, stage="locating"))

    def _locate(self, pixels: Pixels) -> Pose | None:
        found = self._native.locate(pixels)
        return None if found is None else Pose(*found)

    def draw(self, image: ImageLike, pose: Pose | None) -> NDArray[np.uint8]:
        """An RGB copy of the image, with the pose's outline on it if there is one."""
        from fernery.io.drawing import draw_outlines

        return draw_outlines(image, [] if pose is None else [pose.corners])
