"""Trains the default classifier: Fisher vectors, ridge regression, and ferns on its held-out scores."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, PixelRange
from fernery.classify.block_solver import exact_sample, solve_in_blocks
from fernery.classify.cue_weights import choose_weights
from fernery.classify.labelled_set import LabelledSet
from fernery.classify.regions import learn_search
from fernery.classify.score_learner import Learner, fit_score_learner, standardised_loss
from fernery.classify.sketches import Memory, Sketches, check_room, rotate_rows
from fernery.classify.spill import check_disk
from fernery.classify.zooms import zooms_do_no_harm
from fernery.io.images import ImageLike
from fernery.training.descriptions import Describer
from fernery.training.folds import balanced_folds
from fernery.training.quantising import Floats
from fernery.training.ridge import FOLDS, RidgeClassifier, find_twins
from fernery.training.vocabularies import Cue, learn_describer

MAX_CLASSES = 2_000
"""Each takes 195 kB of the default model's file, and sixteen times that in training."""


@dataclass(frozen=True)
class DefaultSettings:
    cues: Sequence[Cue]
    learner: Learner
    roi: bool
    augment: bool
    updatable: bool


def train(
    images: Sequence[ImageLike],
    labels: NDArray[np.integer],
    n_classes: int,
    boxes: Floats | None,
    pixel_range: PixelRange,
    settings: DefaultSettings,
    n_jobs: int | None,
    seed: int,
) -> tuple[Archive, Floats | None, NDArray[np.intp]]:
    """(the core's DefaultClassifier, the regions it was trained on in pixels or None, held-out labels).

    An image that was not held out has the label −1.
    """
    if n_classes > MAX_CLASSES:
        raise ValueError(f"a classifier takes at most {MAX_CLASSES} classes, not {n_classes}")
    describer = Describer(learn_describer(images, pixel_range, settings.cues, n_jobs, seed))
    everything = LabelledSet(images, labels, n_classes, describer, n_jobs, seed)
    if settings.updatable:
        check_room(len(images), n_classes, describer.native.parts)
    chosen = np.arange(len(images)) if settings.updatable else exact_sample(labels, n_classes, seed)
    others = np.setdiff1d(np.arange(len(images)), chosen)
    if len(others):
        check_disk(len(others), describer.native.parts)
    sample, remainder = everything.take(chosen), everything.take(others)

    rows = describer.whole_images(images, n_jobs, chosen)
    whole = RidgeClassifier(rows, choose_weights(sample, rows), sample.targets, n_jobs)
    twins = find_twins(whole.kernel, sample.labels)
    whole, final = solve_in_blocks(whole, twins, remainder, describer.stream(images, n_jobs, others))
    scores = whole.held_out(balanced_folds(sample.labels, FOLDS, seed, twins))

    archive, regions, unseen = Archive(), None, None
    archive.put_section("describer", describer.archive)
    archive.put_section("whole", final.linear_map())
    if settings.roi:
        order = np.concatenate([chosen, others])
        search, found, region_scores, unseen = learn_search(
            sample, remainder, whole, twins, None if boxes is None else boxes[order], settings.augment
        )
        share = _region_share(scores[unseen], region_scores[unseen], sample.labels[unseen])
        search["share"], regions = np.float32(share), found[np.argsort(order)]
        scores += share * (region_scores - scores)
        archive.put_section("regions", search)
    else:
        archive["zooms"] = np.uint8(zooms_do_no_harm(sample, whole))
    if settings.updatable:
        archive.put_section("memory", _memory(whole, labels, n_jobs).archive())
    held_out = np.full(len(images), -1)
    stack, held_out[chosen] = fit_score_learner(
        scores, sample.labels, twins, settings.learner, n_jobs, seed, unseen
    )
    archive.put_section("stack", stack)
    return archive, regions, held_out


def _memory(whole: RidgeClassifier, labels: NDArray[np.integer], n_jobs: int | None) -> Memory:
    """It uses up the fit's rows."""
    rotate_rows(whole.rows, n_jobs)
    sketches = Sketches.of(whole.rows, n_jobs)
    return Memory(sketches, labels, whole.weights, whole.solution()[0], whole.kernel, whole.sensitivity)


def _region_share(whole: Floats, regions: Floats, labels: NDArray[np.integer]) -> float:
    """How much the searched windows should count beside the whole image, whose background may tell, too."""
    shares = np.linspace(0, 1, 11)
    return float(min(shares, key=lambda share: standardised_loss(whole + share * (regions - whole), labels)))
