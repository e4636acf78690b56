"""Running the stages grown so far on the training images, each pixel by the trees that held it out."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core.segment_training import Lattice, Scene, Stage, TextureWords
from fernery.io.images import Pixels
from fernery.training.pixels.crops import Crop, map_crops
from fernery.training.pixels.examples import Scaler

Result = TypeVar("Result")

Raw = tuple[NDArray[np.float32], NDArray[np.float32]]
"""A lattice's posteriors and logits, before refinement."""

NO_PRIOR = np.zeros((0, 0, 0, 0), np.float32)
_CACHE_BYTES, _SCENE_BYTES = 2**29, 2**27
_BYTES_A_PIXEL = 48  # in a scene, besides its channels' own


class Notes(NamedTuple):
    """What is known of a crop besides its pixels."""

    folds: NDArray[np.int8]
    prior: NDArray[np.float32]
    kept: dict[int, Raw]  # of each stage, as far as there was room


class View(NamedTuple):
    """A crop after the finished stages, the last of whose results is the scene's context."""

    crop: Crop
    notes: Notes
    scene: Scene
    earlier: Lattice | None
    image: Pixels
    scalings: NDArray[np.float32]
    words: Archive

    def posteriors(self, pixels: NDArray[np.int32]) -> NDArray[np.float32]:
        """Pixels × classes, after the last finished stage."""
        assert self.earlier is not None
        return self.scene.interpolate(self.earlier, pixels, 0)

    def relit(self, gain: float) -> Scene:
        """The scene with its pixels multiplied by a gain, and the same context."""
        if gain == 1:
            return self.scene
        scene = Scene(self.image, self.crop.region, gain * self.scalings)
        scene.add_words(TextureWords(self.words, len(self.scalings)))
        if self.earlier is not None:
            scene.set_context(self.earlier)
        return scene


class Scenes:
    """The features of the first crops, which no label affects, kept from pass to pass.

    They stay in this process: a worker elsewhere gets an empty store.
    """

    def __init__(self, crops: Sequence[Crop] = (), channels: int = 1) -> None:
        areas = np.cumsum([(x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in (crop.region for crop in crops)])
        self._room = int(np.searchsorted(areas * (_BYTES_A_PIXEL + 6 * channels), _SCENE_BYTES))
        self._kept: dict[int, tuple[Scene, NDArray[np.float32], Archive | None]] = {}

    def __reduce__(self) -> tuple[type["Scenes"], tuple[()]]:
        return Scenes, ()

    def of(
        self, image: Pixels, crop: Crop, scaler: Scaler, words: Archive
    ) -> tuple[Scene, NDArray[np.float32]]:
        """A scene of the caller's own, with no context, and its scalings."""
        if crop.number in self._kept:
            scene, scalings, had = self._kept[crop.number]
        else:
            scalings, had = scaler(image), None
            scene = Scene(image, crop.region, scalings)
        if had is not words:
            scene.add_words(TextureWords(words, len(scalings)))
        if crop.number < self._room:
            self._kept[crop.number] = scene, scalings, words
        return scene.copy(), scalings


@dataclass
class Cascade:
    """The finished stages, each with the archive of its refinement."""

    scaler: Scaler
    scenes: Scenes
    words: Archive = field(default_factory=Archive)
    step_log2: int = 0
    stages: list[tuple[Stage, Archive]] = field(default_factory=list)

    def view(self, image: Pixels, crop: Crop, notes: Notes) -> View:
        (scene, scalings), earlier = self.scenes.of(image, crop, self.scaler, self.words), None
        for number, (stage, refinement) in enumerate(self.stages):
            if number in notes.kept:
                lattice = Lattice(self.step_log2, *notes.kept[number])
            else:
                lattice = scene.classify(stage, self.step_log2, notes.folds)
            scene.refine(lattice, refinement, earlier, notes.prior)
            scene.set_context(earlier := lattice)
        return View(crop, notes, scene, earlier, image, scalings, self.words)


@dataclass
class CroppedSet:
    """The crops, which are read again for each pass rather than held."""

    crops: list[Crop]
    notes: list[Notes]
    cascade: Cascade
    n_jobs: int | None
    _kept_bytes: int = 0

    def map(
        self, work: Callable[[View], Result], stage: str, crops: Sequence[Crop] | None = None
    ) -> Iterator[tuple[Crop, Result]]:
        crops = self.crops if crops is None else crops
        notes = [self.notes[crop.number] for crop in crops]
        return map_crops(partial(_on_view, work, self.cascade), crops, notes, n_jobs=self.n_jobs, stage=stage)

    def keep(self, crop: Crop, raw: Raw) -> None:
        """Saves running the stage that is being finished on this crop again, if there is room."""
        if self._kept_bytes + 2 * raw[0].nbytes <= _CACHE_BYTES:
            self._kept_bytes += 2 * raw[0].nbytes
            self.notes[crop.number].kept[len(self.cascade.stages)] = raw


def _on_view(
    work: Callable[[View], Result], cascade: Cascade, image: Pixels, crop: Crop, notes: Notes
) -> Result:
    return work(cascade.view(image, crop, notes))
