from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.model_selection import cross_val_score

import fernery
from classify.scenes import KINDS, overlaps, patterns, plants
from fernery import Classifier
from fernery.datasets import read_labelled
from fernery.evaluation import calibration_error, mean_class_rate, split_per_class


@pytest.fixture(scope="module")
def model():
    return Classifier().fit(plants(KINDS * 8, 0), KINDS * 8)


def test_learns_and_estimates_its_accuracy(model):
    assert model.score(plants(KINDS * 10, 1), KINDS * 10) >= 0.9
    assert model.cv_score_ >= 0.85
    assert not model.searches_windows_
    np.testing.assert_array_equal(model.locate([np.zeros((30, 50), np.uint8)]), [[0, 0, 50, 30]])


@pytest.mark.parametrize(
    "settings", [{"learner": "forest"}, {"preset": "best"}, {"tests": "random", "fern_bits": 5}]
)
def test_other_settings_learn_too(settings):
    assert (
        Classifier(**settings).fit(plants(KINDS * 6, 0), KINDS * 6).score(plants(KINDS * 6, 1), KINDS * 6)
        >= 0.85
    )


@pytest.mark.parametrize("labels", [[0, 1] * 3, [0] * 25 + [1] * 3, [0, 1]], ids=str)
def test_few_and_unequal_images(labels):
    fitted = Classifier().fit(patterns(labels, 0, side=80)[0], labels)
    assert fitted.score(patterns([0, 1] * 6, 1, side=80)[0], [0, 1] * 6) >= 0.9


def test_a_class_of_one_image_among_larger_ones():
    labels = [0, 1] * 6 + [2]
    fitted = Classifier().fit(patterns(labels, 0, side=80)[0], labels)
    assert fitted.score(patterns([0, 1, 2] * 4, 1, side=80)[0], [0, 1, 2] * 4) >= 0.9


@pytest.mark.parametrize("image", [np.zeros((20, 20), np.uint8), *plants(["fern"], 0)], ids=["blank", "fern"])
def test_identical_images_give_even_odds(image):
    assert Classifier().fit([image] * 6, [0, 0, 0, 1, 1, 1]).predict_proba([image]).max() < 0.7


def test_plain_images_are_told_apart_by_their_colour():
    def swatches(seed):
        rng = np.random.default_rng(seed)
        colours = np.tile(60 + 110 * np.eye(3), (10, 1)) + rng.normal(0, 10, (30, 3))
        return (colours[:, None, None] + rng.normal(0, 3, (30, 96, 96, 3))).astype(np.uint8)

    assert Classifier().fit(swatches(0), [0, 1, 2] * 10).score(swatches(1), [0, 1, 2] * 10) >= 0.95


def test_cross_val_score():
    assert cross_val_score(Classifier(), plants(KINDS * 6, 0), KINDS * 6, cv=2).min() > 0.7


def test_shuffled_labels_are_not_flattered():
    images, rng = plants(KINDS * 10, 0), np.random.default_rng(0)
    fits = [Classifier(random_state=seed).fit(images, rng.permutation(KINDS * 10)) for seed in range(5)]
    assert np.mean([fitted.cv_score_ for fitted in fits]) < 0.45
    assert np.mean([fitted.predict_proba(plants(KINDS, 1)).max(axis=1) for fitted in fits]) < 0.55


def test_copies_do_not_vouch_for_each_other():
    images, labels = plants(KINDS * 8, 0), list(np.random.default_rng(0).permutation(KINDS * 8))
    assert Classifier().fit(images * 2, labels * 2).cv_score_ < 0.6


def test_evidence_at_the_edge_is_not_zoomed_past():
    def parts(labels, seed):
        images = np.random.default_rng(seed).normal(128, 12, (len(labels), 96, 96))
        images[np.array(labels) == "flawed", :12] += 60 * np.sin(np.arange(96))
        return images.clip(0, 255).astype(np.uint8)

    labels = ["flawed", "sound"] * 10
    assert Classifier().fit(parts(labels, 0), labels).score(parts(labels, 1), labels) == 1


