from pathlib import Path

import cv2
import numpy as np
import pytest

import fernery
from fernery.datasets.posters import camera, corner_error, photograph, poster
from fernery.io.images import write_image

FIXTURES = Path(__file__).parents[1] / "fixtures"
REFERENCE, WALL = poster(0), poster(1, 640, 480)


@pytest.fixture(scope="module")
def target():
    return fernery.PlanarTarget().fit(REFERENCE)


def scene(*view, centre=(320, 240)):
    truth = camera(REFERENCE, centre, *view)
    return photograph(REFERENCE, truth, WALL), truth


def error(target, image, truth):
    pose = target.locate(image)
    assert pose is not None
    return corner_error(pose.homography, truth, target.size_)


@pytest.mark.parametrize(
    "view", [(1, 0, 0), (0.25, 130, 10), (2, -100, 20), (1, 200, 70, 30), (0.6, 45, 55, 100)], ids=str
)
def test_found_to_a_fraction_of_a_pixel(target, view, simd_level):
    assert error(target, *scene(*view)) < 0.8


def test_pixel_centres_are_whole(target):
    pose = target.locate(REFERENCE.repeat(2, 0).repeat(2, 1))
    np.testing.assert_allclose(
        pose.corners, [[0.5, 0.5], [640.5, 0.5], [640.5, 480.5], [0.5, 480.5]], atol=0.15
    )
    assert pose.homography[2, 2] == 1
    assert pose.inliers > 50


def test_found_in_thermal_frames():
    reference, (image, truth) = 29000 + REFERENCE.astype(np.uint16), scene(0.8, 40, 20)
    assert error(fernery.PlanarTarget().fit(reference), 29000 + image.astype(np.uint16), truth) < 0.8


def hidden_half(image):
    return np.concatenate([image[:, :320], WALL[:, 320:]], axis=1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: cv2.GaussianBlur(image, (0, 0), 4),
        lambda image: cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 4])[1], 1),
        lambda image: image // 12,
        lambda image: np.uint8(np.random.default_rng(0).normal(image, 40).clip(0, 255)),
        hidden_half,
    ],
    ids=["blur", "jpeg", "dark", "noise", "hidden"],
)
def test_found_in_a_spoilt_image(target, spoil):
    image, truth = scene(1.1, 30, 30)
    assert error(target, spoil(image), truth) < 2


def test_found_partly_outside_the_frame(target):
    assert error(target, *scene(1.3, 10, 20, centre=(30, 400))) < 2


def test_absent_from_similar_pictures_and_from_its_mirror_image(target):
    others = [poster(seed) for seed in range(1, 30)]
    assert target.predict([*others, REFERENCE[:, ::-1], 255 - REFERENCE]) == [None] * 31


def test_other_objects_of_the_same_outline_are_seldom_taken_for_it(data):
    reference, *others = sorted((data / "caltech101/Motorbikes").iterdir())
    assert sum(pose is not None for pose in fernery.PlanarTarget().fit(reference).predict(others)) <= 8


def test_a_large_reference_is_reported_in_its_own_pixels():
    large = cv2.resize(REFERENCE, None, fx=7, fy=7, interpolation=cv2.INTER_CUBIC)
    target = fernery.PlanarTarget(views=40).fit(large)
    image, truth = scene(1.5, 60, 20)
    assert error(target, image, truth @ [[1 / 7, 0, -3 / 7], [0, 1 / 7, -3 / 7], [0, 0, 1]]) < 0.3
    assert target.size_ == (2240, 1680)
    assert (target.keypoints_.max(axis=0) > (2100, 1500)).all()


@pytest.mark.parametrize("preset", ["paper", "best"])
def test_presets(preset):
    target = fernery.PlanarTarget(preset=preset, views=200).fit(REFERENCE)
    assert (len(target.keypoints_) == 400) == (preset == "paper")
    assert error(target, *scene(0.8, 70, 40)) < 0.5


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        (np.full((200, 200), 90, np.uint8), "blank"),
        (np.tile(np.uint8(np.arange(200) % 20 * 12), (200, 1)), "too little texture"),
        (REFERENCE[:20, :30], "30 x 20 pixels"),
    ],
)
def test_a_reference_that_cannot_be_found_is_refused(reference, cause):
    with pytest.raises(ValueError, match=cause):
        fernery.PlanarTarget().fit(reference)


@pytest.mark.parametrize(("name", "value"), [("keypoints", 5000), ("bits", 2.5), ("max_tilt", np.nan)])
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        fernery.PlanarTarget(**{name: value}).fit(REFERENCE)


def test_draw_marks_the_outline_alone(target):
    image, _ = scene(1, 0, 0)
    changed = (target.draw(image, target.locate(image)) != image).any(axis=2)
    assert changed[119:122, 170:470].any(axis=0).all()
    assert not changed[130:350, 170:470].any()
    assert np.array_equal(target.draw(image, None), image)


def test_a_native_program_learns_the_same_target(target, native, tmp_path):
    image, _ = scene(0.7, 100, 40)
    files = [tmp_path / name for name in ("reference.ppm", "target.fern", "scene.ppm", "wall.ppm")]
    for index, pixels in ((0, REFERENCE), (2, image), (3, WALL)):
        write_image(files[index], pixels)
    found, absent = native("find", *files).stdout.splitlines()
    corners = target.locate(image).corners
    np.testing.assert_allclose(np.float64(found.split()), corners.ravel(), atol=0.01)
    assert absent == "absent"
    assert np.array_equal(fernery.load(files[1]).locate(image).corners, corners)


def test_the_stored_model_finds_its_own_picture_turned():
    target = fernery.load(FIXTURES / "planar_target.fern")
    image = np.pad(np.rot90(target.to_archive()["picture"]), 30)
    corners = [[30, 189], [30, 29], [150, 29], [150, 189]]
    np.testing.assert_allclose(target.locate(image).corners, corners, atol=0.2)


def test_a_photographed_wall_is_found_and_another_scene_is_not(data):
    target = fernery.PlanarTarget().fit(data / "oxford/graf/img1.jpg")
    assert error(target, data / "oxford/graf/img6.jpg", np.loadtxt(data / "oxford/graf/H1to6.txt")) < 5
    assert target.predict(sorted((data / "oxford/wall").glob("*.jpg"))) == [None] * 6
