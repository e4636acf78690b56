"""What training decides for itself: the views, the held-out images, the verifier and the scores' scale."""

import numpy as np
import pytest
from scipy.special import expit

import fernery
from detect.scenes import boards, hooks
from detect.test_scorers import draft_of
from fernery.boxes import boxes_around
from fernery.datasets.annotations import annotate
from fernery.detect.calibration import Trial, hold_out
from fernery.detect.examples import WindowSource
from fernery.detect.poses import choose_poses
from fernery.detect.settings import Settings
from fernery.training.views import VIEWS, viewed, viewed_offsets


@pytest.mark.parametrize("view", range(VIEWS))
def test_offsets_follow_the_pixels(view):
    picture = np.zeros((1, 5, 7))
    picture[0, 1, 5] = 1
    seen = viewed(picture, view)[0]
    assert (np.argwhere(seen)[0] - np.array(seen.shape) // 2)[::-1].tolist() == viewed_offsets(
        np.array([2, -1]), view
    ).tolist()


@pytest.mark.parametrize(
    ("degrees", "settings", "wanted"),
    [
        ((0, 360), {}, range(8)),
        ((-10, 10), {}, [0, 4]),
        ((0, 360), {"turn": False}, [0, 4]),
        ((-10, 10), {"turn": True, "mirror": False}, range(4)),
    ],
)
def test_copies_are_turned_only_where_the_objects_are(degrees, settings, wanted):
    images, corners, _ = hooks(0, 12, degrees)
    data = WindowSource(
        [np.dstack([i] * 3) for i in images], annotate(12, map(boxes_around, corners), None, None), 1
    )
    poses = choose_poses(data, draft_of("boosted", 4, 4), np.arange(36), Settings(**settings))
    assert np.flatnonzero(poses.views[0]).tolist() == list(wanted)


def test_a_fifth_is_held_out_but_never_a_class_s_only_image():
    labels = [["common"]] * 30 + [["common", "rare"]] + [[]] * 10
    truth = annotate(41, [[(0, 0, 9, 9)] * len(own) for own in labels], labels, None)
    for seed in range(20):
        held = hold_out(truth, np.arange(32), seed)
        assert (held[:30].sum(), held[30], held[31:].sum()) == (7, False, 2)


def test_calibration_puts_one_half_near_each_class_s_best_f1():
    generator = np.random.default_rng(0)
    labels, log_odds = generator.integers(0, 2, 4000), generator.normal(-2, 3, 4000)
    hits, images = generator.random(4000) < expit(log_odds), generator.integers(0, 40, 4000)
    scan, objects = 0.7 * log_odds + np.array([3, -2])[labels], np.ones((40, 2), int)
    np.add.at(objects, (images, labels), hits)
    trial = Trial(images, labels, np.c_[scan, 0 * scan], hits, objects)
    for label, (gain, _, _, offset) in enumerate(trial.calibration()):
        own = labels == label
        order = np.argsort(-scan[own])
        f1 = 2 * hits[own][order].cumsum() / (np.arange(1, own.sum() + 1) + objects[:, label].sum())
        assert f1[(gain * scan[own] + offset >= 0).sum() - 1] > f1.max() - 0.015
    mean, error, count = trial.expectation()
    assert (0.7 < mean < 0.85, 0.005 < error < 0.03, count) == (True, True, objects.sum())


def test_one_image_cannot_be_held_out(training):
    model = fernery.Detector(n_estimators=8, refine=False).fit(*(column[:1] for column in training))
    assert model.expected_ap_ is None


def test_a_verifier_with_a_faultless_channel_finds_flaws_and_passes_faultless_boards():
    images, faultless, boxes = boards(0, 18)
    pairs = list(np.stack([images, faultless], axis=3))
    model = fernery.Detector(n_estimators=8, verify=True, n_jobs=1).fit(pairs[:10], boxes[:10])
    assert model.score(pairs[10:], boxes[10:]) > 0.95
    assert model.expected_ap_.mean > 0.9
    assert [len(found) for found in model.predict(pairs[10:])] == [3] * 8
    assert not any(map(len, model.predict([np.dstack([board, board]) for board in faultless[10:]])))

    # The networks alone tell a flaw from a spot that belongs there.
    archive = model.to_archive()
    archive["calibration"] = np.float32([[0, 1, 0, 0]])
    assert fernery.Detector.from_archive(archive).score(pairs[10:], boxes[10:]) > 0.95


def test_objects_that_nobody_boxed_do_not_raise_the_threshold():
    images, corners, _ = hooks(0, 12, (0, 0))
    empty = list(np.random.default_rng(0).normal(70, 6, (8, 112, 112)).astype(np.uint8))
    boxes = [boxes_around(own)[:1] for own in corners] + [[]] * 8
    model = fernery.Detector(n_estimators=32, refine=False, n_jobs=1).fit(images + empty, boxes)
    assert model.expected_ap_.mean > 0.9
