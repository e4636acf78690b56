"""A detector's training, from start to end."""

from collections.abc import Sequence

import numpy as np

from fernery import _core
from fernery.datasets.annotations import Annotations
from fernery.detect.cascades import train_cascades
from fernery.detect.draft import Draft
from fernery.detect.examples import WindowSource
from fernery.detect.mirroring import mirrored_classes
from fernery.detect.positives import Positives, cut_positives
from fernery.detect.refinement import fit_refiner
from fernery.detect.settings import Settings, shared_out
from fernery.detect.shapes import Shape, plan_shapes
from fernery.io.images import ImageLike
from fernery.labels import write_classes
from fernery.parallel import one_library_thread, ordered_map

_STRUCTURE_POSITIVES = 2500  # a kernel machine's cost grows with the square of this


def train(
    images: Sequence[ImageLike], truth: Annotations, settings: Settings, seed: int, n_jobs: int | None
) -> _core.Archive:
    """The finished detector's arrays."""
    data = WindowSource(images, truth, n_jobs)
    cell, shapes = plan_shapes(truth, settings)
    unused = data.report_unused(shapes)
    mirrored = mirrored_classes(data, shapes, settings.mirror)

    def begin(method: str) -> tuple[Draft, list[Shape], list[Positives]]:
        own, size, most = shapes, cell, settings.positives
        if method == "structure":
            # HOG's cells are twice as large, unless that would leave an object only a few.
            factor = 2 if min(np.prod(shape.object_size) for shape in shapes) >= 7**2 else 1
            own, size, most = [s.for_hog(factor) for s in shapes], factor * cell, _STRUCTURE_POSITIVES
        draft = _empty_draft(data, method, size, own, settings)
        return draft, own, cut_positives(data, draft, own, mirrored, shared_out(most, len(own)), seed)

    draft, own, positives = begin(settings.method)
    if settings.refine:
        draft = _with_refiners(draft, positives, n_jobs)
    if settings.method == "structure":
        from fernery.detect.structure_stages import train_structure_detector

        archive = train_structure_detector(data, draft, own, positives, settings, seed).archive
    else:
        draft, mistakes = train_cascades(data, draft, own, positives, settings, seed)
        archive = draft.archive
        if settings.rescore:
            from fernery.detect.structure_stages import train_second_stage

            archive.put_section(
                "second", train_second_stage(data, *begin("structure"), mistakes, settings, seed).archive
            )
    archive["unused_boxes"] = np.array(unused, np.int64).reshape(-1, 2)
    return archive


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
    for number, shape in enumerate(shapes):
        archive.put_section(f"shape/{number}", shape.archive())
    return Draft(archive)


def _with_refiners(draft: Draft, positives: Sequence[Positives], n_jobs: int | None) -> Draft:
    with one_library_thread():
        for shape, arrays in enumerate(
            ordered_map(fit_refiner, positives, n_jobs, "fitting boxes", libraries=True)
        ):
            draft = draft.with_arrays(shape, arrays)
    return draft
