"""The estimator."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, ModelError
from fernery._core import objects as native
from fernery.errors import naming
from fernery.estimator import Estimator
from fernery.evaluation.objects import Matching, ObjectScores, match_objects
from fernery.io.images import (
    ImageLike,
    Images,
    Page,
    Pixels,
    image_list,
    image_name,
    map_pages,
    pages_of,
    read_image,
)
from fernery.objects.drawing import draw_objects
from fernery.objects.measures import Scale, Table, empty_table, measure_objects
from fernery.parallel import execution, ordered_map

if TYPE_CHECKING:
    from fernery.datasets.object_maps import ObjectPair, Objects


class ObjectSegmenter(Estimator):
    """Gives each object its own number, touching ones too, and measures it.

    Parameters
    ----------
    preset : "default" or "best"
        Any argument below that is not None overrides the preset.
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
    """

    kind = "object_segmenter"

    def __init__(
        self,
        preset: str = "default",
        *,
        min_size: int | None = None,
        normalise: bool | None = None,
        n_trees: int | None = None,
        max_examples: int | None = None,
        stages: int | None = None,
        step: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.preset = preset
        self.min_size = min_size
        self.normalise = normalise
        self.n_trees = n_trees
        self.max_examples = max_examples
        self.stages = stages
        self.step = step
        self.n_jobs = n_jobs
        self.random_state = random_state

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
        settings = Settings.checked(
            self._settings(MAP_PRESETS if strokes is None else STROKE_PRESETS), self.preset
        )
        if objects is None:
            archive = train_on_strokes(pair_up(images, None, strokes), settings, self._seed(), self.n_jobs)
        else:
            archive, held_out = train_on_objects(
                pair_objects(images, objects), settings, self._seed(), self.n_jobs
            )
            archive["held_out/score"] = np.array(held_out)
        return self._adopt(archive)

    def _restore(self, archive: Archive) -> None:
        model = native.ObjectSegmenter(archive)
        held_out = archive["held_out/score"] if "held_out/score" in archive else np.array([None, None])
        if held_out.shape != (2,):
            raise ModelError("the model is damaged: its held-out score is not two numbers")
        self._model, (self.held_out_score_, self.held_out_error_) = model, held_out.tolist()
        self.n_channels_, self.min_size_ = model.channels, model.min_size
        self.step_, self.stages_, self.normalise_ = model.step, model.stages, "normalise/limits" in archive

    def predict(self, images: Images) -> list[NDArray[np.int32]]:
        """For each image, an H×W map that numbers its objects from 1 in reading order; the background is 0.

        The entry for a multi-page TIFF has a first axis for its pages, each numbered afresh.
        """
        self._require_fitted()
        return map_pages(self._numbers, images, self.n_jobs)

    def overlay(self, images: Images) -> list[NDArray[np.uint8]]:
        """Each image as RGB bytes, with its objects outlined."""
        self._require_fitted()
        return map_pages(self._overlay, images, self.n_jobs)

    def measure(self, images: Images, objects: "Objects | None" = None) -> Table:
        """A dict of columns with a row for each object, which `pandas.DataFrame` takes as it is.

        "image" is a position in `images`, "page" a page of it, and "object" the number in its map. Lengths
        are in "unit", which is the file's own where it has one. docs/objects.md defines the other columns.
        If `objects` are given, such as corrected maps, those are measured and nothing is predicted.
        """
        self._require_fitted()
        given: Sequence[ObjectPair | None]
        if objects is None:
            pages = [page for image in image_list(images) for page in pages_of(image)]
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
        tables = tables or [empty_table(self.n_channels_)]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
        return {"image": indices.repeat(counts), "page": places.repeat(counts), **columns}

    def evaluate(self, images: Images, objects: "Objects") -> ObjectScores:
        """Matches the found objects with the true ones, which may be in any form that `fit` takes."""
        from fernery.datasets.object_maps import pair_objects

        self._require_fitted()
        pairs = pair_objects(images, objects)
        scores = ObjectScores(list(ordered_map(self._match, pairs, self.n_jobs, "evaluating")))
        if not scores.true_counts.any():
            raise pairs[0].no_object(len(pairs))
        return scores

    def score(self, images: Images, objects: "Objects") -> float:
        """TP / (TP + FP + FN) at an IoU of 0.5, from 0 to 1."""
        return self.evaluate(images, objects).score

    def _numbers(self, pixels: Pixels) -> NDArray[np.int32]:
        return self._model.predict(pixels, execution(self.n_jobs))

    def _overlay(self, pixels: Pixels) -> NDArray[np.uint8]:
        return draw_objects(pixels, self._numbers(pixels))

    def _table(self, row: "tuple[int, ImageLike, ObjectPair | None]") -> Table:
        index, image, given = row
        with naming(image_name(image, index)):
            pixels, numbers = given.read() if given else (pixels := read_image(image), self._numbers(pixels))
            return measure_objects(numbers[None], [pixels], Scale.of(image), self.n_channels_)

    def _match(self, pair: "ObjectPair") -> Matching:
        pixels, truth = pair.read()
        with naming(pair.pair.image_name):
            return match_objects(truth, self._numbers(pixels))
