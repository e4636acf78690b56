"""The Segmenter: its arguments and answers. Training is in `recipe`, which prediction never imports."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, ModelError
from fernery._core import segmenter as native
from fernery.arguments import flag
from fernery.datasets.mask_classes import MaskClasses, is_usual_void, usual_void
from fernery.datasets.mask_pairs import Pair, by_volume, pair_up
from fernery.errors import naming
from fernery.evaluation.segmentation import Overlaps, SegmentationScores, count_overlaps
from fernery.io.images import Images, Pixels, image_name, read_image
from fernery.io.volumes import Volume, checked_spacing, volumes_of
from fernery.parallel import execution, ordered_map
from fernery.segment.overlays import Overlay
from fernery.segment.parts import Surroundings, checked_box, checked_slices
from fernery.segment.settings import MASK_PRESETS, STROKE_PRESETS, VOLUME_PRESETS, class_factors
from fernery.training.pixels.estimator import PixelEstimator
from fernery.training.pixels.feature_cache import with_kept_features
from fernery.training.pixels.limits import checked, checked_step

_SLAB_BYTES, _LEAST_SLAB = 2**27, 16  # of results, and in slices


class Slice(NamedTuple):
    """What `Segmenter.stream` gives for one slice, each as the method of that name would."""

    labels: NDArray[Any]
    class_indices: NDArray[np.uint8]
    probabilities: NDArray[np.float32] | None
    uncertainty: NDArray[np.float32] | None


class Segmenter(PixelEstimator):
    """Gives every pixel a class, learned from dense masks or from painted strokes.

    Parameters
    ----------
    preset : "default", "best" or "paper"
        The first two fit a forest and small networks to pooled filters, in stages. "paper" is one forest of
        pixel tests (Zhang, 2017). Any argument below that is not None overrides the preset.
    volumes : bool
        Whether images are volumes: TIFF stacks, Z×Y×X(×C) arrays, or lists of slices. Masks and results
        then have a Z axis too, and each time point of a file is a volume.
    spacing : (z, y, x)
        The size of a voxel, for volumes whose files do not state it. By default training takes cubes, and
        prediction the training volumes' shape.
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
    gap_ : the distance between the training volumes' slices, in pixels' widths; or None
    """

    kind = "segmenter"

    def __init__(
        self,
        preset: str = "default",
        *,
        volumes: bool = False,
        spacing: Sequence[float] | None = None,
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
        super().__init__(
            preset, volumes, spacing, normalise, n_trees, max_examples, stages, step, n_jobs, random_state
        )
        self.void, self.class_weight, self.prior = void, class_weight, prior
        self.max_depth, self.n_candidates = max_depth, n_candidates
        self.patch_size, self.combined_tests = patch_size, combined_tests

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

        volumes = flag("volumes", self.volumes)
        dense = VOLUME_PRESETS if volumes else MASK_PRESETS
        settings = self._settings(dense if strokes is None else STROKE_PRESETS)
        del settings["volumes"]
        void, class_weight = settings.pop("void", None), settings.pop("class_weight", None)
        normalise = flag("normalise", settings.pop("normalise")) if "normalise" in settings else None
        spacing = checked_spacing(settings.pop("spacing", None), volumes)
        if volumes and self.preset == "paper":
            raise ValueError("volumes does not apply to the preset 'paper'")
        method: Any = paper if self.preset == "paper" else stages
        recipe = method.Recipe(**checked(settings, method.Recipe, self.preset))
        seed, pairs = self._seed(), pair_up(images, masks, strokes, volumes=volumes, spacing=spacing)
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
        self._note_stages(model, archive)
        self.prior_ = model.has_prior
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

        The entry for a multi-page TIFF has a first axis for its pages. A volume's is Z×Y×X, after an axis
        for its time points if it has several.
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

    def stream(
        self,
        volume: Any,
        slices: range | None = None,
        *,
        probabilities: bool = False,
        uncertainty: bool = False,
    ) -> Iterator[Slice]:
        """The results for each slice of a volume, or for a range of them, and then for its next time point.

        They are exactly those of `predict`, but neither they nor the volume are ever all in memory.
        """
        volumes = self._time_points(volume)
        model, wanted = self._weighted(), (True, probabilities, uncertainty)
        voxel_bytes = 1 + 4 * (probabilities * len(self.classes_) + uncertainty)
        for own in volumes:
            with naming(own.name):
                chosen = checked_slices(slices, len(own))
                scalings = model.meter(own, execution(self.n_jobs))
                count = max(_LEAST_SLAB, _SLAB_BYTES // (voxel_bytes * own.shape[1] * own.shape[2]))
                for first in chosen[::count]:
                    ends = first, min(first + count, chosen.stop)
                    maps = model.predict_slab(own, ends, scalings, wanted, execution(self.n_jobs))
                    for z in range(ends[1] - first):
                        indices, others = (
                            maps[0][z].copy(),
                            (own if own is None else own[z].copy() for own in maps[1:]),
                        )
                        yield Slice(self.mask_classes_.decode(indices.copy()), indices, *others)
                    del maps

    def predict_part(
        self,
        image: Any,
        box: Sequence[int] | None = None,
        slices: range | None = None,
        *,
        step: int | None = None,
        probabilities: bool = False,
        uncertainty: bool = False,
    ) -> Slice:
        """The results in a box (x0, y0, x1, y1) of one picture, or of some slices of one volume.

        It costs what the box and 256 pixels around it do; the light is measured on the whole image. A `step`
        above `step_` gives a quicker, coarser draft, if the model has one stage.
        """
        self._require_fitted()
        name, spacing, run = image_name(image, argument="image"), self._spacing(), execution(self.n_jobs)
        model, is_picture = self._weighted(), self.gap_ is None
        if step is not None and checked_step(step) > self.step_ and self.stages_ == 1:
            archive = self._current_archive()
            archive["step_log2"] = np.int32(int(step).bit_length() - 1)
            model = native.Segmenter(archive)
        with naming(name):
            if is_picture:
                whole = Volume([read_image(image)], name)
            else:
                whole, *later = volumes_of(image, name, spacing, self.n_channels_)
                if later:
                    raise ValueError("it has several time points; give one volume")
            chosen = checked_slices(slices, len(whole))
            x0, y0, x1, y1 = wanted = checked_box(box, *whole.shape[1:])
            # The prior goes by the whole picture.
            around = Surroundings(whole, checked_box(None, *whole.shape[1:]) if self.prior_ else wanted)
            ends, scalings = (chosen.start, chosen.stop), model.meter(whole, run)
            seen, outputs = replace(whole, slices=around), (True, probabilities, uncertainty)
            maps = with_kept_features(lambda: model.predict_slab(seen, ends, scalings, outputs, run))
        left, top = around.corner
        depth = 0 if is_picture or whole.is_picture else slice(None)
        part = np.s_[depth, y0 - top : y1 - top, x0 - left : x1 - left]
        indices, others = maps[0][part], (own if own is None else own[part] for own in maps[1:])
        return Slice(self.mask_classes_.decode(indices.copy()), indices, *others)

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
        mask_classes = self.mask_classes_
        pairs = pair_up(images, masks, strokes, volumes=self.gap_ is not None, spacing=self._spacing())
        counted = ordered_map(self._overlaps, by_volume(pairs), self.n_jobs, "evaluating")
        overlaps = [rows for own in counted for rows in own]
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

    def _whole(self, volume: Volume, which: int) -> NDArray[Any]:
        """Its class indices (0), probabilities (1) or uncertainty (2)."""
        wanted, run = (which == 0, which == 1, which == 2), execution(self.n_jobs)
        return np.asarray(self._weighted().predict_slab(volume, (0, len(volume)), [], wanted, run)[which])

    def _indices(self, image: Pixels | Volume) -> NDArray[np.uint8]:
        if isinstance(image, Volume):
            return self._whole(image, 0)
        return self._weighted().predict(image, execution(self.n_jobs))

    def _labels(self, image: Pixels | Volume) -> NDArray[Any]:
        return self.mask_classes_.decode(self._indices(image))

    def _probabilities(self, image: Pixels | Volume) -> NDArray[np.float32]:
        if isinstance(image, Volume):
            return self._whole(image, 1)
        return self._weighted().predict_proba(image, execution(self.n_jobs))

    def _uncertainty(self, image: Pixels | Volume) -> NDArray[np.float32]:
        if isinstance(image, Volume):
            return self._whole(image, 2)
        return self._weighted().uncertainty(image, execution(self.n_jobs))

    def _overlay(self, painter: Overlay, image: Pixels | Volume) -> NDArray[np.uint8]:
        if isinstance(image, Volume):
            return np.stack([painter(image.read(z), own) for z, own in enumerate(self._indices(image))])
        return painter(image, self._indices(image))

    def _overlaps(self, pairs: list[Pair]) -> list[Overlaps]:
        """Of one picture, or of the labelled slices of one volume."""
        first, overlaps = pairs[0], []
        slices = range(first.z, pairs[-1].z + 1)
        stream = zip(slices, self.stream(first.volume, slices), strict=True)
        for pair in pairs:
            pixels, mask = pair.read()
            survey = mask.survey(sparse=pair.is_strokes)
            if pair.volume is None:
                with naming(pair.image_name):
                    indices = self._indices(pixels)
            else:
                indices = next(found.class_indices for z, found in stream if z == pair.z)
            rows = count_overlaps(indices, mask.pixels)
            rows[:, 0] = self.mask_classes_.keys_in(survey)[np.searchsorted(survey.values, rows[:, 0])]
            rows[:, 1] = self.mask_classes_.keys[rows[:, 1]]
            overlaps.append(rows)
        return overlaps

    def _map(self, work: Callable[[Pixels | Volume], NDArray[Any]], images: Images) -> list[NDArray[Any]]:
        self._require_fitted()
        self._factors()  # so that a bad class_weight is not blamed on an image
        return super()._map(work, images)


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
