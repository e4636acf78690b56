"""The ObjectSegmenter: its arguments and answers. Training is in `recipe`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, ModelError
from fernery._core import objects as native
from fernery.arguments import flag
from fernery.errors import naming
from fernery.evaluation.objects import Matching, ObjectScores, match_objects
from fernery.io.images import ImageLike, Images, Page, Pixels, image_list, image_name, pages_of, read_image
from fernery.io.volumes import Spacing, Volume, checked_spacing, refuse_volumes, volume_list, volumes_of
from fernery.objects.drawing import draw_objects
from fernery.objects.measures import Scale, Table, concatenated, empty_table, measure_objects, measure_volume
from fernery.parallel import execution, ordered_map
from fernery.training.pixels.estimator import PixelEstimator
from fernery.training.pixels.feature_cache import with_kept_features

if TYPE_CHECKING:
    from fernery.datasets.object_maps import ObjectPair, Objects

_SLAB_VOXELS, _LEAST_SLAB = 2**25, 16


class Slab(NamedTuple):
    """Some slices' numbers, and the measures of the objects that begin in them."""

    numbers: NDArray[np.int32]
    table: Table | None


class ObjectSegmenter(PixelEstimator):
    """Gives each object its own number, touching ones too, and measures it.

    Parameters
    ----------
    preset : "default" or "best"
        Any argument below that is not None overrides the preset.
    volumes, spacing : bool, (z, y, x)
        As in `Segmenter`. Objects are then found and measured in three dimensions.
    min_size : int
        The fewest pixels that an object may have. By default held-out images decide.
    normalise : bool
        Whether each image's gain and offset are taken away. By default they are, unless held-out pixels show
        that absolute levels are the evidence.
    n_trees, max_examples, stages : int
        As in `Segmenter`: the trees of a stage, the pixels sampled from the whole set, and the stages.
    step : 1, 2, 4 or 8
        Pixels between those that are classified. By default the objects' thickness decides.
    n_jobs, random_state
        Threads (default: every core), and the seed. The thread count never changes a result.

    Attributes
    ----------
    held_out_score_, held_out_error_ : the `score` on held-out training images, and its standard error;
        None after strokes, which show no whole object
    n_channels_, min_size_, step_, stages_, normalise_ : what the model takes, and what training chose
    gap_ : as in `Segmenter`
    """

    kind = "object_segmenter"

    def __init__(
        self,
        preset: str = "default",
        *,
        volumes: bool = False,
        spacing: Sequence[float] | None = None,
        min_size: int | None = None,
        normalise: bool | None = None,
        n_trees: int | None = None,
        max_examples: int | None = None,
        stages: int | None = None,
        step: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            preset, volumes, spacing, normalise, n_trees, max_examples, stages, step, n_jobs, random_state
        )
        self.min_size = min_size

    def fit(self, images: Images, objects: "Objects | None" = None, *, strokes: Images | None = None) -> Self:
        """Learns from all the objects of each image, or from `strokes`.

        An entry of `objects` is a map that numbers them from 1, as a path or an array; a two-level mask; the
        path of ImageJ's ROIs or of a LabelMe file; or an entry from `datasets.read_objects`. In strokes, 0 is
        unpainted, 1 background, 2 object and 3, which is optional, the border between objects.
        """
        from fernery.datasets.mask_pairs import pair_up
        from fernery.datasets.object_maps import pair_objects
        from fernery.objects.recipe import train_on_objects, train_on_strokes
        from fernery.objects.settings import MAP_PRESETS, STROKE_PRESETS, Settings

        if (objects is None) == (strokes is None):
            raise ValueError("give either objects or strokes=, but not both")
        given = self._settings(MAP_PRESETS if strokes is None else STROKE_PRESETS)
        volumes = flag("volumes", given.pop("volumes", None))
        spacing = checked_spacing(given.pop("spacing", None), volumes)
        settings = Settings.checked(given, self.preset)
        if objects is None:
            painted = pair_up(images, None, strokes, volumes=volumes, spacing=spacing)
            archive = train_on_strokes(painted, settings, self._seed(), self.n_jobs)
        else:
            pairs = pair_objects(images, objects, volumes=volumes, spacing=spacing)
            archive, held_out = train_on_objects(pairs, settings, self._seed(), self.n_jobs)
            archive["held_out/score"] = np.array(held_out)
        return self._adopt(archive)

    def _restore(self, archive: Archive) -> None:
        model = native.ObjectSegmenter(archive)
        held_out = archive["held_out/score"] if "held_out/score" in archive else np.array([None, None])
        if held_out.shape != (2,):
            raise ModelError("the model is damaged: its held-out score is not two numbers")
        self._model, (self.held_out_score_, self.held_out_error_) = model, held_out.tolist()
        self._note_stages(model, archive)
        self.min_size_ = model.min_size

    def predict(self, images: Images) -> list[NDArray[np.int32]]:
        """For each image, an H×W map that numbers its objects from 1 in reading order; the background is 0.

        The entry for a multi-page TIFF has a first axis for its pages, each numbered afresh. A volume's is
        Z×Y×X, after an axis for its time points if it has several.
        """
        return self._map(self._numbers, images)

    def stream(self, volume: Any, *, measure: bool = True) -> Iterator[Slab]:
        """The results for a volume, and then for its next time point, a slab at a time.

        They are those of `predict` and `measure`, but memory holds only a slab and the clumps that cross it.
        """
        for own in self._time_points(volume):
            with naming(own.name):
                stream, end = native.ObjectStream(self._model), 0
                slices = max(_LEAST_SLAB, _SLAB_VOXELS // (own.shape[1] * own.shape[2]))
                while end < len(own):
                    numbers, top, first, end, earlier = stream.next(own, slices, execution(self.n_jobs))
                    table = None
                    if measure:
                        table = measure_volume(numbers, own, self._model.gap, self.n_channels_, top)
                        table = {name: column[table["object"] > earlier] for name, column in table.items()}
                    yield Slab(numbers[first - top : end - top], table)

    def overlay(self, images: Images) -> list[NDArray[np.uint8]]:
        """Each image as RGB bytes, with its objects outlined."""
        return self._map(self._overlay, images)

    def measure(self, images: Images, objects: "Objects | None" = None) -> Table:
        """A dict of columns with a row for each object, which `pandas.DataFrame` takes as it is.

        "image" is a position in `images`, "page" a page of it, and "object" the number in its map. Lengths
        are in "unit", which is the file's own where it has one. docs/objects.md defines the other columns.
        If `objects` are given, such as corrected maps, those are measured and nothing is predicted.
        Volumes have "frame", their time point, in place of "page".
        """
        self._require_fitted()
        spacing = self._spacing()
        if self.gap_ is not None:
            return self._measure_volumes(images, objects, spacing)
        refuse_volumes(images := image_list(images), self.n_channels_)
        given: Sequence[ObjectPair | None]
        if objects is None:
            pages = [page for image in images for page in pages_of(image)]
            given = [None] * len(pages)
        else:
            from fernery.datasets.object_maps import pair_objects

            given = pair_objects(images, objects)
            pages = [own.pair.image for own in given if own]
        places = np.array([page.index if isinstance(page, Page) else 0 for page in pages], np.int64)
        indices = np.cumsum(places == 0) - 1
        rows = list(zip(indices.tolist(), pages, given, strict=True))
        tables = list(ordered_map(self._table, rows, self.n_jobs, "measuring"))
        counts = np.array([len(table["object"]) for table in tables], np.int64)
        columns = concatenated(tables or [empty_table(self.n_channels_)])
        return {"image": indices.repeat(counts), "page": places.repeat(counts), **columns}

    def evaluate(self, images: Images, objects: "Objects") -> ObjectScores:
        """Matches the found objects with the true ones, which may be in any form that `fit` takes."""
        from fernery.datasets.object_maps import pair_objects

        self._require_fitted()
        pairs = pair_objects(images, objects, volumes=self.gap_ is not None, spacing=self._spacing())
        scores = ObjectScores(list(ordered_map(self._match, pairs, self.n_jobs, "evaluating")))
        if not scores.true_counts.any():
            raise pairs[0].no_object(len(pairs))
        return scores

    def score(self, images: Images, objects: "Objects") -> float:
        """TP / (TP + FP + FN) at an IoU of 0.5, from 0 to 1."""
        return self.evaluate(images, objects).score

    def _numbers(self, image: Pixels | Volume) -> NDArray[np.int32]:
        model, run = self._model, execution(self.n_jobs)
        if isinstance(image, Volume):
            return with_kept_features(partial(model.predict_volume, image, run))
        return with_kept_features(partial(model.predict, image, run))

    def _overlay(self, image: Pixels | Volume) -> NDArray[np.uint8]:
        if isinstance(image, Volume):
            return np.stack([draw_objects(image.read(z), own) for z, own in enumerate(self._numbers(image))])
        return draw_objects(image, self._numbers(image))

    def _measure_volumes(self, images: Images, objects: "Objects | None", spacing: Spacing | None) -> Table:
        from fernery.datasets.object_maps import pair_objects

        listed = volume_list(images)
        found = [
            volumes_of(own, image_name(own, at), spacing, self.n_channels_) for at, own in enumerate(listed)
        ]
        places = np.array([(at, time) for at, own in enumerate(found) for time in range(len(own))], np.int64)
        given = [None] * len(places) if objects is None else pair_objects(listed, objects, volumes=True)
        rows = list(zip((volume for own in found for volume in own), given, strict=True))
        tables = list(ordered_map(self._volume_table, rows, self.n_jobs, "measuring"))
        indices, times = (
            places.reshape(-1, 2).repeat(np.array([len(own["object"]) for own in tables], int), axis=0).T
        )
        return {
            "image": indices,
            "frame": times,
            **concatenated(tables or [empty_table(self.n_channels_, True)]),
        }

    def _volume_table(self, row: "tuple[Volume, ObjectPair | None]") -> Table:
        volume, given = row
        if given is None:
            return concatenated([slab.table for slab in self.stream(volume) if slab.table])
        numbers = given.read_slices()[1]
        with naming(volume.name):
            return measure_volume(numbers, volume, self._model.gap, self.n_channels_)

    def _table(self, row: "tuple[int, ImageLike, ObjectPair | None]") -> Table:
        index, image, given = row
        with naming(image_name(image, index)):
            pixels, numbers = given.read() if given else (pixels := read_image(image), self._numbers(pixels))
            return measure_objects(numbers[None], [pixels], Scale.of(image), self.n_channels_)

    def _match(self, pair: "ObjectPair") -> Matching:
        (slices, truth), volume = pair.read_slices(), pair.pair.volume
        with naming(pair.pair.image_name if volume is None else volume.name):
            found = self._numbers(slices[0] if volume is None else replace(volume, slices=slices))
        return match_objects(truth, found.reshape(truth.shape))
