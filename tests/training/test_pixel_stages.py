"""The parts of a stage, against naive formulas."""

import numpy as np
import pytest
from scipy import ndimage, special

from fernery import _core
from fernery._core import segment_training as native
from fernery.training.pixels.box_tests import (
    IMAGE,
    TURNS,
    WORDS,
    centred_tests,
    draw_tests,
    image_planes,
    turned_tests,
    word_inputs,
)
from fernery.training.pixels.fusion import fit_fusion
from fernery.training.pixels.networks import fit_networks

HEIGHT, WIDTH = 43, 150
PIXELS = np.argwhere(np.ones((HEIGHT, WIDTH)))[:, ::-1]


@pytest.fixture
def image():
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(HEIGHT, WIDTH)), 2)
    return (128 + 30 * noise / noise.std()).astype(np.uint8)


def make_scene(image):
    return native.Scene(image, (0, 0, WIDTH, HEIGHT), [[1, 0]])


def grow(scene, classes, folds):
    tests = draw_tests(np.random.default_rng(0), 60, IMAGE, image_planes(1, range(native.LEVELS)))
    archive, settings, weights = _core.Archive(), native.StageSettings(), np.ones(len(classes), np.float32)
    archive["tests"], values = native.calibrate(tests, scene.respond(tests, PIXELS))
    settings.trees, settings.min_leaf, count = 6, 1, int(classes.max()) + 1
    archive.put_section(
        "networks", fit_networks(values, classes, count, weights, folds, np.random.default_rng(0))
    )
    archive.put_section(
        "forest", native.grow_forest(values, classes, count, weights, folds, settings, _core.Execution(1))
    )
    return archive, values


