"""The estimator."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import segmenter as native
from fernery.datasets.mask_classes import MaskClasses, is_usual_void, usual_void
from fernery.datasets.mask_pairs import Pair, pair_up
from fernery.errors import naming
from fernery.estimator import Estimator
from fernery.evaluation.segmentation import Overlaps, SegmentationScores, count_overlaps
from fernery.io.images import ImageLike, Images, Pixels, image_list, image_name, read_image, read_pages
from fernery.parallel import execution, ordered_map

_LIMITS = {
    "n_trees": (2, 1024),
    "max_depth": (1, 64),
    "n_candidates": (1, 10_000),
    "max_examples": (100, 5_000_000),
    "stages": (1, native.MAX_STAGES),
    "step": (1, 8),
    "patch_size": (1, 127),
}


class Segmenter(Estimator):
    """Gives every pixel a class, learned from dense masks or from painted strokes.

    Parameters
    ----------
    preset : "default", "best" or "paper"
        The first two grow forests on box tests, each stage reading the posteriors of the one before. "paper"
        is one forest of pixel tests (Zhang, 2017). Any argument below that is not None overrides the preset.
    void : "auto", a value, an RGB colour or None
        What marks unlabelled pixels in the masks. "auto" takes 255 if the set's other values are two or more
        small indices, and otherwise nothing.
    n_trees, max_depth, n_candidates : int
        The trees of each stage, their depth, and the tests that a node tries.
    max_examples : int
        The most labelled pixels to sample from the whole set.
    stages : int
        How many forests run in turn, 1 to 4. By default held-out pixels decide.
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
    n_channels_, step_, stages_, prior_ : what the model takes, and what training chose
    """

    kind = "segmenter"

    def __init__(
        self,
        preset: str = "default",
        *,
        void: int | Sequence[int] | str | None = "auto",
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
        from fernery.segment.paper import recipe as paper
        from fernery.training.pixels import recipe as stages
        from fernery.training.pixels.examples import draw_examples

        settings = self._settings({"default": {}, "best": stages.BEST, "paper": {}})
        void, method = settings.pop("void", None), paper if self.preset == "paper" else stages
        recipe = method.Recipe(**self._checked(settings, method.Recipe.__dataclass_fields__))
        seed, pairs = self._seed(), pair_up(images, masks, strokes)
        examples = draw_examples(pairs, void, recipe.max_examples, seed, self.n_jobs)
        archive = method.train(examples, recipe, seed, self.n_jobs)
        examples.write(archive)
        if names:
            archive.put_texts(
                "classes/names", [str(names.get(key, "")) for key in archive["classes/values"].tolist()]
            )
        return self._adopt(archive)

    def _checked(self, settings: dict[str, Any], known: dict[str, Any]) -> dict[str, Any]:
        for name, value in settings.items():
            if name not in known:
                raise ValueError(f"{name} does not apply to the preset {self.preset!r}")
            if name in _LIMITS:
                low, high = _LIMITS[name]
                if not isinstance(value, Integral) or not low <= int(value) <= high:
                    raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
                settings[name] = int(value)
            elif name in ("prior", "combined_tests") and not isinstance(value, bool | np.bool_):
                raise ValueError(f"{name} must be True, False or None, not {value!r}")
        if settings.get("step", 1) not in (1, 2, 4, 8):
            raise ValueError(f"step must be 1, 2, 4 or 8, not {settings['step']}")
        return settings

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

    def overlay(self, images: Images) -> list[NDArray[np.uint8]]:
        """Each image as RGB bytes, tinted with the `colours_` of its predicted classes."""
        return self._map(self._overlay, images)

    def evaluate(
        self, images: Images, masks: Images | None = None, *, strokes: Images | None = None
    ) -> SegmentationScores:
        """Accuracy and IoU over the labelled pixels. Colours appear in the scores' `classes` as 0xRRGGBB.

        A true value that the model has no class for counts as wrong, unless it is void or unpainted.
        """
        self._require_fitted()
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

    def _indices(self, pixels: Pixels) -> NDArray[np.uint8]:
        return self._model.predict(pixels, execution(self.n_jobs))

    def _labels(self, pixels: Pixels) -> NDArray[Any]:
        return self.mask_classes_.decode(self._indices(pixels))

    def _probabilities(self, pixels: Pixels) -> NDArray[np.float32]:
        return self._model.predict_proba(pixels, execution(self.n_jobs))

    def _overlay(self, pixels: Pixels) -> NDArray[np.uint8]:
        from fernery.segment.outputs import draw_overlay

        return draw_overlay(pixels, self._indices(pixels), self.colours_)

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
        numbered = list(enumerate(image_list(images)))
        return list(ordered_map(partial(_on_pages, work), numbered, self.n_jobs, "predicting"))


def _on_pages(work: Callable[[Pixels], NDArray[Any]], numbered: tuple[int, ImageLike]) -> NDArray[Any]:
    index, image = numbered
    with naming(image_name(image, index)):
        is_path = isinstance(image, str | os.PathLike)
        pages: Iterator[Pixels] = read_pages(image) if is_path else iter([read_image(image)])  # type: ignore[arg-type]
        maps = [work(page) for page in pages]
        if len(maps) == 1:
            return maps[0]
        if len({page.shape for page in maps}) == 1:
            return np.stack(maps)
        return np.fromiter(maps, object, len(maps))
