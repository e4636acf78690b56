"""Training the pixel stages: forests and networks on box tests, each stage reading the one before.

Every tree leaves out half of the folds, so each training pixel has posteriors from trees that never saw it.
The next stage is trained on those, and they decide the step, the smoothing, the prior and the stages.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import segment_training as native
from fernery.parallel import execution, one_library_thread
from fernery.training.pixels.blending import fit_blend
from fernery.training.pixels.box_tests import TURNS, Tests, slice_reach, turned_tests
from fernery.training.pixels.crops import cut_crops
from fernery.training.pixels.examples import Examples
from fernery.training.pixels.folds import MANY_IMAGES, Folds, deal_folds
from fernery.training.pixels.held_out import NO_PRIOR, Cascade, CroppedSet, Finished, Notes, Scenes, View
from fernery.training.pixels.lattice_step import choose_step
from fernery.training.pixels.networks import fit_networks
from fernery.training.pixels.pools import draw_pool
from fernery.training.pixels.refinement import EDGE_SHARPNESS, Refinement, fit_refinement
from fernery.training.pixels.skill import accuracy_as_predicted
from fernery.training.pixels.transplants import transplant_dabs
from fernery.training.pixels.words import learn_words

_DEFAULTS = native.StageSettings()
_LEAST_STAGE_GAIN = 0.01  # of the loss, for which a stage is worth its time
_LEAST_PRIOR_GAIN = 0.05  # of the loss, and a little more, so that no prior is kept where all is easy
_NEGLIGIBLE_LOSS = 0.02
_MOST_ACCURACY_LOST = 0.05  # by a stage, on its own training pixels
_LARGE_AREA = 50_000  # labelled pixels of a class
_SURE = 0.9  # a posterior that settles a voxel. Most of a volume is far from any outline.
_SPARSE_DECAY = 0.02


@dataclass(frozen=True)
class Recipe:
    n_trees: int = _DEFAULTS.trees
    max_depth: int = _DEFAULTS.max_depth
    n_candidates: int = _DEFAULTS.candidates
    max_examples: int = 150_000
    stages: int | None = None
    step: int | None = None
    prior: bool | None = None
    words: bool | None = None  # by default, unless every class has a large area in many images
    most_stages: int = 2
    effort: int = 1  # multiplies the tests in a stage's pool and the examples in a tree, and halves the step
    units: int | None = None  # of each network; by default more for more classes
    epochs: int = 4  # of the networks
    relighting: float | None = None  # the logarithm of a gain that changes no class, if that is known
    any_turn: bool = False  # whether no quarter turn or mirror changes a class


class Trained(NamedTuple):
    """`archive` is the core's PixelModel. In each view of `data`, `earlier` is its held-out result."""

    archive: Archive
    data: CroppedSet
    folds: Folds


def train_stages(
    examples: Examples, recipe: Recipe, seed: int, n_jobs: int | None, folds: Folds | None = None
) -> Trained:
    rng, folds, crops = np.random.default_rng(seed), folds or deal_folds(examples), cut_crops(examples)
    notes = [Notes(folds.in_piece(crop), NO_PRIOR, {}) for crop in crops]
    data = CroppedSet(
        crops, notes, Cascade(examples.scaler, Scenes(crops, examples.channels), examples.gap), n_jobs
    )
    archive = Archive()
    grow = partial(_grow_stage, examples, folds, data, recipe, rng)
    most = recipe.stages or recipe.most_stages
    prior = _add_prior(examples, folds, data, recipe, seed)
    with one_library_thread():
        if recipe.words or (recipe.words is None and _needs_words(examples, folds)):
            data.cascade.words = learn_words(data, examples.channels, rng)
        stage = grow()
        if recipe.step is None:
            chosen = choose_step(examples, data, stage, EDGE_SHARPNESS / examples.contrast**2, rng)
            data.cascade.step_log2 = max(0, chosen - (recipe.effort > 1))
        else:
            data.cascade.step_log2 = recipe.step.bit_length() - 1
        refine = partial(fit_refinement, examples, folds, data)
        last = refine(stage)
        if prior is not None and (recipe.prior or last.prior_gain >= _LEAST_PRIOR_GAIN * (last.loss + 0.3)):
            archive.put_section("prior", prior)
        elif prior is not None:
            data.notes = [note._replace(prior=NO_PRIOR) for note in data.notes]
            last = refine(stage)
        data.cascade.stages.append(Finished(stage, last.archive, data.cascade.step_log2))
        if examples.gap and recipe.step is None:  # what is settled pays for a closer look at the rest
            data.cascade.skips_slices = 2**data.cascade.step_log2 >= 1.5 * examples.gap
            data.cascade.step_log2 = max(0, data.cascade.step_log2 - 1)

        while len(data.cascade.stages) < most and (recipe.stages or last.loss > _NEGLIGIBLE_LOSS):
            if last.learned is False:
                break
            stage = grow()
            refinement = refine(stage)
            if not recipe.stages and refinement.loss > (1 - _LEAST_STAGE_GAIN) * last.loss:
                break
            before = accuracy_as_predicted(examples, data)
            data.cascade.stages.append(Finished(stage, refinement.archive, data.cascade.step_log2))
            if accuracy_as_predicted(examples, data) < before - _MOST_ACCURACY_LOST:
                data.cascade.stages.pop()
                break
            last = refinement
        data.cascade.skips_slices &= len(data.cascade.stages) > 1
        if examples.gap:
            data.cascade.blend = fit_blend(examples, folds, data)
    _write(archive, data.cascade, last)
    examples.write(archive)
    return Trained(archive, data, folds)


