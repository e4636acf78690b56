"""The channels and each method's scorer against naive formulas, at every SIMD level."""

import numpy as np
import pytest
from scipy import ndimage

from features.formulas import naive_orientation_channels
from fernery import _core
from fernery.detect.draft import Draft
from fernery.detect.parts import place_parts
from fernery.detect.shapes import REACH, Shape, group_aspects
from fernery.detect.structure import StructureTrainer
from fernery.kernels import Structures, structure_kernel

ONE_THREAD = _core.Execution(1)


def draft_of(method, columns, rows, levels_per_octave=8):
    archive = _core.Archive()
    archive.put_text("method", method)
    archive.put_texts("classes", ["a"])
    _core.PixelRange().write(archive, "range")
    means = 0 if method == "structure" else 2
    for name, value in {
        "colours": 3,
        "cell": 4,
        "levels_per_octave": levels_per_octave,
        "means": means,
    }.items():
        archive[name] = np.int32(value)
    archive["levels_per_base"] = archive["shapes"] = np.int32(1)
    archive["threshold"] = archive["overlap"] = np.float32(0.5)
    archive.put_section("shape/0", Shape(0, [], [], False, (columns - 2, rows - 2), 1, 0, 0).archive())
    return Draft(archive)


def test_channels_match_their_formula(hooks, simd_level):
    image = ndimage.zoom(np.random.default_rng(0).integers(0, 256, (26, 45, 3), np.uint8), (4, 4, 1), order=1)
    draft = draft_of("boosted", 45, 26, levels_per_octave=1)
    # Seeds draw the scale of the channels, which is never finer than the image's own.
    windows = [draft.native.cut(image, 0, (0, 0, 0, 0), 0, [(4, 4, 176, 100)], seed)[0] for seed in range(6)]

    luv = ndimage.convolve(
        np.dstack(hooks.luv(image)),
        np.outer([1, 2, 1], [1, 2, 1])[..., None] / 16,
        mode="nearest",
    )
    planes = np.dstack([luv, *naive_orientation_channels(luv, 6)])
    blocks = planes.reshape(52, 2, 90, 2, 9).mean(axis=(1, 3))
    blocks[..., 3:] /= (
        ndimage.gaussian_filter(blocks[..., 3:].sum(2), 1, mode="nearest", truncate=3)[..., None] + 2.7
    )
    padded = np.pad(blocks, ((1, 1), (1, 1), (0, 0)), "edge")
    taps = np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 64
    cells = sum(taps[y, x] * padded[y : y + 52 : 2, x : x + 90 : 2] for y, x in np.ndindex(4, 4))
    wanted = np.dstack(
        [
            1.27 * cells[..., 0],
            0.8 * cells[..., 1:3] + 60,
            110 * cells[..., 3:] ** 0.5,
            90 * cells[..., 3:].sum(2) ** 0.5,
        ]
    )
    assert min(np.abs(window - wanted.clip(0, 127).swapaxes(1, 2)).max() for window in windows) < 2.5


def random_windows(draft_planes, columns, rows, count=60):
    """Two classes that differ in one region."""
    windows = np.random.default_rng(0).integers(0, 90, (2, count, rows, draft_planes, columns), np.uint8)
    windows[0, :, 3:6, :, 3:5] += 12
    return windows


