"""Running the stages grown so far on the training images, each pixel by the trees that held it out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core.segment_training import (
    SLICE_REACH,
    Lattice,
    Scene,
    Stage,
    montage,
    slices_apart,
)
from fernery.errors import naming
from fernery.io.images import Pixels
from fernery.parallel import ordered_map
from fernery.training.pixels.crops import Crop, map_crops
from fernery.training.pixels.examples import Scaler
from fernery.training.pixels.feature_cache import current_cache, scene_bytes, with_words

Result = TypeVar("Result")

Raw = tuple[NDArray[np.float32], NDArray[np.float32]]
"""A lattice's posteriors and logits, before refinement."""

NO_PRIOR = np.zeros((0, 0, 0, 0), np.float32)
_CACHE_BYTES, _SCENE_BYTES = 2**29, 2**27
_RUN = 48  # slices of a column that one worker takes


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
    column: "_Column"

    def posteriors(self, pixels: NDArray[np.int32], edge_sharpness: float = 0) -> NDArray[np.float32]:
        """Pixels × classes, after the last finished stage. By default they are filled in across edges."""
        assert self.earlier is not None
        return self.scene.interpolate(self.earlier, pixels, edge_sharpness)

    def seeing(self, reach: int, gain: float = 1) -> Scene:
        """The scene with so many neighbours on each side, and its pixels multiplied by a gain."""
        return self.column.among(len(self.column.cascade.stages), self.crop.pair.z, reach, gain)

    def classify(self, stage: Stage, step_log2: int, wanted: tuple[int, ...] | None = None) -> Lattice:
        """The raw result of a stage that would follow the finished ones."""
        count, z = len(self.column.cascade.stages), self.crop.pair.z
        earlier = self.column.before(count, z, step_log2)
        return self.seeing(stage.slice_reach).classify(stage, step_log2, self.notes.folds, wanted, earlier)

    def result(self, offset: int) -> Lattice:
        """The last finished stage's, before any blend, for a slice so far from this one."""
        return self.column.result(
            len(self.column.cascade.stages) - 1, self.column.at(self.crop.pair.z, offset)
        )


class Scenes:
    """The features of the first crops, which no label affects, kept from pass to pass.

    They stay in this process: a worker elsewhere gets an empty store.
    """

    def __init__(self, crops: Sequence[Crop] = (), channels: int = 1) -> None:
        self._room: set[tuple[int, int]] = set()
        self.cache, left = current_cache.get(), _SCENE_BYTES
        for crop in crops:
            volume, z = crop.pair.volume, crop.pair.z
            for near in range(max(0, z - 2), min(z + 3, 1 if volume is None else len(volume))):
                if (crop.column, near) not in self._room:
                    left -= scene_bytes(crop.region, channels)
                    self._room |= {(crop.column, near)} if left > 0 else set()
        self._kept: dict[tuple[int, int], tuple[Scene, Archive | None]] = {}
        self._scalings: dict[int, NDArray[np.float32]] = {}

    def __reduce__(self) -> tuple[type["Scenes"], tuple[()]]:
        return Scenes, ()

    def scalings(self, column: int, find: Callable[[], NDArray[np.float32]]) -> NDArray[np.float32]:
        if column not in self._scalings:
            self._scalings[column] = find()
        return self._scalings[column]

    def of(self, place: tuple[int, int], see: Callable[[Scene | None], Scene], words: Archive) -> Scene:
        """A scene of the caller's own, with no context, for a column and a slice."""
        scene, had = self._kept.get(place, (None, None))
        if scene is None or had is not words:
            scene = see(scene)
        if place in self._room:
            self._kept[place] = scene, words
        return scene.copy()


class Finished(NamedTuple):
    stage: Stage
    refinement: Archive
    step_log2: int


@dataclass
class Cascade:
    """The finished stages. `step_log2` is that of the one being grown."""

    scaler: Scaler
    scenes: Scenes
    gap: float = 0
    words: Archive = field(default_factory=Archive)
    step_log2: int = 0
    stages: list[Finished] = field(default_factory=list)
    skips_slices: bool = False  # in the first stage
    blend: tuple[float, int] | None = None  # its share and passes


