"""The estimator."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, ModelError
from fernery._core import segmenter as native
from fernery.arguments import flag
from fernery.datasets.mask_classes import MaskClasses, is_usual_void, usual_void
from fernery.datasets.mask_pairs import Pair, pair_up
from fernery.errors import naming
from fernery.estimator import Estimator
from fernery.evaluation.segmentation import Overlaps, SegmentationScores, count_overlaps
from fernery.io.images import Images, Pixels, map_pages
from fernery.parallel import execution, ordered_map
from fernery.segment.overlays import Overlay
from fernery.segment.settings import MASK_PRESETS, STROKE_PRESETS, class_factors
from fernery.training.pixels.limits import checked


class Segmenter(Estimator):
    """Gives every pixel a class, learned from dense masks or from painted strokes.

    Parameters
    ----------
    preset : "default", "best" or "paper"
        The first two fit a forest and small networks to pooled filters, in stages. "paper" is one forest of
        pixel tests (Zhang, 2017). Any argument below that is not None overrides the preset.
    void : "auto", a value, an RGB colour or None
        What marks unlabelled pixels in the masks. "auto" takes 255 if the set's other values are two or more
        small indices, and otherwise nothing.
    class_weight : dict
        A factor for the probability of each class that it names, by value, RGB tuple or name. Above 1 the
        class grows, and below 1 it shrinks. It acts at prediction, so `set_params` needs no new fit.
    normalise : bool
        Whether each image's gain and offset are taken away. By default they are, unless held-out pixels show
        that absolute levels are the evidence. "paper" normalises only if told to.
    n_trees, max_depth, n_candidates : int
        The trees of each stage, their depth, and the tests that a node tries.
    max_examples : int
        The most labelled pixels to sample from the whole set.
    stages : int
        How many forests run in turn, 1 to 4. By default held-out pixels decide. A stage that would undo
        the one before, or follow one that learned nothing, is left out.
    step : 1, 2, 4 or 8
        Pixels between those that the forests classify; the rest are filled in along the image's edges. By
        default held-out pixels decide.
    prior : bool
        Whether a classifier of whole images says which classes to expect. By default held-out images decide.
        It needs dense masks.
    patch_size, combined_tests : int, bool
        For "paper" only: the odd side of the patch, and whether tests are combined or plain.
    n_jobs, random_state
        Threads (default: every core), and the seed. The thread count never changes a result.

    Attributes
    ----------
    classes_ : (classes,) values, or (classes, 3) colours, as the masks write them
    class_names_ : the name of each value that was given one
    colours_ : (classes, 3) bytes, for drawing
    void_ : the value or colour that was left out as void, or None
    background_ : the position in `classes_` of the class that overlays leave clear, or None
    labelled_pixels_ : (classes,) counts in the training masks
    held_out_iou_ : (classes,) IoU on training pixels that were held out; NaN where none could be
    learned_ : whether those pixels were labelled clearly better than by chance; None if unknown
    n_channels_, step_, stages_, prior_, normalise_ : what the model takes, and what training chose
    """

    kind = "segmenter"

    def __init__(
        self,
        preset: str = "default",
        *,
        void: int | Sequence[int] | str | None = "auto",
        class_weight: Mapping[Any, float] | None = None,
        normalise: bool | None = None,
        n_trees: int | None = None,
        max_depth: int | None = None,
        n_candidates: int | None = None,
        max_examples: int | None = None,
        stages: int | None = None,
        step: int | None = None,
        prior: bool | None = None,
        patch_size: int | None = None,
        combined_tests: bool | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.preset = preset
        self.void = void
        self.class_weight = class_weight
        self.normalise = normalise
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.n_candidates = n_candidates
        self.max_examples = max_examples
        self.stages = stages
        self.step = step
        self.prior = prior
        self.patch_size = patch_size
        self.combined_tests = combined_tests
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        images: Images,
        masks: Images | None = None,
        *,
        strokes: Images | None = None,
        names: Mapping[int, str] | None = None,
    ) -> Self:
        """Learns from a mask for each image, or from `strokes`, in which 0 (or black) is unpainted.

        A mask is a path or an array: H×W whole numbers, a palette image, or H×W×3 colours. A multi-page TIFF
        takes a mask with as many pages. `names` says what the masks' values are called.
        """
        from fernery.segment import recipe as stages
        from fernery.segment.paper import recipe as paper
        from fernery.training.pixels.examples import draw_examples

        settings = self._settings(MASK_PRESETS if strokes is None else STROKE_PRESETS)
        void, class_weight = settings.pop("void", None), settings.pop("class_weight", None)
        normalise = flag("normalise", settings.pop("normalise")) if "normalise" in settings else None
        method: Any = paper if self.preset == "paper" else stages
        recipe = method.Recipe(**checked(settings, method.Recipe, self.preset))
        seed, pairs = self._seed(), pair_up(images, masks, strokes)
        examples = draw_examples(pairs, void, recipe.max_examples, seed, self.n_jobs, normalise=normalise)
        keys = examples.mask_classes.keys.tolist()
        given = {key: str(names[key]) for key in keys if names and key in names}
        class_factors(class_weight, examples.mask_classes, given)
        archive = method.train(examples, recipe, seed, self.n_jobs)
        if given:
            archive.put_texts("classes/names", [given.get(key, "") for key in keys])
        return self._adopt(archive)

    def _restore(self, archive: Archive) -> None:
        model, mask_classes = native.Segmenter(archive), MaskClasses.read(archive)
        self._model, self.mask_classes_ = model, mask_classes
        self.classes_, self.colours_, self.void_ = (
            mask_classes.classes,
            mask_classes.colours,
            mask_classes.void_value,
        )
        names = archive.texts("classes/names") if "classes/names/text" in archive else []
        self.class_names_ = {
            key: name for key, name in zip(mask_classes.keys.tolist(), names, strict=False) if name
        }
        self.n_channels_, self.step_ = model.channels, model.step
        self.stages_, self.prior_ = model.stages, model.has_prior
        self.normalise_ = "normalise/limits" in archive
        count = len(mask_classes.keys)
        self.labelled_pixels_ = _recorded(archive, "classes/pixels", (count,)).astype(np.int64)
        self.background_ = _background(
            mask_classes, self.class_names_, _recorded(archive, "classes/shares", (count,))
        )
        confusion = _recorded(archive, "held_out/confusion", (count, count))
        self.held_out_iou_ = SegmentationScores(mask_classes.keys, confusion, np.empty(0)).iou
        self.learned_ = bool(archive["held_out/learned"].any()) if "held_out/learned" in archive else None

    def _factors(self) -> NDArray[np.float32]:
        return class_factors(self.class_weight, self.mask_classes_, self.class_names_)

    def _current_archive(self) -> Archive:
        archive = super()._current_archive()
        archive["classes/weights"] = self._factors()
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        """The fitted estimator that an archive holds, with any class weights that C++ gave it."""
        model = super().from_archive(archive)
        if "classes/weights" in archive:
            stored = archive["classes/weights"]
            try:
                agree = np.array_equal(model._factors(), stored)
            except ValueError as error:
                raise ModelError(f"the model is damaged: {error}") from error
            if not agree:
                model.class_weight = dict(
                    zip(model.mask_classes_.keys.tolist(), stored.tolist(), strict=True)
                )
        return model

    def predict(self, images: Images) -> list[NDArray[Any]]:
        """A label map for each image, in the training masks' own values (H×W) or colours (H×W×3).

        The entry for a multi-page TIFF has a first axis for its pages.
        """
        return self._map(self._labels, images)

    def class_indices(self, images: Images) -> list[NDArray[np.uint8]]:
        """As `predict`, but with each pixel's place in `classes_`."""
        return self._map(self._indices, images)

    def predict_proba(self, images: Images) -> list[NDArray[np.float32]]:
        """H×W×classes probabilities for each image, in the order of `classes_`; pages as in `predict`."""
        return self._map(self._probabilities, images)

    def uncertainty(self, images: Images) -> list[NDArray[np.float32]]:
        """H×W values from 0 to 1 for each image: one less the lead of the likeliest class over the next.

        New strokes teach most where it is high. Pages are as in `predict`.
        """
        return self._map(self._uncertainty, images)

    def overlay(self, images: Images, *, style: str = "fill", legend: bool = True) -> list[NDArray[np.uint8]]:
        """Each image as RGB bytes, with its predicted classes in their `colours_` and the background clear.

        The style is "fill", which tints, or "outline". The legend lies in a corner, if there is room for it.
        """
        return self._map(partial(self._overlay, self.painter(style=style, legend=legend)), images)

    def painter(self, *, style: str = "fill", legend: bool = True) -> Overlay:
        """What `overlay` draws with: a function of an image and its `class_indices`."""
        self._require_fitted()
        classes = self.mask_classes_
        names = [self.class_names_.get(key, classes.name(key)) for key in classes.keys.tolist()]
        return Overlay(self.colours_, names, self.background_, style, legend)

    def evaluate(
        self, images: Images, masks: Images | None = None, *, strokes: Images | None = None
    ) -> SegmentationScores:
        """Accuracy and IoU over the labelled pixels. Colours appear in the scores' `classes` as 0xRRGGBB.

        A true value that the model has no class for counts as wrong, unless it is void or unpainted.
        """
        self._require_fitted()
        self._factors()
        mask_classes, pairs = self.mask_classes_, pair_up(images, masks, strokes)
        overlaps = list(ordered_map(self._overlaps, pairs, self.n_jobs, "evaluating"))
        present = np.unique(np.concatenate([rows[:, 0] for rows in overlaps]))
        void = set() if mask_classes.void is None else {mask_classes.void}
        if (
            strokes is None
            and mask_classes.from_strokes
            and 0 in present
            and not np.isin(mask_classes.keys, present).all()
        ):
            raise ValueError(
                f"{pairs[0].mask_name}: the masks hold 0 and lack a class, so 0 may be that class; "
                "renumber them, or give them as strokes if 0 is unpainted"
            )
        if strokes is not None or mask_classes.from_strokes:
            void.add(0)
        if isinstance(self.void, str) and self.void == "auto" and is_usual_void(present, mask_classes.form):
            void |= {usual_void(mask_classes.form)} - set(mask_classes.keys.tolist())
        scores = SegmentationScores.from_overlaps(overlaps, void)
        if not np.isin(present, mask_classes.keys).any():
            found, known = (
                ", ".join(map(mask_classes.name, keys[:8])) for keys in (present, mask_classes.keys)
            )
            raise ValueError(f"{pairs[0].mask_name}: the masks hold {found}, but the classes are {known}")
        return scores

    def score(self, images: Images, masks: Images | None = None, *, strokes: Images | None = None) -> float:
        """The mean IoU of `evaluate`, from 0 to 1."""
        return self.evaluate(images, masks, strokes=strokes).mean_iou

    def _weighted(self) -> native.Segmenter:
        return self._model.with_class_weights(self._factors())

    def _indices(self, pixels: Pixels) -> NDArray[np.uint8]:
        return self._weighted().predict(pixels, execution(self.n_jobs))

    def _labels(self, pixels: Pixels) -> NDArray[Any]:
        return self.mask_classes_.decode(self._indices(pixels))

    def _probabilities(self, pixels: Pixels) -> NDArray[np.float32]:
        return self._weighted().predict_proba(pixels, execution(self.n_jobs))

    def _uncertainty(self, pixels: Pixels) -> NDArray[np.float32]:
        return self._weighted().uncertainty(pixels, execution(self.n_jobs))

    def _overlay(self, painter: Overlay, pixels: Pixels) -> NDArray[np.uint8]:
        return painter(pixels, self._indices(pixels))

    def _overlaps(self, pair: Pair) -> Overlaps:
        pixels, mask = pair.read()
        survey = mask.survey(sparse=pair.is_strokes)
        with naming(pair.image_name):
            rows = count_overlaps(self._indices(pixels), mask.pixels)
        rows[:, 0] = self.mask_classes_.keys_in(survey)[np.searchsorted(survey.values, rows[:, 0])]
        rows[:, 1] = self.mask_classes_.keys[rows[:, 1]]
        return rows

    def _map(self, work: Callable[[Pixels], NDArray[Any]], images: Images) -> list[NDArray[Any]]:
        self._require_fitted()
        self._factors()  # so that a bad class_weight is not blamed on an image
        return map_pages(work, images, self.n_jobs)


def _recorded(archive: Archive, name: str, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Amounts that training noted, or zeros where it noted none."""
    values = archive[name] if name in archive else np.zeros(shape)
    if values.shape != shape or not ((values >= 0) & (values < 2.0**62)).all():
        raise ModelError(f"the model is damaged: {name} is out of range")
    return values.astype(np.float64)


def _background(classes: MaskClasses, names: Mapping[int, str], shares: NDArray[np.float64]) -> int | None:
    """The class that is called so, or else a nameless 0, or else one that covers most of the area."""
    keys = classes.keys.tolist()
    named = [key for key, name in names.items() if name.lower() == "background"]
    if named or (0 in keys and 0 not in names):
        return int(keys.index(named[0] if named else 0))
    return int(shares.argmax()) if shares.max() > 0.5 or not shares.any() else None
