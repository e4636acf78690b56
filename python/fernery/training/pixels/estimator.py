"""What the two segmenters share: the arguments of the pixel stages, and taking pictures or volumes."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from fernery._core import Archive, objects, segmenter
from fernery.estimator import Estimator
from fernery.io.images import Images, Pixels, image_name
from fernery.io.volumes import Spacing, Volume, map_images_or_volumes, spacing_for, volumes_of


class PixelEstimator(Estimator):
    """An estimator whose model begins with the pixel stages. `Segmenter` explains the arguments."""

    def __init__(
        self,
        preset: str,
        volumes: bool,
        spacing: Sequence[float] | None,
        normalise: bool | None,
        n_trees: int | None,
        max_examples: int | None,
        stages: int | None,
        step: int | None,
        n_jobs: int | None,
        random_state: Any,
    ) -> None:
        self.preset, self.volumes, self.spacing, self.normalise = preset, volumes, spacing, normalise
        self.n_trees, self.max_examples, self.stages, self.step = n_trees, max_examples, stages, step
        self.n_jobs, self.random_state = n_jobs, random_state

    def _note_stages(self, model: segmenter.Segmenter | objects.ObjectSegmenter, archive: Archive) -> None:
        self.n_channels_, self.step_, self.stages_ = model.channels, model.step, model.stages
        self.gap_, self.normalise_ = model.gap or None, "normalise/limits" in archive

    def _spacing(self) -> Spacing | None:
        return spacing_for(self.gap_, self.volumes, self.spacing)

    def _time_points(self, volume: Any) -> list[Volume]:
        """Of the argument of `stream`, which a model of pictures refuses."""
        self._require_fitted()
        spacing = spacing_for(self.gap_, True, self.spacing)
        return volumes_of(volume, image_name(volume, argument="volume"), spacing, self.n_channels_)

    def _map(self, work: Callable[[Pixels | Volume], NDArray[Any]], images: Images) -> list[NDArray[Any]]:
        self._require_fitted()
        return map_images_or_volumes(
            work, images, self.gap_ is not None, self._spacing(), self.n_channels_, self.n_jobs
        )
