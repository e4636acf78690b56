"""Descriptions that no turn or mirror changes, the choice of them, and the size cue."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import fernery
from classify.scenes import parts
from fernery import Classifier
from fernery._core import ModelError
from fernery.classify import any_angle

KINDS = ["hook", "step", "tee"]


def test_it_learns_every_turn_and_mirror_from_one_pose():
    model = Classifier(any_angle=True).fit(parts(KINDS * 4, 0, degrees=0), KINDS * 4)
    new = parts(KINDS * 5, 1)
    assert model.any_angle_
    assert model.score(new + [image[::-1] for image in new], KINDS * 10) >= 0.95


@pytest.mark.parametrize("trial", [256, 18], ids=["at once", "after a trial"])
def test_parts_at_random_angles_choose_it(monkeypatch, trial):
    monkeypatch.setattr(any_angle, "_TRIAL_IMAGES", trial)
    model = Classifier().fit(parts(KINDS * 8, 0), KINDS * 8)
    assert model.any_angle_
    assert model.score(parts(KINDS * 5, 1), KINDS * 5) >= 0.9


@pytest.mark.parametrize("change", [np.fliplr, np.rot90])
def test_two_classes_that_differ_by_pose_stay_apart_among_turned_ones(change):
    def pictures(count, seed):
        posed = parts(["hook"] * 2 * count, seed, degrees=0)
        return [*posed[:count], *map(change, posed[count:]), *parts(["step"] * count + ["tee"] * count, seed)]

    model = Classifier().fit(pictures(8, 0), np.arange(4).repeat(8))
    assert not model.any_angle_
    assert model.score(pictures(4, 1)[:8], np.arange(2).repeat(4)) == 1


@pytest.mark.parametrize("turned", [False, True])
def test_size_is_a_cue_only_when_asked_for(turned):
    def crops(seed):
        """One picture's worth of detail, enlarged to one of two sizes."""
        images = [
            cv2.resize(image, (24, 24), interpolation=cv2.INTER_AREA) for image in parts(["tee"] * 16, seed)
        ]
        return [cv2.resize(image, (side, side)) for image, side in zip(images, [300, 340] * 8, strict=True)]

    labels = [0, 1] * 8
    blind, seeing = (
        Classifier(any_angle=turned, size_cue=flag).fit(crops(0), labels) for flag in (False, True)
    )
    assert seeing.score(crops(1), labels) == 1
    assert blind.score(crops(1), labels) < 0.85


def test_it_goes_with_regions_and_updates():
    images, new = parts(KINDS * 4, 0), parts(KINDS * 3, 1)
    settings = {"any_angle": True, "size_cue": True}
    assert (
        Classifier(augment=False, **settings)
        .fit(images, KINDS * 4, [(8, 8, 88, 88)] * 12)
        .score(new, KINDS * 3)
        > 0.8
    )
    old = np.arange(12) % 3 < 2
    model = Classifier(updatable=True, **settings).fit(np.array(images)[old], np.array(KINDS * 4)[old])
    assert model.partial_fit(images[2::3], ["tee"] * 4).score(new, KINDS * 3) > 0.8


@pytest.fixture(scope="module")
def stored():
    return fernery.load(Path(__file__).parents[1] / "fixtures" / "classifier_any_angle.fern")


def test_a_stored_model_gives_its_answers(simd_level, stored):
    answers = stored.assess([*parts(["hook", "tee"], 1), np.zeros((96, 96), np.uint8)])
    assert answers.probabilities.argmax(axis=1)[:2].tolist() == [0, 1]
    assert answers.probabilities.max(axis=1)[2] < 0.6
    assert answers.familiarity[2] == 0 < answers.familiarity[:2].max()


@pytest.mark.parametrize("shape", [(1, 1), (16, 193), (5000, 3, 3)])
def test_any_size_gets_an_answer(stored, shape):
    assert np.isfinite(
        stored.predict_proba([np.random.default_rng(0).integers(0, 256, shape, np.uint8)])
    ).all()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("stacked/describer/size_waves", lambda waves: waves[:-1]),
        ("stacked/describer/size_waves", lambda waves: waves * np.nan),
        ("familiarity/gains", lambda gains: gains[:1]),
        ("familiarity/held_out", lambda evidence: evidence[::-1].copy()),
        ("familiarity/held_out", lambda evidence: evidence[:0]),
        ("familiarity/usual", lambda value: -value),
        ("cv_interval", lambda ends: ends[:1]),
    ],
)
def test_a_damaged_model_is_refused(stored, name, damage):
    archive = stored.to_archive().copy()
    archive[name] = damage(archive[name])
    with pytest.raises(ModelError):
        Classifier.from_archive(archive)