@pytest.mark.parametrize("channels", [2, 6, 40])
def test_any_channel_can_carry_the_class(channels):
    def stacks(seed):
        images = np.random.default_rng(seed).integers(60, 120, (12, 32, 32, channels), np.uint8)
        images[1::2, 8:24, 8:24, -1] += 100
        return images

    fitted = Classifier().fit(stacks(0), [0, 1] * 6)
    assert fitted.score(stacks(1), [0, 1] * 6) == 1
    with pytest.raises(ValueError, match=rf"images\[0\].* 3 channels.* takes {channels}"):
        fitted.predict(plants(KINDS, 0))


def test_a_model_of_grey_images_ignores_colour():
    colour = plants(KINDS * 4, 0)
    grey = [np.array(Image.fromarray(image).convert("L")) for image in colour]
    fitted = Classifier().fit(grey, KINDS * 4)
    np.testing.assert_allclose(fitted.predict_proba(colour), fitted.predict_proba(grey), atol=0.05)


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, ["a"] * 4, "two classes.*'a'"),
        ({}, ["a", "b"], "4 examples but 2 labels"),
        ({"learner": "fern"}, list("abab"), "did you mean 'ferns'"),
        ({"preset": "fast"}, list("abab"), "preset"),
        ({"n_estimators": 0}, list("abab"), "n_estimators"),
        ({"cues": ["grey"]}, list("abab"), "cues belongs to the published method"),
        ({"updatable": True, "roi": True}, list("abab"), "updatable"),
        ({"any_angle": "yes"}, list("abab"), "any_angle"),
        ({"preset": "paper", "size_cue": True}, list("abab"), "size_cue=True does not go with"),
    ],
)
def test_mistakes_are_named(settings, labels, message):
    with pytest.raises(ValueError, match=message):
        Classifier(**settings).fit(np.zeros((4, 8, 8), np.uint8), labels)


@pytest.mark.parametrize(
    "settings",
    [
        {"any_angle": True, "size_cue": True},
        {"roi": True},
        {"preset": "paper", "roi": False, "n_estimators": 10},
    ],
    ids=str,
)
def test_a_native_program_gives_the_same_answers(native, tmp_path, settings):
    fitted, images = Classifier(**settings).fit(plants(KINDS * 3, 0), KINDS * 3), plants(KINDS, 1)
    fitted.save(tmp_path / "model.fern")
    paths = [tmp_path / f"{number}.ppm" for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    rows = np.array(
        [line.split("\t") for line in native("classify", tmp_path / "model.fern", *paths).stdout.splitlines()]
    )
    probabilities, familiarity, boxes = fitted.assess(images)
    np.testing.assert_array_equal(rows[:, 0], fitted.predict(images))
    np.testing.assert_allclose(
        rows[:, 1:].astype(float), np.c_[probabilities.max(axis=1), boxes, familiarity], rtol=1e-4
    )


@pytest.mark.parametrize("name", ["classifier", "classifier_roi"])
def test_a_stored_model_still_opens(name):
    stored = fernery.load(Path(__file__).parents[1] / "fixtures" / f"{name}.fern")
    images, boxes = patterns([0, 1, 1, 0], 5, side=56)
    probabilities, found = stored.classify(images)
    np.testing.assert_array_equal(stored.predict(images), ["upright", "level", "level", "upright"])
    assert probabilities.max(axis=1).min() > 0.7
    assert name == "classifier" or overlaps(found, boxes).mean() > 0.45


def test_flowers(data):
    images, labels, _ = read_labelled(data / "flowers17")
    images, (train, test) = np.array(images), split_per_class(labels, 20, seed=10)
    fitted = Classifier().fit(images[train], labels[train])
    probabilities = fitted.predict_proba(images[test])
    predicted = fitted.classes_[probabilities.argmax(axis=1)]
    assert mean_class_rate(labels[test], predicted) > 0.92
    assert fitted.cv_score_ == pytest.approx(mean_class_rate(labels[test], predicted), abs=0.05)
    assert calibration_error(probabilities, predicted == labels[test]) < 0.06
