import pickle
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fernery
from fernery.datasets.posters import poster
from fernery.io.images import write_image

FIXTURES = Path(__file__).parents[1] / "fixtures"
PICTURE = poster(0)


def jittered(seed, each=20, classes=6):
    shifts = np.random.default_rng(seed).integers(0, 5, (classes * each, 2))
    labels = np.arange(classes * each) % classes
    corners = shifts + np.column_stack([40 * labels, 30 * labels])
    return np.array([PICTURE[y : y + 32, x : x + 32] for x, y in corners]), labels


PATCHES, LABELS = jittered(0)
OTHERS, OTHER_LABELS = jittered(1)


@pytest.mark.parametrize("combine", ["average", "bayes"])
def test_probabilities_follow_the_formulas(combine, simd_level):
    shuffled = np.random.default_rng(0).permuted(np.tile(np.arange(256, dtype=np.uint8), (90, 1)), axis=1)
    patches, labels = shuffled.reshape(-1, 16, 16), np.arange(70) % 4 % 3
    model = fernery.PatchFerns(ferns=7, bits=5, patch_size=16, smoothing=0, combine=combine, prior=0.5)
    model.fit(patches[:70], labels)
    x0, y0, x1, y1 = np.moveaxis(model.to_archive()["tests/pairs"], 2, 0)
    codes = (patches[:, y0, x0] > patches[:, y1, x1]) @ (1 << np.arange(5))
    counts = np.stack([(codes[70:, None] == codes[:70][labels == c]).sum(1) for c in range(3)], axis=2)
    posteriors = (counts / np.maximum(counts.sum(2, keepdims=True), 1)).mean(1)
    sizes = np.bincount(labels)
    scores = posteriors if combine == "average" else sizes * ((counts + 0.5) / (sizes + 16)).prod(1)
    np.testing.assert_allclose(model.confidence(patches[70:]), posteriors, atol=1e-4)
    np.testing.assert_allclose(model.predict_proba(patches[70:]), scores / scores.sum(1)[:, None], atol=1e-3)


def test_tests_are_normally_distributed():
    pairs = fernery.PatchFerns(ferns=500, spread=0.15).fit(PATCHES, LABELS).to_archive()["tests/pairs"]
    assert pairs.mean() == pytest.approx(15.5, abs=0.2)
    assert pairs.std() == pytest.approx(0.15 * 32, abs=0.2)


@given(st.permutations(range(24)), st.sets(st.integers(0, 24)))
def test_batches_in_any_order_give_the_model_of_one_fit(order, cuts):
    names = np.array(["f", "ee", "d", "cccc", "b", "a"])[LABELS]
    model = fernery.PatchFerns(ferns=8, bits=6)
    for batch in np.split(np.array(order), sorted(cuts - {0})):
        model.partial_fit(PATCHES[batch], names[batch].tolist()).predict(PATCHES[:1])
    whole = fernery.PatchFerns(ferns=8, bits=6).fit(PATCHES[:24], names[:24])
    assert model.to_archive().to_bytes() == whole.to_archive().to_bytes()
    assert np.array_equal(model.predict_proba(OTHERS), whole.predict_proba(OTHERS))


def test_learning_goes_on_after_loading_and_fit_forgets(tmp_path):
    fernery.PatchFerns().fit(PATCHES[LABELS > 2], LABELS[LABELS > 2]).save(tmp_path / "half.fern")
    model = fernery.load(tmp_path / "half.fern").partial_fit(PATCHES[LABELS <= 2], LABELS[LABELS <= 2])
    assert model.score(OTHERS, OTHER_LABELS) == 1
    assert model.fit(PATCHES[:2], LABELS[:2]).classes_.tolist() == [0, 1]


def test_size_gain_and_offset_do_not_matter():
    model = fernery.PatchFerns().fit(PATCHES, LABELS)
    assert model.score([cv2.resize(patch, (45, 70)) for patch in OTHERS], OTHER_LABELS) == 1
    assert np.array_equal(model.predict_proba(OTHERS * 0.01 - 1), model.predict_proba(OTHERS))


@pytest.mark.parametrize("settings", [{"background": False}, {"preset": "paper", "ferns": 100, "bits": 8}])
def test_a_code_never_seen_counts_for_the_background(settings):
    model = fernery.PatchFerns(**settings).partial_fit(PATCHES[LABELS == 0], [True] * 20, [False, True])
    assert model.predict(OTHERS).tolist() == (OTHER_LABELS == 0).tolist()


