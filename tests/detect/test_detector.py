"""The detector as users meet it."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

import fernery
from conformance.checks import in_forked_child, peak_memory_under
from fernery.evaluation import box_iou, detection_scores

FIXTURE = Path(__file__).parents[1] / "fixtures" / "detector.fern"


def test_a_few_boxes_of_two_classes_are_enough_at_the_default_threshold(detector, testing):
    images, boxes, labels = testing
    found = detector.predict(images)
    assert detector.classes_.tolist() == ["snail", "toadstool"]
    assert detector.score(images, boxes, labels) > 0.9
    for curve in detection_scores(found, boxes, labels).curves.values():
        assert min(curve.at(0.5)) > 0.8
    for one in found:
        assert one.parts is None
        assert (np.diff(one.scores) <= 0).all()
        assert ((one.scores >= 0.5) & (one.scores <= 1)).all()
        assert ((one.boxes >= 0) & (one.boxes <= (128, 96, 128, 96))).all()


def test_a_threshold_only_cuts_the_list_and_is_saved(detector, testing, tmp_path):
    everything = detector.detect(testing[0][0], 0)
    middle = float(everything.scores[:2].mean())
    copy = fernery.Detector.from_archive(detector.to_archive()).set_params(threshold=middle)
    copy.save(tmp_path / "m.fern")
    np.testing.assert_array_equal(
        fernery.load(tmp_path / "m.fern").detect(testing[0][0]).boxes, everything.boxes[:1]
    )
    with pytest.raises(ValueError, match="threshold"):
        copy.set_params(threshold=2).predict(testing[0])


def test_an_image_smaller_than_the_window_has_no_detections(detector, testing):
    assert detector.detect(testing[0][0][:10], 0).boxes.shape == (0, 4)


def tiled(testing, down, across):
    image, boxes = testing[0][0], testing[1][0]
    corners = np.mgrid[:across, :down].reshape(2, -1).T * image.shape[1::-1]
    return np.tile(image, (down, across, 1)), (np.tile(corners, 2)[:, None] + boxes).reshape(-1, 4)


def test_tiles_lose_and_repeat_no_object(detector, testing):
    image, boxes = tiled(testing, 6, 10)
    matches = box_iou(detector.detect(image).boxes, boxes) > 0.5
    assert (matches.sum(axis=0) == 1).all()


@pytest.mark.slow
def test_thousands_of_objects_in_a_huge_image_take_under_a_gigabyte(detector, testing):
    def check(say):
        image, boxes = tiled(testing, 86, 64)
        with peak_memory_under(2**30):
            assert len(detector.detect(image)) == pytest.approx(len(boxes), rel=0.3)

    in_forked_child(check, seconds=600)


def snails(scenes):
    images, boxes, labels = scenes
    return images, [own[np.equal(names, "snail")] for own, names in zip(boxes, labels, strict=True)]


@pytest.mark.parametrize(
    ("settings", "parts"),
    [
        ({"preset": "paper"}, None),
        ({"preset": "best", "n_estimators": 32}, 4),
        pytest.param({"method": "structure", "parts": 3}, 3, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_every_method_finds_the_objects(training, testing, settings, parts):
    model = fernery.Detector(**settings, refine=False, n_jobs=1).fit(*snails(training))
    model = fernery.Detector.from_archive(model.to_archive())
    assert model.score(*snails(testing)) > 0.8
    found = model.detect(testing[0][0], 0)
    if parts is not None:
        assert found.parts.shape == (len(found), parts, 4)
        assert box_iou(found.parts[0], found.boxes[0]).max() > 0


def test_tiny_boxes_are_named_and_change_no_window(training):
    images, boxes = snails(training)
    boxes[2] = np.vstack([boxes[2], (5, 5, 8, 9)])
    with pytest.warns(UserWarning, match=r"1 of \d+ boxes.*images\[2\] \(5, 5, 8, 9\)"):
        model = fernery.Detector(n_estimators=4, refine=False).fit(images, boxes)
    assert model.unused_boxes_.tolist() == [[2, len(boxes[2]) - 1]]
    assert model.smallest_objects_[0][2] > 14


def arrows(seed):
    """A grey picture of an arrow to the left and one to the right."""
    generator, picture, boxes = np.random.default_rng(seed), Image.new("L", (100, 48), 60), []
    for left, way in zip(generator.permutation([4, 54]), (-1, 1), strict=True):
        x, y = generator.integers(0, 14, 2) + np.array([left + 13, 16])
        ImageDraw.Draw(picture).polygon(
            [(x - 12 * way, y - 12), (x + 12 * way, y), (x - 12 * way, y + 12)], 200
        )
        boxes.append((x - 12, y - 12, x + 13, y + 13))
    return np.array(picture), boxes, [7, 9]


def test_classes_that_mirror_each_other_are_told_apart():
    images, boxes, labels = zip(*map(arrows, range(10)), strict=True)
    model = fernery.Detector(n_estimators=16, refine=False).fit(images[:5], boxes[:5], labels[:5])
    assert model.classes_.tolist() == [7, 9]
    assert model.score(images[5:], boxes[5:], labels[5:]) > 0.95


@pytest.mark.parametrize(
    ("boxes", "labels", "message"),
    [
        ([[(0, 0, 20, 20)]], None, "2 images but 1"),
        ([[], []], None, "no boxes"),
        ([[(30, 0, 20, 20)], []], None, r"boxes\[0\]"),
        ([[], [(0, 0, np.nan, 20)]], None, r"boxes\[1\]"),
        ([[(0, 0, 20)], []], None, "shape"),
        ([[(0.1, 0.1, 0.5, 0.5)], []], None, "in pixels"),
        ([[(500, 0, 520, 20)], []], None, "outside its 128 x 96"),
        ([[(0, 0, 20, 20)], []], [["a", "b"], []], r"labels\[0\] has 2"),
    ],
)
def test_bad_boxes_are_explained(training, boxes, labels, message):
    with pytest.raises(ValueError, match=message):
        fernery.Detector().fit(training[0][:2], boxes, labels)


def test_crops_with_no_background_are_explained(training):
    with pytest.raises(ValueError, match="no background"):
        fernery.Detector().fit([training[0][0][:20, :20]] * 3, [[(0, 0, 20, 20)]] * 3)


@pytest.mark.parametrize(
    "settings", [{"method": "boost"}, {"depth": 9}, {"kernel": "cubic"}, {"min_size": 0}]
)
def test_a_bad_setting_is_named(training, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        fernery.Detector(**settings).fit(*training)


def test_the_kept_model_gives_its_recorded_answers(testing, simd_level):
    found = fernery.load(FIXTURE).detect(testing[0][0])
    assert found.labels.tolist() == ["toadstool", "snail"]
    np.testing.assert_allclose(found.boxes, [(87.2, 31.3, 112.3, 65.3), (45.6, 31.5, 87.0, 58.8)], atol=0.5)
    np.testing.assert_allclose(found.scores, [0.996, 0.993], atol=0.005)


def test_a_native_program_gives_the_same_answers(detector, testing, native, tmp_path):
    detector.save(tmp_path / "m.fern")
    Image.fromarray(testing[0][0]).save(tmp_path / "a.ppm")
    rows = np.array(
        [
            line.split()
            for line in native("detect", tmp_path / "m.fern", tmp_path / "a.ppm").stdout.splitlines()
        ]
    )
    found = detector.detect(testing[0][0])
    assert rows[:, 0].tolist() == found.labels.tolist()
    np.testing.assert_allclose(rows[:, 1:].astype(float), np.c_[found.boxes, found.scores], rtol=1e-5)
