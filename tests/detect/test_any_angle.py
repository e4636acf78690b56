"""Objects at every angle."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import fernery
from detect.scenes import boards, hooks
from detect.test_scorers import draft_of
from fernery.boxes import boxes_around
from fernery.evaluation import corner_iou

FIXTURE = Path(__file__).parents[1] / "fixtures" / "detector_turned.fern"
QUICK = {"any_angle": True, "n_estimators": 64, "verify": False, "n_jobs": 1}


@pytest.fixture(scope="module")
def turned():
    return fernery.Detector(**QUICK).fit(*hooks(0, 5)[:2])


def angle_errors(model, scenes):
    """Of the whole turn, for each object. Each must be found once, and nothing else."""
    errors = []
    for image, corners, angles in zip(*scenes, strict=True):
        found = model.detect(image)
        overlaps = corner_iou(corners, found.corners)
        assert overlaps.shape == (3, 3)
        assert overlaps.max(axis=1).min() > 0.7
        errors += list(abs((found.angles[overlaps.argmax(axis=1)] - angles + 180) % 360 - 180))
    return errors


def test_corners_teach_each_object_s_whole_angle(turned):
    scenes = hooks(1, 6)
    assert max(angle_errors(turned, scenes)) < 5
    assert turned.score(*scenes[:2]) > 0.95
    found = turned.detect(scenes[0][0])
    x, y = (found.corners[:, 1] - found.corners[:, 0]).T
    np.testing.assert_allclose(np.degrees(np.arctan2(y, x)) % 360, found.angles, atol=0.01)
    np.testing.assert_allclose(boxes_around(found.corners).clip(0, 112), found.boxes, atol=0.01)


def test_upright_boxes_of_one_pose_are_enough():
    images, corners, _ = hooks(0, 5, (0, 0))
    model = fernery.Detector(**QUICK).fit(images, map(boxes_around, corners))
    assert max(angle_errors(model, hooks(1, 6))) < 5


def test_round_objects_keep_their_tight_upright_boxes():
    images, faultless, boxes = boards(0, 8)
    pairs = np.stack([images, faultless], axis=3)
    found = fernery.Detector(**QUICK).fit(list(pairs[:7]), boxes[:7]).detect(pairs[7])
    assert found.angles.tolist() == [0, 0, 0]


def test_turned_tiles_lose_and_repeat_no_object(turned):
    (image,), (corners,), _ = hooks(1, 1)
    places = (corners + 112 * np.mgrid[:12, :2].reshape(2, -1).T[:, None, None]).reshape(-1, 4, 2)
    matches = corner_iou(turned.detect(np.tile(image, (2, 12))).corners, places) > 0.5
    assert (matches.sum(axis=0) == 1).all()


@pytest.mark.parametrize("angle", [0, 30, 200])
def test_a_patch_is_read_along_its_box(angle, simd_level):
    image = np.random.default_rng(0).integers(0, 256, (40, 31, 3), np.uint8)
    patch = draft_of("boosted", 4, 4).native.patches(image, [(2, 10, 17, 20, angle)], 21).reshape(21, 21, 5)
    steps = 1.4 * ((np.arange(21) + 0.5) / 21 - 0.5)
    points = 9 + 14.5j + (15 * steps + 10j * steps[:, None]) * np.exp(1j * np.radians(angle))
    for c in range(3):
        wanted = ndimage.map_coordinates(image[..., c], (points.imag, points.real), float, 1, "nearest")
        np.testing.assert_allclose(patch[..., c], wanted, atol=0.51)
    assert (patch[..., 3:] == np.rint(16 * np.log2([16, 11]))).all()


def test_commands_read_and_write_turned_boxes(cli, tmp_path):
    for part in ("images", "labels"):
        (tmp_path / "data" / part).mkdir(parents=True)
    for number, (image, corners, _) in enumerate(zip(*hooks(0, 3), strict=True)):
        Image.fromarray(image).save(picture := tmp_path / f"data/images/{number}.png")
        np.savetxt(tmp_path / f"data/labels/{number}.txt", np.c_[[0] * 3, corners.reshape(3, 8) / 112], "%g")
    (tmp_path / "small.toml").write_text("n_estimators = 32\nverify = false")
    train = ["train", "detect", tmp_path / "data", "--config", tmp_path / "small.toml", "-o"]
    assert "--any-angle" in cli(*train, tmp_path / "upright.fern").err
    model = tmp_path / "m.fern"
    assert "expected AP" in cli(*train, model, "--any-angle").out

    found = fernery.load(model).detect(picture)
    row = next(csv.DictReader(io.StringIO(cli("predict", model, picture, "--draw", tmp_path / "drawn").out)))
    np.testing.assert_allclose(
        [float(row["angle"]), float(row["corner_y3"])], [found.angles[0], found.corners[0, 3, 1]], atol=0.06
    )
    listing = json.loads(cli("predict", model, picture, "--format", "coco").out)
    np.testing.assert_allclose(
        listing["annotations"][1]["segmentation"][0], found.corners[1].ravel(), atol=0.01
    )
    assert listing["annotations"][1]["area"] == pytest.approx(38 * 20, rel=0.15)
    cli("predict", model, picture, "-o", tmp_path / "found.csv")
    (corners,) = fernery.datasets.read_boxes(tmp_path / "found.csv").corners
    np.testing.assert_allclose(corners, found.corners, atol=0.06)
    assert "of turned boxes" in cli("evaluate", model, tmp_path / "data", "--report", tmp_path / "r.html").out


def test_the_kept_model_gives_its_recorded_answers(simd_level):
    found = fernery.load(FIXTURE).detect(hooks(1, 1)[0][0])
    np.testing.assert_allclose(found.angles, [16.5, 117.9, 255.1], atol=0.5)
    np.testing.assert_allclose(found.scores, [0.994, 0.993, 0.986], atol=0.005)


def test_a_native_program_gives_the_same_corners(native, tmp_path):
    Image.fromarray(image := hooks(1, 1)[0][0]).convert("RGB").save(tmp_path / "a.ppm")
    rows = np.loadtxt(native("detect", FIXTURE, tmp_path / "a.ppm").stdout.splitlines(), usecols=range(6, 15))
    found = fernery.load(FIXTURE).detect(np.dstack([image] * 3))
    np.testing.assert_allclose(rows, np.c_[found.angles, found.corners.reshape(-1, 8)], rtol=1e-4)
