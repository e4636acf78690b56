"""Trains the published classifier: Bosch, Zisserman and Muñoz, "Image Classification using Random Forests and
Ferns", ICCV 2007. docs/paper.md lists what was chosen where the paper is silent."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, PixelRange, learn
from fernery._core.paper_classifier import CUES, Describer, PaperClassifier
from fernery.classify.paper.examples import COPIES, DescribedSet
from fernery.classify.paper.svm import MAX_EXAMPLES, fit_svm
from fernery.errors import unknown
from fernery.io.images import ImageLike
from fernery.parallel import execution
from fernery.training.calibration import fit_sharpness
from fernery.training.folds import balanced_folds

NONZEROS = 2
"""The terms of a linear test, which the paper does not give. Of 2 to 256, the fewest validated best."""
_WINDOW_PERCENTILES = (25, 75)
"""Windows have the sizes of these training regions. Others are unlike any example, and win by accident."""
_FOLDS = 3
_CANDIDATES, _CANDIDATES_PER_DEPTH, _LEAST_TO_SPLIT, _CHOOSING_SHARE = 10, 100, 10, 1 / 3


@dataclass(frozen=True)
class PyramidSettings:
    """The defaults are the published settings."""

    learner: str = "ferns"
    """"ferns", "forest" or "svm"."""
    roi: bool = True
    """Whether to learn a region in each training image, and search windows at prediction."""
    roi_neighbours: int = 3
    """The paper's s, from 1 to 4 there: how many other images' regions a region should resemble."""
    cues: tuple[str, ...] = CUES
    """Any of "grey", "colour", "shape180" and "shape360"."""
    tests: str = "entropy"
    """"entropy" keeps the best of many candidate tests, and "random" the first."""
    augment: bool | None = None
    """Ten shifted, scaled and turned copies of each region. None means yes, except for the SVM, whose kernel
    they would make 121 times as large."""
    n_estimators: int = 100
    max_depth: int = 20
    fern_bits: int = 20

    def __post_init__(self) -> None:
        cues = (self.cues,) if isinstance(self.cues, str) else self.cues
        if not isinstance(cues, Sequence | set | frozenset) or not cues:
            raise ValueError(f"cues must list one or more of {', '.join(CUES)}, not {self.cues!r}")
        object.__setattr__(self, "cues", tuple(cues))
        for what, given, known in [
            ("learner", self.learner, ("ferns", "forest", "svm")),
            ("tests", self.tests, ("entropy", "random")),
            *(("cue", cue, CUES) for cue in cues),
        ]:
            if given not in known:
                raise unknown(what, given, known)
        for name in ("roi", "augment"):
            if getattr(self, name) not in (True, False, None):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")
        for name, most in {
            "roi_neighbours": 31,
            "n_estimators": 65536,
            "max_depth": 1000,
            "fern_bits": 24,
        }.items():
            if not isinstance(value := getattr(self, name), Integral) or not 1 <= int(value) <= most:
                raise ValueError(f"{name} must be a whole number from 1 to {most}, not {value!r}")

    @property
    def augments(self) -> bool:
        return self.learner != "svm" if self.augment is None else bool(self.augment)

    @property
    def examples_an_image(self) -> int:
        return 1 + COPIES * self.augments


def train(
    images: Sequence[ImageLike],
    labels: NDArray[np.integer],
    n_classes: int,
    boxes: NDArray[np.floating] | None,
    pixel_range: PixelRange,
    settings: PyramidSettings,
    threads: int,
    seed: int,
) -> tuple[Archive, NDArray[np.float32] | None, NDArray[np.intp]]:
    """(the model, the regions it was trained on in the images' pixels or None, held-out labels).

    The held-out labels come from three folds. Each repeats all that sees a label, the region search included,
    and predicts its images as new ones, with no box.
    """
    if settings.learner == "svm" and (count := len(images) * settings.examples_an_image) > MAX_EXAMPLES:
        raise ValueError(
            f"the SVM takes at most {MAX_EXAMPLES} examples, augmented copies included, not {count}"
        )
    labels = np.asarray(labels)
    described = DescribedSet.of(images, pixel_range, settings.cues, settings.augments, threads, seed)
    known = None if boxes is None else described.to_working_pixels(boxes)

    def fit_on(chosen: NDArray[np.bool_]) -> tuple[Archive, NDArray[np.float64] | None]:
        part, regions = described.subset(chosen), None if known is None else known[chosen]
        if regions is None and settings.roi:
            regions = part.find_regions(labels[chosen], settings.roi_neighbours, threads)
        return fit_learner(part, labels[chosen], n_classes, regions, settings, threads, seed), regions

    scores = np.zeros((len(labels), n_classes), np.float32)
    for fold in balanced_folds(labels, _FOLDS, seed):
        held = np.isin(np.arange(len(labels)), fold)
        if not held.all():  # as it is when every class has one image
            upright = [image.upright for image in described.subset(held).images]
            scores[held] = PaperClassifier(fit_on(~held)[0]).judge(upright, execution(threads))
    archive, regions = fit_on(np.ones(len(labels), bool))
    archive["sharpness"] = np.float32(fit_sharpness(scores, labels))
    return archive, None if regions is None else described.to_own_pixels(regions), scores.argmax(axis=1)


def find_regions(
    images: Sequence[ImageLike],
    labels: NDArray[np.integer],
    pixel_range: PixelRange,
    settings: PyramidSettings,
    threads: int,
    seed: int,
) -> NDArray[np.float32]:
    """The paper's region search alone: (n, 4) boxes in the images' pixels, by `cues` and `roi_neighbours`."""
    described = DescribedSet.of(images, pixel_range, settings.cues, False, threads, seed)
    return described.to_own_pixels(
        described.find_regions(np.asarray(labels), settings.roi_neighbours, threads)
    )


def fit_learner(
    described: DescribedSet,
    labels: NDArray[np.integer],
    n_classes: int,
    regions: NDArray[np.float64] | None,
    settings: PyramidSettings,
    threads: int,
    seed: int,
) -> Archive:
    """An uncalibrated model. One that is given regions, in working pixels, searches windows at prediction."""
    describer = Describer(described.cues)
    whole = described.whole_images()
    regions = whole if regions is None else regions
    tenths = np.percentile(10 * (regions[:, 2:] - regions[:, :2]) / whole[:, 2:], _WINDOW_PERCENTILES, axis=0)
    window_tenths = np.clip(np.rint(tenths), 1, 10).astype(np.uint8)
    table = described.table(regions, settings.augments)
    classes = np.repeat(labels, settings.examples_an_image).astype(np.int32)
    tests = learn.TableTests()
    tests.nonzeros, tests.groups = NONZEROS, describer.groups.tolist()

    archive = described.cues.copy()
    archive.put_text("learner", settings.learner)
    archive["window_tenths"], archive["sharpness"] = window_tenths, np.float32(1)
    if settings.learner == "svm":
        archive.put_section("svm", fit_svm(table, classes, n_classes, describer.weights, threads))
    examples, run = (table, classes, n_classes, None, tests), execution(threads)
    if settings.learner == "forest":
        owners = np.arange(len(table)) // settings.examples_an_image
        forest = learn.TableForest.fit(*examples, _forest_settings(settings, seed), run, groups=owners)
        archive.put_section("forest", forest.archive())
    elif settings.learner == "ferns" or window_tenths.min() < 10:  # they rank windows for the SVM
        archive.put_section(
            "ferns", learn.TableFerns.fit(*examples, _fern_settings(settings, seed), run).archive()
        )
    return archive


def _forest_settings(settings: PyramidSettings, seed: int) -> learn.ForestSettings:
    forest, chooses = learn.ForestSettings(), settings.tests == "entropy"
    forest.trees, forest.seed = settings.n_estimators, seed
    forest.bootstrap, forest.sample_share, forest.fill = False, _CHOOSING_SHARE, learn.Fill.rest
    tree = forest.tree
    tree.max_depth, tree.min_split = settings.max_depth, _LEAST_TO_SPLIT
    tree.candidates, tree.candidates_per_depth = (_CANDIDATES, _CANDIDATES_PER_DEPTH) if chooses else (1, 0)
    tree.criterion, tree.thresholds = learn.Criterion.entropy, learn.Thresholds.between
    return forest


def _fern_settings(settings: PyramidSettings, seed: int) -> learn.FernSettings:
    ferns = learn.FernSettings()
    ferns.ferns, ferns.bits, ferns.seed = settings.n_estimators, settings.fern_bits, seed
    ferns.candidates, ferns.conditional = _CANDIDATES if settings.tests == "entropy" else 1, False
    ferns.criterion, ferns.thresholds = learn.Criterion.entropy, learn.Thresholds.between
    return ferns
