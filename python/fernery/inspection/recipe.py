"""Training an inspector, step by step. docs/methods/inspect.md gives the reasons."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import inspect as _native
from fernery.inspection.alignment import learn_aligner
from fernery.inspection.framing import choose_frame
from fernery.inspection.held_out import Description, hold_out
from fernery.inspection.projections import learn_projection
from fernery.inspection.screening import Rows, deal, screen
from fernery.inspection.settings import Settings
from fernery.inspection.thresholds import suspect_limit
from fernery.io.images import ImageLike, Pixels, learn_pixel_range, map_images
from fernery.parallel import execution, one_library_thread

_SAMPLED_IMAGES, _SAMPLED_BLOCKS = 24, 8000
# Large images are learned from in smaller numbers, as their descriptions are held.
_HELD_PIXELS, _HELD_AT_LEAST = 2**26, 12


def train(
    images: Sequence[ImageLike],
    defective: NDArray[np.bool_],
    settings: Settings,
    seed: int,
    n_jobs: int | None,
) -> Archive:
    """The model's arrays. The estimator sets the threshold from their scores."""
    good, bad = np.random.default_rng(seed).permutation(np.flatnonzero(~defective)), np.flatnonzero(defective)
    archive = _learn_describer(images, good[:_SAMPLED_IMAGES], settings, seed, n_jobs)
    describer = _native.Describer(archive)
    room = min(settings.max_images, max(_HELD_AT_LEAST, _HELD_PIXELS // int(archive["frame"][:2].prod())))

    describe = partial(_describe, describer)
    described = list(map_images(describe, images, only=good[:room], n_jobs=n_jobs, stage="describing"))
    order, places = deal(described, describer.levels())
    described, trusted = [described[i] for i in order], np.ones(len(order), bool)
    if settings.screen:
        held, trusted = screen(describer, described, n_jobs)
    else:
        held = hold_out(describer, described, trusted, n_jobs)
    typical = max(float(np.median(held.scores()[trusted])), 1)  # that is to score 1
    for section in (held.measures, held.fusion(unit=typical)):
        for name in section.names():
            archive[name] = section[name]

    scores, suspect = np.zeros(len(images), np.float32), np.zeros(len(images), bool)
    scores[good[:room]], suspect[good[:room]] = held.scores()[places] / typical, ~trusted[places]
    del described, held
    rest = np.concatenate([good[room:], bad])
    archive.put_text("kind", "inspector")
    archive["threshold"] = np.float32(1)
    work = partial(_score, _native.Inspector(archive))
    scores[rest] = list(map_images(work, images, only=rest, n_jobs=n_jobs, stage="scoring"))
    if settings.screen:
        suspect[good] |= scores[good] > suspect_limit(scores[good])
    counted = np.concatenate([good[order], good[room:]])
    archive["good_scores"], archive["defect_scores"] = scores[counted[~suspect[counted]]], scores[bad]
    archive["training_scores"], archive["suspects"] = scores, np.flatnonzero(suspect)
    return archive


def _learn_describer(
    images: Sequence[ImageLike], sample: Rows, settings: Settings, seed: int, n_jobs: int | None
) -> Archive:
    archive = Archive()
    learn_pixel_range(images, n_jobs).write(archive, "range")
    each = partial(map_images, n_jobs=n_jobs, stage="sampling")
    shapes = list(each(np.shape, images, only=sample[:9]))
    archive["frame"] = np.array(choose_frame(shapes, settings.size), np.int32)

    thumbnails = np.array(
        list(each(partial(_thumbnail, _native.Describer(archive, projected=False)), images, only=sample))
    )
    with one_library_thread():
        motion, aligner = learn_aligner(thumbnails, settings.motions)
    archive.put_text("motion", motion)
    if aligner is not None:
        archive.put_section("aligner", aligner)

    few = sample[:16]
    work = partial(
        _sample_blocks, _native.Describer(archive, projected=False), _SAMPLED_BLOCKS // len(few), seed
    )
    for level, blocks in enumerate(zip(*each(work, images, range(len(images)), only=few), strict=True)):
        with one_library_thread():
            archive.put_section(
                f"projection{level}", learn_projection(np.concatenate(blocks), archive["frame"][2])
            )
    return archive


# Work for other processes must pickle, which the core's objects do but their methods do not.
def _thumbnail(describer: _native.Describer, pixels: Pixels) -> NDArray[np.float32]:
    return describer.thumbnail(pixels)


def _describe(describer: _native.Describer, pixels: Pixels) -> Description:
    return describer.describe(pixels)


def _sample_blocks(
    describer: _native.Describer, count: int, seed: int, pixels: Pixels, index: int
) -> list[NDArray[np.uint8]]:
    rng = np.random.default_rng([seed, index])
    levels = [
        blocks.reshape(-1, blocks.shape[2]) for blocks in describer.describe(pixels)[1][: describer.levels()]
    ]
    return [blocks[rng.permutation(len(blocks))[:count]] for blocks in levels]


def _score(model: _native.Inspector, pixels: Pixels) -> float:
    return model.score(pixels, execution(1))
