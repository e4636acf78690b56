"""Trains the published classifier: Bosch, Zisserman and Muñoz, "Image Classification using Random Forests and
Ferns", ICCV 2007. docs/methods/paper.md lists what was chosen where the paper is silent."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, PixelRange, learn
from fernery._core.paper_classifier import Describer, PaperClassifier
from fernery.classify.held_out import HeldOut, Trained
from fernery.classify.labelled_set import Labelling
from fernery.classify.paper.examples import COPIES, DescribedSet
from fernery.classify.paper.learned_tests import MAX_IMAGES, fit_learned_tests
from fernery.classify.paper.svm import MAX_EXAMPLES, fit_svm
from fernery.classify.settings import PaperSettings
from fernery.classify.specimens import with_described_copies
from fernery.classify.turned_copies import with_turned_copies
from fernery.io.images import ImageLike
from fernery.parallel import execution, thread_count
from fernery.training.calibration import fit_sharpness
from fernery.training.descriptions import Descriptions

NONZEROS = 2
"""The terms of a linear test, which the paper does not give. Of 2 to 256, the fewest validated best."""
_WINDOW_PERCENTILES = (25, 75)
"""Windows have the sizes of these training regions. Others are unlike any example, and win by accident."""
_FOLDS, _FERN_BITS = 3, 20
_CANDIDATES, _CANDIDATES_PER_DEPTH, _LEAST_TO_SPLIT, _CHOOSING_SHARE = 10, 100, 10, 1 / 3


def train(
    images: Sequence[ImageLike],
    labelling: Labelling,
    boxes: NDArray[np.floating] | None,
    pixel_range: PixelRange,
    settings: PaperSettings,
) -> Trained:
    """The core's PaperClassifier.

    The held-out answers come from three folds. Each repeats all that sees a label, the region search
    included, and predicts its images as new ones, with no box.
    """
    if settings.learner == "svm" and (count := len(images) * _examples_an_image(settings)) > MAX_EXAMPLES:
        raise ValueError(
            f"the SVM takes at most {MAX_EXAMPLES} examples, augmented copies included, not {count}"
        )
    if settings.tests == "learned" and len(images) > MAX_IMAGES:
        raise ValueError(f'tests="learned" takes at most {MAX_IMAGES} images, not {len(images)}')
    labels, threads = labelling.labels, thread_count(labelling.n_jobs)
    described = DescribedSet.of(
        images, pixel_range, settings.cues, settings.augments, threads, labelling.seed
    )
    known = None if boxes is None else described.to_working_pixels(boxes)
    rooted = Descriptions(*Describer(described.cues).rooted(described.table(described.whole_images(), False)))
    examples = with_described_copies(
        with_turned_copies(labelling, images), rooted, np.ones(len(rooted.parts))
    )

    def fit_on(chosen: NDArray[np.bool_]) -> tuple[Archive, NDArray[np.float64] | None]:
        part, regions = described.subset(chosen), None if known is None else known[chosen]
        if regions is None and settings.roi:
            regions = part.find_regions(labels[chosen], settings.roi_neighbours, threads)
        return fit_learner(part, examples.take(chosen), regions, settings), regions

    scores, supports = np.zeros((2, len(labels), examples.n_classes), np.float32)
    for fold in examples.folds(_FOLDS):
        held = np.isin(np.arange(len(labels)), fold)
        if not held.all():  # as it is when every class has one specimen
            upright = [image.upright for image in described.subset(held).images]
            scores[held], supports[held] = PaperClassifier(fit_on(~held)[0]).judge(
                upright, execution(threads)
            )
    archive, regions = fit_on(np.ones(len(labels), bool))
    archive["sharpness"] = np.float32(fit_sharpness(scores, labels, examples.n_specimens))
    held_out = HeldOut(examples, scores.argmax(axis=1), supports)
    return Trained(archive, held_out, None if regions is None else described.to_own_pixels(regions))


def _examples_an_image(settings: PaperSettings) -> int:
    return 1 + COPIES * settings.augments


def fit_learner(
    described: DescribedSet,
    labelling: Labelling,
    regions: NDArray[np.float64] | None,
    settings: PaperSettings,
) -> Archive:
    """An uncalibrated model. One that is given regions, in working pixels, searches windows at prediction."""
    describer = Describer(described.cues)
    whole = described.whole_images()
    regions = whole if regions is None else regions
    tenths = np.percentile(10 * (regions[:, 2:] - regions[:, :2]) / whole[:, 2:], _WINDOW_PERCENTILES, axis=0)
    window_tenths = np.clip(np.rint(tenths), 1, 10).astype(np.uint8)
    table = described.table(regions, settings.augments)
    archive = described.cues.copy()
    archive["window_tenths"], archive["sharpness"] = window_tenths, np.float32(1)
    if settings.tests == "learned":
        archive.put_text("learner", "learned")
        for name, section in fit_learned_tests(table, describer, labelling, settings).items():
            archive.put_section(name, section)
        return archive

    archive.put_text("learner", settings.learner)
    n_classes, threads, seed = labelling.n_classes, thread_count(labelling.n_jobs), labelling.seed
    classes = np.repeat(labelling.labels, _examples_an_image(settings)).astype(np.int32)
    tests = learn.TableTests()
    tests.nonzeros, tests.groups = NONZEROS, describer.groups.tolist()
    if settings.learner == "svm":
        archive.put_section("svm", fit_svm(table, classes, n_classes, describer.weights, threads))
    examples, run = (table, classes, n_classes, None, tests), execution(threads)
    if settings.learner == "forest":
        owners = np.arange(len(table)) // _examples_an_image(settings)
        forest = learn.TableForest.fit(*examples, _forest_settings(settings, seed), run, groups=owners)
        archive.put_section("forest", forest.archive())
    elif settings.learner == "ferns" or window_tenths.min() < 10:  # they rank windows for the SVM
        archive.put_section(
            "ferns", learn.TableFerns.fit(*examples, _fern_settings(settings, seed), run).archive()
        )
    return archive


def _forest_settings(settings: PaperSettings, seed: int) -> learn.ForestSettings:
    forest, chooses = learn.ForestSettings(), settings.tests == "entropy"
    forest.trees, forest.seed = settings.n_estimators, seed
    forest.bootstrap, forest.sample_share, forest.fill = False, _CHOOSING_SHARE, learn.Fill.rest
    tree = forest.tree
    tree.max_depth, tree.min_split = settings.max_depth, _LEAST_TO_SPLIT
    tree.candidates, tree.candidates_per_depth = (_CANDIDATES, _CANDIDATES_PER_DEPTH) if chooses else (1, 0)
    tree.criterion, tree.thresholds = learn.Criterion.entropy, learn.Thresholds.between
    return forest


def _fern_settings(settings: PaperSettings, seed: int) -> learn.FernSettings:
    ferns = learn.FernSettings()
    ferns.ferns, ferns.bits, ferns.seed = settings.n_estimators, settings.fern_bits or _FERN_BITS, seed
    ferns.candidates, ferns.conditional = _CANDIDATES if settings.tests == "entropy" else 1, False
    ferns.criterion, ferns.thresholds = learn.Criterion.entropy, learn.Thresholds.between
    return ferns
