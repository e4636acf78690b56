"""A detector's training, from start to end."""

from collections.abc import Sequence

import numpy as np

from fernery import _core
from fernery.datasets.annotations import Annotations
from fernery.detect.calibration import Trial, hold_out
from fernery.detect.cascades import train_cascades
from fernery.detect.draft import Draft
from fernery.detect.examples import WindowSource
from fernery.detect.mining import Learned
from fernery.detect.poses import choose_poses
from fernery.detect.positives import Positives, cut_positives
from fernery.detect.refinement import Framings, fit_refiner
from fernery.detect.settings import Settings, shared_out
from fernery.detect.shapes import Shape, plan_angles, plan_shapes
from fernery.detect.verification import train_network, with_verifier
from fernery.detect.views import Poses
from fernery.io.images import ImageLike
from fernery.labels import write_classes
from fernery.parallel import one_library_thread, ordered_map

_STRUCTURE_POSITIVES = 2500  # a kernel machine's cost grows with the square of this
_FEWEST_TO_VERIFY = 60  # boxes
_STEPS_A_BOX, _STEPS_A_CLASS, _MOST_STEPS = 4, 280, 2000  # of each network; background counts as a class
_GOOD_ENOUGH = 0.98  # in average precision


def train(
    images: Sequence[ImageLike], truth: Annotations, settings: Settings, seed: int, n_jobs: int | None
) -> _core.Archive:
    """The finished detector's arrays."""
    data = WindowSource(images, truth, n_jobs, settings.any_angle)
    cell, shapes = plan_shapes(truth, settings)
    if not shapes:
        data.report_unused(shapes)
    usable = np.concatenate([shape.members for shape in shapes])
    poses = choose_poses(data, _empty_draft(data, "boosted", cell, shapes, settings), usable, settings)
    cell, shapes = plan_shapes(truth, settings, poses)
    unused = data.report_unused(shapes)
    # Background is mined in the views that every class is learned in, so that no view looks like an object.
    common = np.logical_and.reduce([poses.views[shape.label] for shape in shapes])
    if common[2] and not settings.rescore:
        data.views = np.flatnonzero(common)
    data.held_out = hold_out(truth, usable, seed, data.copies.originals)

    def begin(method: str, refine: bool) -> tuple[Draft, list[Shape], list[Positives]]:
        own, size, most = shapes, cell, settings.positives
        if method == "structure":
            # HOG's cells are twice as large, unless that would leave an object only a few.
            factor = 2 if min(np.prod(shape.object_size) for shape in shapes) >= 7**2 else 1
            own, size, most = [s.for_hog(factor) for s in shapes], factor * cell, _STRUCTURE_POSITIVES
        draft = _empty_draft(data, method, size, own, settings)
        positives, framings = cut_positives(data, draft, own, poses, shared_out(most, len(own)), seed)
        if refine:
            jobs = [(f, p.objects, s.turns) for f, p, s in zip(framings, positives, own, strict=True)]
            draft = _with_refiners(draft, jobs, n_jobs)
        return draft, own, positives

    if settings.method == "structure":
        from fernery.detect.structure_stages import train_structure_detector

        learned = train_structure_detector(data, *begin("structure", settings.refine), settings, seed)
    else:
        learned = train_cascades(data, *begin(settings.method, settings.refine), settings, seed)
    trial = Trial.of(learned.trial, data, settings) if data.held_out[truth.owners()[usable]].any() else None
    draft, trial = _verified(data, shapes, poses, learned, trial, settings, seed)
    archive = draft.archive
    if trial is not None:
        archive["calibration"], archive["expected"] = trial.calibration(), np.array(trial.expectation())
    if settings.rescore and settings.method != "structure":
        from fernery.detect.structure_stages import train_second_stage

        second = train_second_stage(data, *begin("structure", False), learned.mined, settings, seed)
        archive.put_section("second", second.archive)
    archive["unused_boxes"] = np.array(unused, np.int64).reshape(-1, 2)
    return archive


def _verified(
    data: WindowSource,
    shapes: Sequence[Shape],
    poses: Poses,
    learned: Learned,
    trial: Trial | None,
    settings: Settings,
    seed: int,
) -> tuple[Draft, Trial | None]:
    """The draft and its trial, with a verifier if one is asked for or helps.

    A network needs many examples, so by default it is tried only where flipped copies multiply the boxes.
    """
    labels = data.truth.labels[~data.truth.ignored]
    promising = (
        settings.method == "boosted"
        and poses.views[labels, 2].sum() >= _FEWEST_TO_VERIFY
        and trial is not None
        and trial.average_precision() < _GOOD_ENOUGH
    )
    if not (promising if settings.verify is None else settings.verify):
        return learned.draft, trial
    # The first round's background is random, and one shape's is enough of it.
    mistakes = [learned.mined[0][0], *(found for rounds in learned.mined for found in rounds[1:])]
    steps = min(_STEPS_A_BOX * len(labels), _STEPS_A_CLASS * (len(poses.views) + 1), _MOST_STEPS)
    first = train_network(data, ~data.held_out, learned.draft, poses, mistakes, steps, seed)
    if trial is not None:
        plain, trial = trial, Trial.of(with_verifier(learned.trial, shapes, first, first), data, settings)
        mean, error, _ = trial.expectation()
        if settings.verify is None and mean + error < plain.average_precision():
            return learned.draft, plain
    second = train_network(data, np.ones_like(data.held_out), learned.draft, poses, mistakes, steps, seed + 1)
    return with_verifier(learned.draft, shapes, first, second), trial


def _empty_draft(
    data: WindowSource, method: str, cell: int, shapes: Sequence[Shape], settings: Settings
) -> Draft:
    """The pyramid and the windows, with no scorers."""
    archive, hog = _core.Archive(), method == "structure"
    archive.put_text("method", method)
    write_classes(archive, data.truth.classes)
    data.range.write(archive, "range")
    for name, value in {
        "colours": data.colours,
        "cell": cell,
        "levels_per_octave": settings.levels_per_octave,
        "levels_per_base": 1 if hog else settings.levels_per_base,
        "means": 0 if hog else settings.means,
        "shapes": len(shapes),
    }.items():
        archive[name] = np.int32(value)
    archive["threshold"], archive["overlap"] = np.float32(0.5), np.float32(settings.overlap)
    if settings.any_angle:
        archive["angles"] = np.int32(plan_angles(shapes))
    for number, shape in enumerate(shapes):
        archive.put_section(f"shape/{number}", shape.archive())
    return Draft(archive)


def _with_refiners(draft: Draft, jobs: Sequence[tuple[Framings, int, bool]], n_jobs: int | None) -> Draft:
    with one_library_thread():
        for shape, arrays in enumerate(
            ordered_map(fit_refiner, jobs, n_jobs, "fitting boxes", libraries=True)
        ):
            draft = draft.with_arrays(shape, arrays)
    return draft
