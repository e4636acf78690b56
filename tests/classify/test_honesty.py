"""Specimens, the estimate's interval, and answers for pictures unlike any in training."""

import re
from pathlib import Path
from typing import ClassVar

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import fernery
from classify.scenes import KINDS, parts, plants
from fernery import Classifier
from fernery.classify.labelled_set import Labelling
from fernery.classify.specimens import with_copies
from fernery.evaluation import repeated_splits, split_per_class
from fernery.evaluation.classification import rate_interval
from fernery.io.images import write_image
from fernery.labels import number_groups

PAPER = {"preset": "paper", "roi": False, "augment": False, "cues": "shape360", "tests": "learned"}


def shots(specimens, each):
    """Of ferns, each moved and turned a little."""
    rng, found = np.random.default_rng(0), []
    for image in plants(["fern"] * specimens, 0):
        for degrees, x, y in rng.uniform(-3, 3, (each, 3)):
            move = cv2.getRotationMatrix2D((64, 48), degrees, 1) + np.array([[0, 0, x], [0, 0, y]])
            found.append(cv2.warpAffine(image, move, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT))
    return found


@pytest.mark.parametrize("settings", [{}, PAPER], ids=["default", "paper"])
@pytest.mark.parametrize(
    "groups",
    [None, np.arange(32) // 4, [None] * 8 + list("aaaabbbbccccddddeeeeffff")],
    ids=["found", "given", "both"],
)
def test_shots_of_a_specimen_do_not_vouch_for_labels_that_mean_nothing(settings, groups):
    model = Classifier(**settings).fit(shots(8, 4), np.arange(32) // 16, groups=groups)
    assert (6 if settings else 8) <= model.n_specimens_ <= 8  # edges alone take some ferns for one
    assert model.cv_score_ < 0.85
    assert model.cv_interval_[0] < 0.5


def test_specimens_are_found_without_a_fit():
    images = shots(8, 2)
    images[5] = np.fliplr(images[4])
    groups = ["a"] * 4 + [None] * 12
    found = Classifier().find_specimens(images, np.arange(16) // 8, groups=groups)
    assert found.tolist() == [0, 0, 0, 0, 4, 4, 6, 6, 8, 8, 10, 10, 12, 12, 14, 14]


class Recorder(Classifier):
    """Notes what each split trains and tests on, and learns nothing."""

    seen: ClassVar[list] = []

    def fit(self, images, labels):
        self.seen.append(list(map(id, images)))
        return self

    def predict(self, images):
        self.seen.append(list(map(id, images)))
        return [0] * len(images)


@pytest.mark.parametrize(("each", "per_class"), [(1, 2), (2, 2), (4, 10)], ids=["none", "some", "many"])
def test_splits_test_on_no_copy_of_a_training_image(each, per_class):
    images, labels = shots(8, each), np.arange(8 * each) // (4 * each)
    Recorder.seen.clear()
    assert repeated_splits(Recorder(), images, labels, per_class=per_class, splits=1).copies == 8 * (each - 1)
    train, test = (np.array([list(map(id, images)).index(one) for one in part]) for part in Recorder.seen)
    assert set(labels[test]) == {0, 1}
    assert not set(train // each) & set(test // each)
    if each < 4:
        usual_train, usual_test = split_per_class(labels, per_class)
        assert train.tolist() == usual_train.tolist()
        assert test.tolist() == [one for one in usual_test if one // each not in train // each]


def test_copies_flatter_the_splits_command_only_if_it_is_told_to_keep_them(cli, tmp_path):
    for number, image in enumerate(shots(8, 4)):
        write_image(tmp_path / str(number // 16) / f"{number}.png", image)
    honest, kept = (
        cli("splits", tmp_path, "--per-class", 8, "--repeats", 3, "--no-any-angle", *more)
        for more in ([], ["--keep-copies"])
    )
    rates = [float(re.search(r"rate: +([\d.]+)%", done.out)[1]) for done in (honest, kept)]
    assert rates[0] < 75 < 90 < rates[1]
    assert "24 image(s) repeat others" in honest.err


def test_given_groups_are_taken_at_their_word():
    model = Classifier(any_angle=False).fit(shots(4, 4), np.arange(16) // 8, groups=range(16))
    assert (model.n_specimens_, model.cv_score_) == (16, 1)


def test_a_class_of_one_specimen_is_learned_but_not_tested():
    labels = ["fern", "grass"] * 4
    model = Classifier().fit(plants(labels, 0), labels, groups=labels)
    assert np.isnan([model.cv_score_, *model.cv_interval_]).all()
    assert model.score(plants(labels, 1), labels) >= 0.85


def test_a_group_keeps_its_name_across_updates():
    labels = ["fern", "grass"] * 4
    model = Classifier(updatable=True).fit(plants(labels, 0), labels, groups=list("abababcd"))
    assert model.partial_fit(plants(labels[:2], 1), labels[:2], groups=["a", "e"]).n_specimens_ == 5


def test_cropped_copies_are_found():
    images = plants(KINDS * 4, 0)
    assert Classifier().fit(images + [image[1:, 1:] for image in images], KINDS * 8).n_specimens_ == 12


@given(st.lists(st.integers(1, 4), min_size=6, max_size=12), st.floats(0, 0.6), st.floats(0.01, 100))
def test_specimens_are_found_however_alike_the_class_is(counts, noise, variety):
    rng, owners = np.random.default_rng(0), np.arange(len(counts)).repeat(counts)
    rows = rng.normal(size=(len(counts), 2000))[owners] + noise * rng.normal(size=(len(owners), 2000))
    rows = rows * variety + 0.1
    found = with_copies(Labelling.of(np.zeros(len(rows), int)), lambda some: rows[some] @ rows[some].T)
    np.testing.assert_array_equal(found.specimens, owners)


def test_groups_may_be_texts_numbers_or_missing():
    numbers = number_groups(["a", 1, 1.0, np.int8(1), "a", None, np.nan, ""], 8)
    assert numbers[0] == numbers[4] != numbers[1] == numbers[2] == numbers[3] >= 0
    assert numbers[5:].tolist() == [-1] * 3
    with pytest.raises(ValueError, match="each of the 3 images"):
        number_groups([1, 2], 3)
    with pytest.raises(ValueError, match=r"groups\[1\]"):
        number_groups([1, {}], 2)


@pytest.mark.parametrize("groups", [np.arange(48) // 3, np.arange(48) % 8], ids=["within classes", "across"])
def test_a_split_keeps_each_specimen_on_one_side(groups):
    labels = np.arange(48) // 24
    train, test = split_per_class(labels, 7, 3, groups=groups)
    assert np.bincount(labels[train]).tolist() == [7, 7]
    assert np.bincount(labels[test]).tolist() == [15, 15]
    assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("right", [0, 13, 20])
def test_the_interval_is_wilsons_over_specimens(right):
    interval = rate_interval(right / 20, np.arange(100) // 50, np.arange(100) // 5)
    np.testing.assert_allclose(interval, binomtest(right, 20).proportion_ci(method="wilson"), atol=1e-4)


@pytest.fixture(scope="module")
def sorter():
    return Classifier().fit(parts(["hook", "tee"] * 10, 0), ["hook", "tee"] * 10)


def test_strangers_get_even_shares_and_no_familiarity(sorter):
    known = sorter.assess(parts(["hook", "tee"] * 10, 1))
    strangers = sorter.assess([*parts([None] * 3, 2), np.zeros((96, 96), np.uint8), *plants(KINDS, 0)])
    assert np.mean(known.probabilities.max(axis=1) > 0.8) >= 0.8
    assert 0.3 < known.familiarity.mean() < 0.9
    assert strangers.probabilities.max() < 0.7
    assert strangers.familiarity.max() <= 0.1


def test_familiarity_is_the_share_of_held_out_evidence_below(sorter):
    images, archive = parts(["hook", "tee"], 1), sorter.to_archive().copy()
    archive["familiarity/held_out"] = np.float32([-9, -9, -9, 9])
    archive["familiarity/strange"], archive["familiarity/usual"] = np.float32(8), np.float32(9)
    doubting = Classifier.from_archive(archive)
    assert doubting.familiarity(images).tolist() == [0.75, 0.75]
    assert doubting.predict(images).tolist() == ["hook", "tee"]
    assert doubting.predict_proba(images).max() < 0.51


def test_a_model_with_no_record_says_so():
    old, images = fernery.load(Path(__file__).parents[1] / "fixtures" / "classifier.fern"), parts(["tee"], 0)
    assert np.isnan(old.assess(images).familiarity).all()
    with pytest.raises(ValueError, match="fit it again"):
        old.familiarity(images)


def test_a_large_jpeg_gives_its_arrays_answer_in_its_own_pixels(sorter, tmp_path):
    write_image(tmp_path / "large.jpg", cv2.resize(parts(["tee"], 1)[0], (1603, 1601)))
    paths = [tmp_path / "large.jpg"]
    from_file, from_array = sorter.assess(paths), sorter.assess([fernery.read_image(paths[0])])
    np.testing.assert_allclose(from_file.probabilities, from_array.probabilities, atol=0.05)
    assert from_file.boxes.tolist() == [[0, 0, 1603, 1601]]