def test_the_background_is_any_one_of_many_labels():
    model = fernery.PatchFerns(background=2).fit(PATCHES, LABELS)
    shares, others = model.predict_proba(OTHERS), model.classes_ != 2
    assert np.array_equal(shares[:, others], model.confidence(OTHERS)[:, others])
    np.testing.assert_allclose(shares.sum(axis=1), 1, atol=1e-3)
    with pytest.raises(ValueError, match="background is 'none', which is no label"):
        model.set_params(background="none").predict(OTHERS)


def test_0_and_1_are_labels_like_any_others():
    low, high = (fernery.PatchFerns().fit(PATCHES, LABELS % 2 + first) for first in (0, 5))
    assert np.array_equal(low.predict_proba(OTHERS), high.predict_proba(OTHERS))


@pytest.mark.parametrize(
    ("preset", "labels", "background"),
    [("default", [0, 1], 0), ("paper", [-1, 1], -1), ("paper", [0, 2], None)],
)
def test_a_file_without_the_argument_keeps_its_answers(preset, labels, background):
    archive = fernery.PatchFerns(preset=preset).fit(PATCHES, np.take(labels, LABELS % 2)).to_archive()
    archive.put_text("params", f'{{"preset": "{preset}"}}')
    model = fernery.PatchFerns.from_archive(archive)
    found = pickle.loads(pickle.dumps(model)).predict_proba(OTHERS)
    assert np.array_equal(
        found, model.set_params(preset="default", background=background).predict_proba(OTHERS)
    )


def test_a_refused_batch_is_not_counted():
    model = fernery.PatchFerns()
    for batch in (slice(0, None, 2), slice(1, None, 2)):
        with pytest.raises(ValueError, match="all texts or all numbers"):
            model.partial_fit(PATCHES[batch], LABELS[batch], classes=["other"])
        model.partial_fit(PATCHES[batch], LABELS[batch])
    assert pickle.dumps(model) == pickle.dumps(fernery.PatchFerns().fit(PATCHES, LABELS))


def test_the_rule_may_change_after_fitting():
    model = fernery.PatchFerns().fit(PATCHES, LABELS)
    averaged = model.predict_proba(OTHERS)
    bayes = fernery.PatchFerns(combine="bayes").fit(PATCHES, LABELS).predict_proba(OTHERS)
    assert np.array_equal(model.set_params(combine="bayes").predict_proba(OTHERS), bayes)
    assert not np.allclose(averaged, bayes)


@pytest.mark.parametrize(
    ("patches", "labels", "cause"),
    [
        (PATCHES[:2], ["x", "y"], "all texts or all numbers"),
        (PATCHES[:2], [9], "2 examples but 1 labels"),
        ([PATCHES[0], np.full((8, 8), np.nan, np.float32)], [8, 9], r"\[1\].*NaN"),
        (PATCHES[0], [9], "must be a list"),
    ],
)
def test_a_refused_batch_changes_nothing(patches, labels, cause):
    model = fernery.PatchFerns().fit(PATCHES, LABELS)
    before = model.to_archive().to_bytes()
    with pytest.raises(ValueError, match=cause):
        model.partial_fit(patches, labels)
    assert model.to_archive().to_bytes() == before


def test_a_native_program_learns_the_same_counts(native, tmp_path):
    arguments = []
    for index in range(18):
        write_image(tmp_path / f"{index}.ppm", PATCHES[index])
        arguments += [LABELS[index], tmp_path / f"{index}.ppm"]
    confidences = native("patches", tmp_path / "native.fern", *arguments).stdout.split()
    model = fernery.PatchFerns().fit(PATCHES[:17], LABELS[:17])
    assert float(confidences[-1]) == pytest.approx(model.confidence(PATCHES[17:18])[0, 5], abs=1e-5)
    expected = model.partial_fit(PATCHES[17:18], [5]).predict_proba(OTHERS)
    assert np.array_equal(fernery.load(tmp_path / "native.fern").predict_proba(OTHERS), expected)


def test_the_stored_model_gives_its_recorded_answers():
    model = fernery.load(FIXTURES / "patch_ferns.fern")
    y, x = np.indices((32, 32), np.uint8)
    assert model.predict([x * 8, y * 8]).tolist() == ["across", "down"]
    np.testing.assert_allclose(model.confidence([x * 5 + y * 3])[0], [0.608, 0.092], atol=1e-3)