class _Column:
    """The finished stages on one region of a volume's slices, each slice run when it is first needed.

    A picture is one slice. `notes` are those of the slices that have crops.
    """

    def __init__(
        self, cascade: Cascade, crop: Crop, read: Callable[[int], Pixels], notes: Mapping[int, Notes]
    ) -> None:
        self.cascade, self._crop, self.read, self._notes = cascade, crop, read, notes
        volume = crop.pair.volume
        self._depth, self._gap = (1, 0.0) if volume is None else (len(volume), volume.gap)
        self._scalings = cascade.scenes.scalings(
            crop.column, lambda: cascade.scaler(read(0) if volume is None else montage(volume))
        )
        self._scenes: dict[tuple[int, int, float], Scene] = {}  # by slice, finished stages and gain
        self._results: dict[tuple[int, int], Lattice] = {}  # by slice and stage

    def at(self, z: int, offset: int) -> int:
        return min(self._depth - 1, max(0, z + slices_apart(offset, self._gap, self.cascade.gap)))

    def view(self, crop: Crop) -> View:
        """Slices should come in order, as those far before this one are forgotten."""
        z, count, earliest = crop.pair.z, len(self.cascade.stages), self.at(crop.pair.z, -SLICE_REACH)
        self._scenes = {key: scene for key, scene in self._scenes.items() if key[0] >= earliest}
        self._results = {key: result for key, result in self._results.items() if key[0] >= earliest}
        earlier = self.result(count - 1, z) if count else None
        if earlier is not None and self.cascade.blend:
            before, after = (self.result(count - 1, self.at(z, offset)) for offset in (-1, 1))
            earlier = earlier.blended(before, after, *self.cascade.blend)
        return View(crop, self._notes[self._nearest(z)], self._scene(count, z), earlier, self)

    def among(self, count: int, z: int, reach: int, gain: float = 1) -> Scene:
        return Scene.among([self._scene(count, self.at(z, k), gain) for k in range(-reach, reach + 1)])

    def result(self, number: int, z: int) -> Lattice:
        is_skipped = number == 0 and self.cascade.skips_slices and z % 2 == 1 and z + 1 < self._depth
        if (z, number) not in self._results and is_skipped:
            before, after = self.result(0, z - 1), self.result(0, z + 1)
            self._results[z, 0] = Lattice(before.step_log2, (before.posteriors() + after.posteriors()) / 2)
        if (z, number) not in self._results:
            stage, refinement, step_log2 = self.cascade.stages[number]
            nearest = self._nearest(z)
            notes, earlier = self._notes[nearest], self.before(number, z, step_log2)
            if nearest == z and number in notes.kept:
                lattice = Lattice(step_log2, *notes.kept[number])
            else:
                lattice = self.among(number, z, stage.slice_reach).classify(
                    stage, step_log2, notes.folds, None, earlier
                )
            self._scene(0, z).refine(lattice, refinement, earlier, notes.prior)
            self._results[z, number] = lattice
        return self._results[z, number]

    def before(self, number: int, z: int, step_log2: int) -> Lattice | None:
        """The result of the stage before this one, at a given step."""
        if not number:
            return None
        lattice = self.result(number - 1, z)
        return lattice if lattice.step_log2 == step_log2 else self._scene(0, z).resampled(lattice, step_log2)

    def _nearest(self, z: int) -> int:
        return z if z in self._notes else min(self._notes, key=lambda other: abs(other - z))

    def _scene(self, count: int, z: int, gain: float = 1) -> Scene:
        """With the result of so many stages as its context."""
        if (z, count, gain) in self._scenes:
            return self._scenes[z, count, gain]
        if count:
            scene = self._scene(0, z, gain).copy()
            scene.set_context(self.result(count - 1, z))
        else:
            store = self.cascade.scenes if gain == 1 else Scenes()
            scene = store.of((self._crop.column, z), partial(self._see, z, gain), self.cascade.words)
        if gain == 1 or self._depth > 1:
            self._scenes[z, count, gain] = scene
        return scene

    def _see(self, z: int, gain: float, filtered: Scene | None) -> Scene:
        """With the present words."""
        words, region, cache = self.cascade.words, self._crop.region, self.cascade.scenes.cache
        if cache is not None:
            return cache._scene(self.read(z), region, self._scalings, words, gain=gain)
        filtered = filtered or Scene(self.read(z), region, gain * self._scalings)
        return with_words(filtered, words, len(self._scalings))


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
        if not self.cascade.gap:
            notes = [self.notes[crop.number] for crop in crops]
            return map_crops(
                partial(_on_picture, work, self.cascade), crops, notes, n_jobs=self.n_jobs, stage=stage
            )
        runs = [list(own) for _, own in groupby(crops, lambda crop: (crop.column, crop.pair.z // _RUN))]
        return zip(
            crops, chain.from_iterable(self._map_runs(partial(_on_each, work), stage, runs)), strict=True
        )

    def map_columns(
        self, work: Callable[[Iterator[View]], Result], stage: str, margin: int = 0
    ) -> Iterator[Result]:
        """work(a view of each slice, in order) for each column, from its first crop to its last.

        `margin` adds so many slices at each end. A slice that has no crop gets one with no examples.
        """
        if not self.cascade.gap:
            return (result for _, result in self.map(partial(_on_one, work), stage))
        runs = [_filled(list(own), margin) for _, own in groupby(self.crops, lambda crop: crop.column)]
        return self._map_runs(work, stage, runs)

    def by_all_trees(self) -> "CroppedSet":
        """The same with nothing held out."""
        return replace(
            self, notes=[note._replace(folds=np.empty(0, np.int8), kept={}) for note in self.notes]
        )

    def _map_runs(
        self, work: Callable[[Iterator[View]], Result], stage: str, runs: Sequence[Sequence[Crop]]
    ) -> Iterator[Result]:
        """work(its views, in order) for each run of crops from one column of a volume."""
        notes: dict[int, dict[int, Notes]] = {}
        for crop, own in zip(self.crops, self.notes, strict=True):
            notes.setdefault(crop.column, {})[crop.pair.z] = own
        rows = [(run, notes[run[0].column]) for run in runs]
        return ordered_map(partial(_on_run, work, self.cascade), rows, self.n_jobs, stage)

    def keep(self, crop: Crop, raw: Raw) -> None:
        """Saves running the stage that is being finished on this crop again, if there is room."""
        if self._kept_bytes + 2 * raw[0].nbytes <= _CACHE_BYTES:
            self._kept_bytes += 2 * raw[0].nbytes
            self.notes[crop.number].kept[len(self.cascade.stages)] = raw


def _on_picture(
    work: Callable[[View], Result], cascade: Cascade, image: Pixels, crop: Crop, notes: Notes
) -> Result:
    return work(_Column(cascade, crop, lambda _: image, {0: notes}).view(crop))


def _on_run(
    work: Callable[[Iterator[View]], Result],
    cascade: Cascade,
    row: tuple[Sequence[Crop], Mapping[int, Notes]],
) -> Result:
    crops, notes = row
    volume = crops[0].pair.volume
    assert volume is not None
    with naming(volume.name):
        return work(map(_Column(cascade, crops[0], volume.read, notes).view, crops))


def _filled(crops: Sequence[Crop], margin: int) -> list[Crop]:
    first, known = crops[0], {crop.pair.z: crop for crop in crops}
    assert first.pair.volume is not None
    empty = first._replace(examples=first.examples[:0], pixels=first.pixels[:0])
    slices = range(len(first.pair.volume))[max(0, min(known) - margin) : max(known) + margin + 1]
    return [known.get(z) or empty._replace(pair=first.pair._replace(z=z)) for z in slices]


def _on_one(work: Callable[[Iterator[View]], Result], view: View) -> Result:
    return work(iter([view]))


def _on_each(work: Callable[[View], Result], views: Iterator[View]) -> list[Result]:
    return [work(view) for view in views]
