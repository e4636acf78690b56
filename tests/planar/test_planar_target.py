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


def page(seed, shared_down_to=0):
    sheet = np.full((400, 300), 245, np.uint8)
    sheet[15:65, 20:280] = REFERENCE[60:110, :260, 1]
    for y in range(95, 390, 22):
        letters = np.random.default_rng([seed * (y > shared_down_to), y]).choice(
            list("abcdefghijklmnop  "), 25
        )
        cv2.putText(sheet, "".join(letters), (20, y), cv2.FONT_HERSHEY_SIMPLEX, 0.55, 20, 1, cv2.LINE_AA)
    return sheet


@pytest.mark.parametrize("motion", ["perspective", "rigid"])
def test_a_page_is_found_half_hidden_but_not_in_one_that_shares_its_top(motion):
    target = fernery.PlanarTarget(motion=motion, views=100).fit(page(0))
    hidden = [
        np.vstack([page(0)[:200], cover])
        for cover in (WALL[:200, :300, 1], np.full((200, 300), 245, np.uint8))
    ]
    sheets = [np.pad(sheet, 40, constant_values=90) for sheet in (page(0), *hidden, page(1), page(2, 220))]
    poses = target.predict(sheets)
    assert [pose is not None for pose in poses] == [True] * 3 + [False] * 2
    assert poses[0].score > 0.9 > 0.7 > poses[1].score
    assert target.set_params(strict=False).fit(page(0)).locate(sheets[-1]) is not None


@pytest.mark.parametrize(
    ("motion", "zoom", "tilt"), [("perspective", 0.9, 30), ("similar", 0.7, 0), ("rigid", 1, 0)]
)
def test_every_copy_of_a_label_is_found(motion, zoom, tilt):
    label, image = poster(3, 120, 90), WALL
    views = [((80 + 160 * (i % 4), 80 + 160 * (i // 4)), 31 * i + 10) for i in range(12)]
    for centre, turn in views:
        image = photograph(label, camera(label, centre, zoom, turn, tilt), image)
    target = fernery.PlanarTarget(motion=motion, views=200).fit(label)
    poses = sorted(target.locate_all(image), key=lambda pose: pose.angle)
    np.testing.assert_allclose([pose.centre for pose in poses], [centre for centre, _ in views], atol=1)
    np.testing.assert_allclose([pose.angle for pose in poses], [turn for _, turn in views], atol=1)
    np.testing.assert_allclose(
        [pose.scale for pose in poses], zoom * np.cos(np.radians(tilt)) ** 0.5, rtol=0.02
    )
    assert target.locate_all(WALL) == []


@pytest.mark.parametrize("motion", ["perspective", "rigid"])
def test_what_lies_outside_the_mask_is_not_looked_for(motion):
    mask = cv2.circle(np.zeros((240, 320), np.uint8), (160, 120), 75, 1, -1)[..., None]
    target = fernery.PlanarTarget(motion=motion, views=200).fit(REFERENCE, mask)
    other = WALL[:240, :320]
    pose = target.locate(np.rot90(np.where(mask, REFERENCE, other)))
    np.testing.assert_allclose([*pose.centre, pose.angle], [119.5, 159.5, 270], atol=0.3)
    assert pose.score > 0.7
    assert target.locate(np.where(mask, other, REFERENCE)) is None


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


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("keypoints", 5000),
        ("bits", 2.5),
        ("max_tilt", np.nan),
        ("motion", "affine"),
        ("strict", 2),
        ("min_score", 0),
        ("max_scale", 0.1),
    ],
)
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