def differences(windows, pairs):
    """Windows × pairs, for pairs packed as in a model file."""
    planes = [windows.astype(int)]
    for step in (1, 2):
        across = (planes[-1] + np.roll(planes[-1], -step, 3)) // 2
        planes.append((across + np.roll(across, -step, 1) + 1) // 2)
    cells = np.concatenate([*planes, 0 * windows[:, :, :1]], axis=2)
    words = pairs.reshape(-1, 2)
    values = cells[:, words >> 24, words & 0xFFFF, words >> 16 & 0xFF]
    return values[..., 0] - values[..., 1]


def test_bayes_ferns_sum_their_smoothed_log_ratios(simd_level):
    draft, (objects, background) = draft_of("bayes", 9, 7), random_windows(10, 9, 7)
    scorer = draft.native.count_ferns(0, objects, background[:40], 8, 3, 0, ONE_THREAD)
    scorer["floors"] = np.zeros(2, np.int16)
    codes = [
        (differences(w, scorer["ferns/tests"]) > 0).reshape(-1, 8, 3) @ [1, 2, 4]
        for w in (objects, background[:40])
    ]
    likely = [((own[..., None] == np.arange(8)).sum(0) + 1) / (len(own) + 8) for own in codes]
    np.testing.assert_allclose(scorer["votes"], 16 * np.log(likely[0] / likely[1]), atol=0.51)
    sums = scorer["votes"][np.arange(8), codes[0]].sum(1)
    np.testing.assert_array_equal(draft.with_scorer(0, scorer).explain(0, objects, 1)[:, -1], sums)


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_boosting_lowers_its_loss_and_is_the_same_at_every_level(simd_level, depth):
    draft, (objects, background) = draft_of("boosted", 9, 7), random_windows(10, 9, 7)
    settings = _core.detect.BoostSettings()
    settings.trees, settings.depth = 16, depth
    scorer = draft.native.boost_trees(0, objects, background, 500, settings, ONE_THREAD)
    scorer["floors"] = np.zeros(4, np.int16)
    sums = [draft.with_scorer(0, scorer).explain(0, windows, 1) for windows in (objects, background)]
    loss = np.exp(-sums[0] / 128).mean(0) + np.exp(sums[1] / 128).mean(0)
    assert (np.diff(loss) < 0).all()
    assert np.mean([sums[0][:, -1] > 0, sums[1][:, -1] < 0]) > 0.95
    _core.set_simd_level("baseline")
    np.testing.assert_array_equal(draft.with_scorer(0, scorer).explain(0, objects, 1), sums[0])


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf"])
def test_a_structure_model_scores_as_its_svm_does(simd_level, kernel):
    from sklearn.svm import SVC

    draft, (objects, background) = draft_of("structure", 10, 9), random_windows(31, 10, 9, 20)
    trainer = StructureTrainer(draft, 0, objects, background, 0.1, 0, 1)
    pieces, rows = [(0, 0, 6, 5), (0, 1, 2, 4), (3, 0, 6, 2)], np.arange(40)
    trained_at = np.random.default_rng(0).integers(-REACH, REACH + 1, (40, 2, 2))
    shifts, scores = trainer._explain(trainer._solve(pieces, rows, trained_at, kernel)[0])

    def structures(moves):
        windows = np.concatenate([objects, background]) / _core.detect.HOG_CELL_SCALE
        corners = np.concatenate([np.zeros((40, 1, 2), int), moves], axis=1) + REACH
        whole, *parts = (
            [w[y + y0 : y + y1, :, x + x0 : x + x1] for w, (x, y) in zip(windows, corners[:, i], strict=True)]
            for i, (x0, y0, x1, y1) in enumerate(pieces)
        )
        return Structures(whole, parts, moves)

    machine = SVC(C=0.1, kernel="precomputed").fit(
        structure_kernel(structures(trained_at), base=kernel), rows < 20
    )
    wanted = machine.decision_function(
        structure_kernel(structures(shifts), structures(trained_at), base=kernel)
    )
    np.testing.assert_allclose(scores, wanted, atol=5e-3)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(("cells", "size"), [((15, 8), (4.1, 11.8)), ((11, 11), (7, 7))])
def test_parts_are_symmetric_apart_and_cover_the_object(count, cells, size):
    parts = place_parts(np.random.default_rng(count).random(cells), size, count)
    cover = np.zeros(cells, int)
    for x0, y0, x1, y1 in parts:
        cover[y0:y1, x0:x1] += 1
    assert (len(parts), cover.max()) == (count, 1)
    assert (cover == cover[:, ::-1]).all()
    assert cover.sum() >= 0.6 * size[0] * size[1]


def test_boxes_of_mixed_shapes_get_a_window_each():
    spread = np.random.default_rng(0).normal(0, 0.1, 30)
    assert len(group_aspects(spread)) == 1
    assert [len(group) for group in group_aspects(np.r_[spread, spread, [1.8] * 5, -2])] == [60, 5]
    assert [len(group) for group in group_aspects(spread + np.repeat([-1, 1], [10, 20]))] == [10, 20]


def test_a_small_cache_reaches_the_svm_of_all_the_examples(monkeypatch):
    draft, (objects, background) = draft_of("structure", 6, 6), random_windows(31, 6, 6, 400)
    objects = np.maximum(objects, background[0] // 2)

    def filters(cache):
        monkeypatch.setattr("fernery.detect.structure._CACHE", cache)
        return StructureTrainer(draft, 0, objects, background, 0.1, 0, 1).whole_window()["filters"]

    assert np.corrcoef(filters(100), filters(800))[0, 1] > 0.98