def _needs_words(examples: Examples, folds: Folds) -> bool:
    """Words make the most of few labels. With many, box tests do as well in less time."""
    # In volumes they would crowd out the tests that look across the slices.
    has_rare_class = bool(examples.areas.sum(axis=0).min() < _LARGE_AREA) and not examples.gap
    return examples.is_sparse or not folds.by_image or has_rare_class


def _add_prior(
    examples: Examples, folds: Folds, data: CroppedSet, recipe: Recipe, seed: int
) -> Archive | None:
    """Trains the prior if it could be of use, and gives each crop its image's held-out scores."""
    possible = folds.by_image and not examples.mask_classes.from_strokes and not examples.gap
    if recipe.prior and not possible:
        raise ValueError(
            f"prior=True needs dense masks of {MANY_IMAGES} or more images, less any copies, and no volumes"
        )
    present = examples.areas[examples.areas.any(axis=1)] > 0
    if not possible or recipe.prior is False or (recipe.prior is None and present.all()):
        return None
    from fernery.training.pixels.prior import train_prior

    archive, terms = train_prior(examples, recipe.effort, seed, data.n_jobs)
    data.notes = [
        note._replace(prior=terms[crop.source]) for crop, note in zip(data.crops, data.notes, strict=True)
    ]
    return archive


def _grow_stage(
    examples: Examples, folds: Folds, data: CroppedSet, recipe: Recipe, rng: np.random.Generator
) -> native.Stage:
    tests, count = draw_pool(examples, data, recipe.effort, rng), len(examples.classes)
    responses, numbers, done = np.empty((len(tests), count), np.int16), [], 0
    # A few images cannot show how much the light will vary, so they are also seen darker and brighter.
    change = np.exp(recipe.relighting or examples.relighting)
    is_varied = folds.by_image and not (examples.is_sparse or recipe.relighting or examples.gap)
    gains = (1.0,) if is_varied else (1.0, 1 / change, change)
    turned = [turned_tests(tests, examples.channels, k) for k in range(TURNS if recipe.any_turn else 1)]
    for crop, parts in data.map(partial(_respond, turned, gains), "measuring boxes"):
        for turn, found in enumerate(parts):
            responses[:, done : done + found.shape[1]] = found
            numbers.append(crop.examples[turn :: len(parts)])
            done += found.shape[1]
    order = np.concatenate(numbers)

    settings = native.StageSettings()
    settings.trees, settings.candidates, settings.max_depth = (
        recipe.n_trees,
        recipe.n_candidates,
        recipe.max_depth,
    )
    share = count // (8 if examples.mask_classes.from_strokes else 4)  # the pixels of a stroke are much alike
    settings.tree_examples = recipe.effort * min(settings.tree_examples, max(share, 4000))
    settings.min_leaf = min(
        max(settings.min_leaf, 16 // examples.class_count), 1 + np.bincount(examples.classes).min() // 50
    )
    settings.seed = int(rng.integers(2**63))
    archive = Archive()
    archive["tests"], values = native.calibrate(tests, responses)
    del responses
    if examples.gap and data.cascade.stages:
        archive["sure"] = np.float32(_SURE)
    if examples.mask_classes.from_strokes:
        values, order = transplant_dabs(examples, tests, values, order, rng)
    classes, of_examples = examples.classes[order], folds.of_examples[order]
    weights = examples.weights(order)
    decay = _SPARSE_DECAY * examples.is_sparse
    labels = (classes, examples.class_count, weights, of_examples)
    archive.put_section("networks", fit_networks(values, *labels, rng, decay, recipe.units, recipe.epochs))
    run = execution(data.n_jobs)
    archive.put_section("forest", native.grow_forest(values, *labels, settings, run))
    return native.Stage(archive)


def _respond(turned: list[Tests], gains: tuple[float, ...], view: View) -> list[NDArray[np.int16]]:
    """Tests × examples for each gain and each version of the tests, among which the examples are dealt."""
    scenes = map(partial(view.seeing, slice_reach(turned[0])), gains)
    ways = ((scene, tests) for scene in scenes for tests in turned)
    pixels, count = view.crop.pixels, len(gains) * len(turned)
    return [scene.respond(tests, pixels[k::count]) for k, (scene, tests) in enumerate(ways)]


def _write(archive: Archive, cascade: Cascade, last: Refinement) -> None:
    finest = cascade.stages[-1].step_log2
    archive["step_log2"], archive["stages"] = np.int32(finest), np.int32(len(cascade.stages))
    if last.learned is not None:
        archive["held_out/learned"] = np.uint8(last.learned)
    if cascade.skips_slices:
        archive["volume/skips"] = np.uint8(1)
    if cascade.blend:
        archive["volume/blend"] = np.float32(cascade.blend[0])
        archive["volume/blend_passes"] = np.int32(cascade.blend[1])
    archive.put_section("words", cascade.words)
    archive["edge_sharpness"] = np.float32(last.edge_sharpness)
    for number, (stage, refinement, step_log2) in enumerate(cascade.stages):
        if step_log2 > finest:
            archive[f"stage{number}/coarser"] = np.int32(step_log2 - finest)
        archive.put_section(f"stage{number}", stage.archive())
        archive.put_section(f"stage{number}", refinement)
