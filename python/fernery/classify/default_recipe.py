"""Trains the default classifier: Fisher vectors, ridge regression, and ferns on its held-out scores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fernery import progress
from fernery._core import Archive, PixelRange
from fernery.classify.any_angle import Described, better_description
from fernery.classify.block_solver import MOST_EXACT, exact_sample, solve_in_blocks
from fernery.classify.cue_weights import choose_weights
from fernery.classify.held_out import HeldOut, Trained
from fernery.classify.labelled_set import LabelledSet, Labelling
from fernery.classify.regions import learn_search
from fernery.classify.score_learner import fit_score_learner, standardised_loss
from fernery.classify.settings import DefaultSettings
from fernery.classify.sketches import Memory, Sketches, check_room, rotate_rows
from fernery.classify.specimens import excerpt, linked, with_described_copies
from fernery.classify.spill import check_disk
from fernery.classify.turned_copies import with_turned_copies
from fernery.classify.zooms import zooms_do_no_harm
from fernery.io.images import ImageLike
from fernery.labels import specimens_of
from fernery.training import vocabularies
from fernery.training.descriptions import Describer
from fernery.training.folds import Rows
from fernery.training.quantising import Floats
from fernery.training.ridge import FOLDS, RidgeClassifier

MAX_CLASSES = 2_000
"""Each takes 195 kB of the default model's file, and sixteen times that in training."""


CUES = {
    "default": (vocabularies.DEFAULT, vocabularies.DEFAULT_ANY_ANGLE),
    "best": (vocabularies.BEST, vocabularies.BEST_ANY_ANGLE),
}
"""Each preset's, upright and for any angle."""


def train(
    images: Sequence[ImageLike],
    labelling: Labelling,
    boxes: Floats | None,
    pixel_range: PixelRange,
    settings: DefaultSettings,
) -> Trained:
    """The core's DefaultClassifier."""
    n_classes, n_jobs, seed = labelling.n_classes, labelling.n_jobs, labelling.seed
    if n_classes > MAX_CLASSES:
        raise ValueError(f"a classifier takes at most {MAX_CLASSES} classes, not {n_classes}")

    def learn_describer(any_angle: bool) -> Describer:
        cues = CUES[settings.preset][any_angle]
        return Describer(
            vocabularies.learn_describer(
                images, pixel_range, cues, n_jobs, seed, any_angle=any_angle, size_cue=settings.size_cue
            )
        )

    describer = learn_describer(bool(settings.any_angle))
    everything = LabelledSet(**vars(labelling), images=images, describer=describer)
    if settings.updatable:
        check_room(len(images), n_classes, describer.native.parts)
    chosen = np.arange(len(images)) if settings.updatable else exact_sample(labelling.labels, n_classes, seed)
    others = np.setdiff1d(np.arange(len(images)), chosen)
    if len(others):
        check_disk(len(others), describer.native.parts)

    rows = describer.whole_images(images, n_jobs, chosen)  # which refuses any bad image first
    with_turned = with_turned_copies(everything.take(chosen), images, chosen)
    described = Described.of(with_turned, rows)
    del rows
    if settings.any_angle is None:
        described = better_description(
            described,
            lambda: learn_describer(True),
            lambda turned, some: turned.whole_images(images, n_jobs, chosen[some]),
        )
    sample, rows = described
    describer = sample.describer
    remainder = replace(everything.take(others), describer=describer)

    weights = choose_weights(sample, rows, describer.priors, describer.least_spreads)
    whole = RidgeClassifier(rows, weights, sample.targets, n_jobs)
    whole, final, other_specimens = solve_in_blocks(
        sample, whole, remainder, describer.stream(images, n_jobs, others)
    )
    scores = whole.held_out(sample.folds(FOLDS))

    archive, regions, unseen = Archive(), None, None
    archive.put_section("describer", describer.archive)
    archive.put_section("whole", final.linear_map())
    if settings.roi:
        order = np.concatenate([chosen, others])
        search, found, region_scores, unseen = learn_search(
            sample, remainder, whole, None if boxes is None else boxes[order], settings.augment
        )
        share = _region_share(scores[unseen], region_scores[unseen], sample.labels[unseen])
        search["share"], regions = np.float32(share), found[np.argsort(order)]
        scores += share * (region_scores - scores)
        archive.put_section("regions", search)
    else:
        archive["zooms"] = np.uint8(zooms_do_no_harm(sample, whole))
    if settings.updatable:
        archive.put_section("memory", _memory(whole, with_turned).archive())
    stack, held_out = fit_score_learner(scores, sample, settings.learner, unseen)
    archive.put_section("stack", stack)
    return Trained(archive, HeldOut(sample, held_out, scores, other_specimens), regions)


def find_specimens(images: Sequence[ImageLike], labelling: Labelling, pixel_range: PixelRange) -> Rows:
    """For each image, the first of its specimen, as `train` would find them. A class is held at a time."""
    n_jobs, partners = labelling.n_jobs, np.arange(len(images))
    describer = Describer(
        vocabularies.learn_describer(images, pixel_range, vocabularies.DEFAULT, n_jobs, labelling.seed)
    )
    classes = np.unique(labelling.labels[labelling.groups < 0])
    for done, label in enumerate(classes, 1):
        members = np.flatnonzero(labelling.labels == label)
        for block in np.array_split(members, -(-len(members) // MOST_EXACT)):
            with progress.listening(None):
                rows = excerpt(describer.whole_images(images, n_jobs, block))
                own = with_turned_copies(labelling.take(block), images, block)
                own = with_described_copies(own, rows, describer.priors)
            partners[block] = block[specimens_of(own.specimens)]
        progress.report("finding copies", done, len(classes))
    return specimens_of(linked(labelling, partners).specimens)


def _memory(whole: RidgeClassifier, examples: Labelling) -> Memory:
    """It uses up the fit's rows."""
    rotate_rows(whole.rows, examples.n_jobs)
    sketches = Sketches.of(whole.rows, examples.n_jobs)
    return Memory(
        sketches,
        examples.labels,
        examples.groups,
        examples.specimens,
        whole.weights,
        whole.solution()[0],
        whole.kernel,
        whole.sensitivity,
    )


def _region_share(whole: Floats, regions: Floats, labels: NDArray[np.integer]) -> float:
    """How much the searched windows should count beside the whole image, whose background may tell, too."""
    shares = np.linspace(0, 1, 11)
    return float(min(shares, key=lambda share: standardised_loss(whole + share * (regions - whole), labels)))