def naive_logits(networks, values):
    """Networks × (classes - 1) × examples."""
    units = np.maximum(networks["weights"] @ (values // 2).astype(float) + networks["biases"][..., None], 0)
    return networks["outputs"][..., :-1] @ units + networks["outputs"][..., -1:]


@pytest.mark.parametrize("count", [2, 3])
def test_a_lattice_at_any_step_sees_what_training_saw(image, simd_level, count):
    scene, classes = make_scene(image), np.digitize(image, [115, 140][: count - 1]).ravel().astype(np.int32)
    archive, values = grow(scene, classes, np.full(len(classes), native.NO_FOLD, np.int8))
    logits = naive_logits(archive.section("networks"), values).mean(axis=0).reshape(-1, HEIGHT, WIDTH)
    for step_log2 in range(4):
        lattice, nodes = (
            scene.classify(native.Stage(archive), step_log2, []),
            slice(2**step_log2 // 2, None, 2**step_log2),
        )
        expected = classes.reshape(HEIGHT, WIDTH)[nodes, nodes]
        inside = np.s_[:, : expected.shape[0], : expected.shape[1]]
        assert (lattice.posteriors()[inside].argmax(axis=0) == expected).mean() > 0.97
        np.testing.assert_allclose(lattice.posteriors().sum(axis=0), 1, rtol=1e-5)
        assert np.abs(lattice.logits()[inside][1:] - logits[:, nodes, nodes]).mean() < 0.02 * logits.std()


def test_held_out_trees_know_nothing_of_their_fold(image):
    scene, classes = make_scene(image), np.random.default_rng(1).integers(2, size=image.size, dtype=np.int32)
    stage = native.Stage(grow(scene, classes, (PIXELS[:, 0] // native.FOLD_BLOCK).astype(np.int8))[0])
    seen, held_out = (
        scene.classify(stage, 0, folds).posteriors().argmax(axis=0).ravel() for folds in ([], [0, 1, 2])
    )
    assert (seen == classes).mean() > 0.8
    assert (held_out == classes).mean() < 0.54


@pytest.mark.parametrize("count", [2, 7])
def test_networks_follow_their_formula_and_hold_their_fold_out(image, simd_level, count):
    scene, classes = make_scene(image), (image.ravel() // 8 % count).astype(np.int32)
    archive, _ = grow(scene, classes, np.full(len(classes), native.NO_FOLD, np.int8))
    rng, tests = np.random.default_rng(0), archive["tests"].copy()
    tests[:, 1:3] = tests[:, 5:6] = 0  # single pixels, whose bytes a lattice does not interpolate
    archive["tests"], values = native.calibrate(tests, scene.respond(tests, PIXELS))
    archive["networks/weights"] = rng.integers(-128, 128, archive["networks/weights"].shape, np.int8)
    each = naive_logits(archive.section("networks"), values).reshape(native.FOLDS, -1, HEIGHT, WIDTH)
    held_out = np.concatenate([each[3, ..., :64], each[0, ..., 64:128], each[2, ..., 128:]], axis=2)
    for folds, expected in (([], each.mean(axis=0)), ([3, 0, 2], held_out)):
        logits = scene.classify(native.Stage(archive), 0, folds).logits()
        np.testing.assert_allclose(logits[1:], expected, atol=1e-4 * np.abs(each).max())


def test_networks_learn_a_curved_rule_and_nothing_of_their_own_fold():
    rng = np.random.default_rng(0)
    values, folds = (
        rng.integers(256, size=(1, 8000), dtype=np.uint8).repeat(12, 0),
        rng.integers(4, size=8000),
    )
    middle = np.abs(values[0] - 128.0) < 64
    classes = np.where(folds == 1, 2, middle).astype(np.int32)
    networks = fit_networks(values, classes, 3, np.ones(8000, np.float32), folds.astype(np.int8), rng)
    logits = naive_logits(networks, values)
    assert ((logits.mean(axis=0)[0] > 0) == middle).mean() > 0.9
    third = special.softmax(np.pad(logits, [(0, 0), (1, 0), (0, 0)]), axis=1)[:, 2].mean(axis=1)
    np.testing.assert_allclose(third, [1 / 3, 0, 1 / 3, 1 / 3], atol=0.06)


def test_fusion_follows_its_formula(image, simd_level):
    rng = np.random.default_rng(0)
    own, earlier = np.moveaxis(rng.dirichlet([0.3] * 3, (2, HEIGHT, WIDTH)), 3, 1)
    logits, terms = rng.normal(size=own.shape), rng.normal(size=(2, 2, 3, 3))
    refinement, weights, biases = (
        _core.Archive(),
        np.float32([1.5, 0.4, 0.6, 1, -2, 0.5]),
        np.float32([0, 1, -1]),
    )
    refinement["passes"], refinement["sharpness"] = np.int32(0), np.float32(0)
    refinement["weights"], refinement["biases"] = weights, biases
    lattice = native.Lattice(0, own, logits)
    make_scene(image).refine(lattice, refinement, native.Lattice(0, earlier), terms)
    grid = np.moveaxis(terms @ weights[3:] + biases, 2, 0)
    prior = ndimage.zoom(grid, (1, HEIGHT / 2, WIDTH / 2), order=1, mode="nearest", grid_mode=True)
    logs = 1.5 * np.log(own + native.POSTERIOR_FLOOR) + 0.6 * np.log(earlier + native.POSTERIOR_FLOOR)
    np.testing.assert_allclose(
        lattice.posteriors(), special.softmax(logs + 0.4 * logits + prior, axis=0), atol=2e-4
    )


def test_smoothing_and_interpolation_stop_at_edges():
    right = np.broadcast_to(np.arange(WIDTH) >= 73, (HEIGHT, WIDTH))
    scene = make_scene(right * np.uint8(200))
    lattice = native.Lattice(2, np.stack([~right, right])[:, ::4, 2::4].repeat([1] * 36 + [2], axis=2))
    blind, guided = (scene.interpolate(lattice, PIXELS, s)[:, 1].reshape(right.shape) for s in (0, 0.1))
    np.testing.assert_allclose(blind[5, 70:75], [0, 0.25, 0.5, 0.75, 1])
    np.testing.assert_allclose(guided, right, atol=1e-3)
    scene.smooth(lattice, 1, 1)
    np.testing.assert_allclose(lattice.posteriors()[1, 5, 15:22], [0, 0, 0, 1, 1, 1, 1], atol=1e-3)
    scene.smooth(lattice, 0, 0)
    np.testing.assert_allclose(lattice.posteriors()[1, 5, 16:20], [0, 1 / 3, 2 / 3, 1], atol=1e-3)


def test_fusion_gives_contrary_evidence_no_weight():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(3, 2, 4000)).astype(np.float32)
    classes = (evidence[1] - evidence[0] - evidence[2] + rng.gumbel(size=(2, 4000))).argmax(axis=0)
    weights = fit_fusion(evidence, classes, np.ones(4000, np.float32)).weights
    assert weights[0] == weights[2] == 0
    assert weights[1] > 0.4


@pytest.mark.parametrize("step_log2", [0, 2])
def test_specks_are_the_short_connected_regions(step_log2):
    noise = ndimage.gaussian_filter(np.random.default_rng(step_log2).normal(size=(3, 61, 131)), (0, 1, 1))
    noise[0, 30] = 9
    labels, expected = noise.argmax(axis=0), np.zeros(noise.shape[1:], int)
    for label in range(3):
        regions, _ = ndimage.label(labels == label, np.ones((3, 3)))
        for number, box in enumerate(ndimage.find_objects(regions), 1):
            inside = regions == number
            is_short = max(inside[box].shape) << step_log2 <= 96
            expected[inside] = inside.sum() * 4**step_log2 if is_short else native.NO_SPECK
    assert np.array_equal(native.Lattice(step_log2, noise).speck_areas(), expected)


def test_words_follow_their_formula(image, simd_level):
    scene, planes, rng = make_scene(image), word_inputs(1), np.random.default_rng(0)
    scores = rng.normal(0, 0.004, (len(planes) + 1, 16))
    scores[4:-1], scores[-1] = 0, -4096 * scores[0]
    words = _core.Archive()
    words["planes"], words["weights"] = np.int32(planes), scores.astype(np.float32)
    scene.add_words(native.TextureWords(words, 1))

    def cells(values):
        """The next level's."""
        padded = np.pad(values, [(0, 0), (1, 2), (1, 2)], "edge")
        for axis in (1, 2):
            padded = ndimage.correlate1d(padded, np.array([1, 3, 3, 1]) / 8, axis, origin=-1)
        return padded[:, 1:-2:2, 1:-2:2]

    # Level 1 holds the first scale's planes halved, which the tests of level 0 give exactly.
    fine = scene.respond(centred_tests(IMAGE, 0, planes[:4]), PIXELS).reshape(4, HEIGHT, WIDTH)
    logs = (
        np.tensordot(scores[:4].T, np.floor(cells(fine.astype(float)) + 0.5), 1) + scores[-1, :, None, None]
    )
    pooled = cells(special.softmax(logs * np.log(2), axis=0))
    for level in (2, 3):
        places = (PIXELS.T[::-1] + 0.5) / 2**level - 0.5
        expected = [
            ndimage.map_coordinates(np.sqrt(word), places, order=1, mode="nearest") for word in pooled
        ]
        found = scene.respond(centred_tests(WORDS, level, range(16)), PIXELS) / 16383
        np.testing.assert_allclose(found, expected, atol=0.01)
        assert found.std(axis=1).max() > 0.05
        pooled = cells(pooled)


def test_a_quarter_turn_changes_no_word():
    image = np.uint8(128 + 150 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(64, 64)), 1.5))
    planes, words, pixels = word_inputs(1), _core.Archive(), np.argwhere(np.ones((64, 64)))[:, ::-1]
    scores = np.random.default_rng(1).normal(0, 0.002, (len(planes) + 1, 8))
    scores[-1] = -4096 * (scores[0] + scores[4])
    words["planes"], words["weights"] = np.int32(planes), scores.astype(np.float32)
    maps = []
    for turns in (0, 1):
        scene = native.Scene(np.rot90(image, turns), (0, 0, 64, 64), [[1, 0]])
        scene.add_words(native.TextureWords(words, 1))
        found = scene.respond(centred_tests(WORDS, 2, range(8)), pixels).reshape(8, 64, 64)
        maps.append(np.rot90(found, -turns, (1, 2)) / 16383)
    assert maps[0].std(axis=(1, 2)).max() > 0.05
    np.testing.assert_allclose(*maps, atol=0.01)


def test_fusion_recovers_the_weights_that_made_the_labels():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(2, 4, 20000)).astype(np.float32)
    scores = 1.5 * evidence[0, :3] + 0.7 * evidence[1, :3] + np.array([[0.5], [0], [-0.5]])
    classes = (scores + rng.gumbel(size=scores.shape)).argmax(axis=0)
    fusion = fit_fusion(evidence, classes, np.ones(20000, np.float32))
    np.testing.assert_allclose([*fusion.weights, *fusion.biases], [1.5, 0.7, 0.5, 0, -0.5, 0], atol=0.06)


@pytest.mark.parametrize("turn", range(TURNS))
def test_turned_tests_respond_as_to_the_turned_image(turn):
    rng = np.random.default_rng(turn)
    image, pixels = rng.integers(256, size=(64, 64, 3), dtype=np.uint8), rng.integers(64, size=(20, 2))
    tests = draw_tests(rng, 200, IMAGE, image_planes(3, range(4)))
    seen, places = image, pixels.copy()
    if turn & 4:
        seen, places = seen.swapaxes(0, 1), places[:, ::-1]
    for axis in (0, 1):
        if turn >> axis & 1:
            seen, places[:, axis] = np.flip(seen, 1 - axis), 63 - places[:, axis]
    original, turned = (native.Scene(own, (0, 0, 64, 64), [[1, 0]] * 3) for own in (image, seen))
    expected = turned.respond(tests, places)
    np.testing.assert_allclose(
        original.respond(turned_tests(tests, 3, turn), pixels), expected, atol=32
    )  # one grey level
    assert turn == 0 or np.abs(original.respond(tests, pixels) - expected).max() > 100
