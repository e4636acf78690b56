"""Adds images and classes to a default classifier that kept a memory of its training set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery.classify.held_out import HeldOut, Trained
from fernery.classify.labelled_set import Labelling
from fernery.classify.score_learner import fit_score_learner
from fernery.classify.settings import Learner
from fernery.classify.sketches import Memory, Sketches, check_room, rotate_rows, rotated_back
from fernery.classify.specimens import linked, with_copies
from fernery.classify.turned_copies import with_turned_copies
from fernery.io.images import ImageLike, Pixels, map_images
from fernery.labels import specimens_of
from fernery.training.descriptions import Describer, Descriptions
from fernery.training.quantising import Floats, linear_map, stored_weights
from fernery.training.ridge import FOLDS, REGULARISER, Ridge, gram, primal_weights
from fernery.training.vocabularies import sees_colour

_LEAST_REGULARISER = 4 * REGULARISER
_TINT = 0.1
"""Channels that differ by less than this share of the brightest value are a tinted grey."""


def update_default(
    old: Archive,
    places: NDArray[np.integer],
    images: Sequence[ImageLike],
    new_labels: NDArray[np.integer],
    new_groups: NDArray[np.int64],
    learner: Learner,
    n_jobs: int | None,
    seed: int,
) -> Trained:
    """The core's DefaultClassifier. `places` renumbers the old classes."""
    describer = Describer(old.section("describer"))
    parts = describer.native.parts
    memory = Memory.read(old.section("memory"), parts, len(places))
    known, labels = len(memory.labels), np.concatenate([places[memory.labels], new_labels])
    examples = Labelling.of(labels, np.concatenate([memory.groups, new_groups]), n_jobs, seed)
    check_room(len(labels), examples.n_classes, parts)
    if not sees_colour(describer.archive):
        list(map_images(_refuse_colour, images, n_jobs=n_jobs))
    new = describer.whole_images(images, n_jobs)
    batch = with_turned_copies(Labelling.of(new_labels, new_groups, n_jobs), images)
    examples = linked(examples, specimens_of(np.concatenate([memory.specimens, known + batch.specimens])))
    rotate_rows(new, n_jobs)
    rows = Descriptions.collect([], len(labels), parts)
    memory.sketches.unpack(rows.take(slice(known)), n_jobs)
    # The errors E in the new rows' products with the sketches take Eᵀ K⁻¹ E from the new rows' own kernel,
    # which on average is a share of that kernel. That would weaken the new classes, so it is given back.
    fresh = Sketches.of(new, n_jobs, memory.sketches.centre)
    lost = memory.weights * memory.sketches.error_variances(fresh, parts) * memory.sensitivity
    fresh = replace(fresh, scales=(new.scales * (1 + lost.clip(0, 1))).astype(np.float32))
    rows.bytes[known:], rows.scales[known:] = new.bytes, fresh.scales

    across = gram(rows, new, memory.weights, n_jobs)
    kernel = np.block([[memory.kernel, across[:known]], [across.T]])
    ridge = _stable_ridge(kernel, examples.targets)
    coefficients, biases = ridge.solution()
    # The old weights came from the exact rows, so the sketches only have to supply the change.
    change = coefficients.copy()
    change[:known, places] -= memory.coefficients
    weights = rotated_back(primal_weights(rows, memory.weights, change, n_jobs))
    for place, row in zip(places, stored_weights(old.section("whole"), parts), strict=True):
        weights[place] += row

    archive = old.copy()
    archive.put_section("whole", linear_map(weights, biases, parts))
    kept = Memory(
        memory.sketches.joined(fresh),
        labels,
        examples.groups,
        examples.specimens,
        memory.weights,
        coefficients,
        kernel,
        ridge.sensitivity,
    )
    archive.put_section("memory", kept.archive())
    examples = with_copies(examples, lambda some: kernel[np.ix_(some, some)])
    scores = ridge.held_out(examples.folds(FOLDS))
    stack, held_out = fit_score_learner(scores, examples, learner)
    archive.put_section("stack", stack)
    return Trained(archive, HeldOut(examples, held_out, scores))


def _refuse_colour(pixels: Pixels) -> None:
    sample = np.atleast_3d(pixels)[:: 1 + len(pixels) // 200, :: 1 + pixels.shape[1] // 200]
    if sample.shape[2] == 3 and np.mean(np.ptp(sample, axis=2) > _TINT * np.abs(sample).max()) > 0.01:
        raise ValueError(
            "it is in colour, which a model fitted on grey images cannot learn; make it grey, or fit anew"
        )


def _stable_ridge(kernel: Floats, targets: Floats) -> Ridge:
    """The sketches' errors can leave the kernel indefinite; more regularisation covers them."""
    regulariser = _LEAST_REGULARISER
    while True:
        try:
            ridge = Ridge(kernel, targets, regulariser, at_zero=0)
            if ridge.is_stable():
                return ridge
        except ArithmeticError:
            if regulariser > 100:
                raise
        regulariser *= 4
