"""Targets that are known by their edges."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fernery
from fernery.datasets.parts import Placed, belt, block, catalogue, cut_part, disc, moved, picture_of
from fernery.datasets.posters import camera, corner_error, photograph, poster
from fernery.io.images import write_image

PARTS = catalogue()
PLACE = Placed("", 160.3, 118.6, 217)
BAR, HOLES = block(-52, -13, 52, 13), [disc(-38, 0, 6), disc(10, 0, 6)]
CLUTTER = poster(2)[..., 1]


def learn(cover, motion="rigid", **params):
    return fernery.PlanarTarget(motion=motion, views=60, **params).fit(picture_of(cover))


def shot(scene):
    noise = np.random.default_rng(0).normal(0, 3, scene.shape)
    return np.uint8(np.clip(cv2.GaussianBlur(np.float32(scene), (0, 0), 0.7) + noise, 0, 255))


def lay(cover, place=PLACE, ground=70, tone=180):
    share = moved(cover, place, (320, 240))
    return ground * (1 - share) + tone * share


def agrees(pose, place, within=1):
    turn = (pose.angle - place.angle + 180) % 360 - 180
    return np.hypot(*(pose.centre - (place.x, place.y))) <= within and abs(turn) <= within


def assert_finds(poses, places, within=1):
    assert len(poses) == len(places)
    assert all(any(agrees(pose, place, within) for pose in poses) for place in places)


@pytest.fixture(scope="module")
def belts():
    return [belt(PARTS, seed, count=14) for seed in range(3)]


@pytest.fixture(scope="module")
def link():
    return learn(PARTS["link"])


@pytest.mark.parametrize("name", PARTS)
def test_every_copy_on_a_belt_and_nothing_else(belts, name, simd_level):
    target = learn(PARTS[name])
    for poses, (scene, placed) in zip(target.predict_all([scene for scene, _ in belts]), belts, strict=True):
        assert_finds(poses, [place for place in placed if place.name == name])
        scores = [pose.score for pose in poses]
        assert scores == sorted(scores, reverse=True)
        assert getattr(target.locate(scene), "score", None) == next(iter(scores), None)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(70, 250), st.floats(70, 170), st.floats(0, 360))
def test_a_pose_is_precise_and_its_fields_agree(link, x, y, angle):
    place = Placed("", x, y, angle)
    (pose,) = link.locate_all(shot(lay(PARTS["link"], place)))
    assert agrees(pose, place, 0.15)
    assert 0 <= pose.angle < 360
    assert pose.scale == pytest.approx(1, abs=1e-4)
    assert pose.score > 0.95
    np.testing.assert_allclose(pose.homography @ (74.5, 74.5, 1), (*pose.centre, 1), atol=1e-3)


@pytest.mark.parametrize("motion", ["similar", "perspective"])
@pytest.mark.parametrize("scale", [0.5, 0.8, 1.6])
def test_other_sizes_are_found_unless_the_motion_is_rigid(link, motion, scale):
    scene = shot(lay(PARTS["link"], PLACE._replace(scale=scale)))
    (pose,) = learn(PARTS["link"], motion).locate_all(scene)
    assert agrees(pose, PLACE)
    assert pose.scale == pytest.approx(scale, rel=0.01)
    assert link.locate(scene) is None
    assert learn(PARTS["link"], motion, min_scale=0.95, max_scale=1.2).locate(scene) is None


def test_a_tilted_part_is_found_in_perspective():
    reference = picture_of(PARTS["tee"])
    truth = camera(reference, (160, 120), 1.1, 50, 40, 20)
    pose = learn(PARTS["tee"], "perspective").locate(shot(photograph(reference, truth, 0 * CLUTTER + 70)))
    assert corner_error(pose.homography, truth, (150, 150)) < 0.7


@pytest.mark.parametrize(
    "cover",
    [PARTS["flange"], PARTS["sprocket"], cut_part([disc(0, 0, 50)], [block(45, -3, 55, 3)])],
    ids=["flange", "sprocket", "notched disc"],
)
def test_a_keyway_decides_the_angle(cover):
    target = learn(cover)
    for angle in range(5, 360, 37):
        place = PLACE._replace(angle=angle)
        assert_finds(target.locate_all(shot(lay(cover, place))), [place])


@pytest.mark.parametrize(
    ("cover", "least_turn"),
    [
        (cut_part([disc(0, 0, 30)], [disc(0, 0, 14)]), 0),
        (cut_part([disc(0, 0, 34)[::120]], [disc(0, 0, 13)]), -23),
        (cut_part([BAR]), 37),
        (cut_part([disc(0, 0, 45, 30, 5)]), 1),
    ],
    ids=["washer", "nut", "bar", "cog"],
)
def test_a_symmetric_part_is_found_once_and_turned_least(cover, least_turn):
    assert_finds(learn(cover).locate_all(shot(lay(cover))), [PLACE._replace(angle=least_turn)])


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("link", cut_part([BAR], HOLES[:1])),
        ("link", cut_part([BAR], [*HOLES, disc(35, 0, 4)])),
        ("link", cut_part([BAR], [HOLES[0], disc(10, 0, 8)])),
        ("link", cut_part([BAR, block(0, -13, 68, 13)], HOLES)),
        ("link", cut_part([BAR], [*HOLES, block(44, -20, 60, 20)])),
        ("link", PARTS["tee"]),
        ("tee", PARTS["tee"][::-1].copy()),
        ("sprocket", cut_part([disc(0, 0, 50, 19, 8)], [disc(0, 0, 13)])),
    ],
    ids=["no hole", "another hole", "wider hole", "longer", "shorter", "within", "mirrored", "no keyway"],
)
def test_a_look_alike_is_refused_unless_it_is_not_strict(name, other):
    scene = shot(lay(other))
    assert learn(PARTS[name]).locate_all(scene) == []
    assert learn(PARTS[name], "perspective").locate_all(scene) == []
    assert learn(PARTS[name], strict=False).locate(scene) is not None


@pytest.mark.parametrize(
    "cover",
    [cut_part([disc(0, 0, 42)], [disc(5, 0, 16)]), cut_part([disc(0, 0, 45)], [block(39, -50, 60, 50)])],
    ids=["eccentric", "flat"],
)
def test_a_nearly_round_part_keeps_its_angle(cover):
    target = learn(cover)
    for angle in (40, 217):
        place = PLACE._replace(angle=angle)
        assert_finds(target.locate_all(shot(lay(cover, place))), [place])


@pytest.mark.parametrize(
    ("pieces", "others"),
    [
        ([block(-38, -8, 38, 8), block(-38, -16, -24, 16)], [block(0, -8, 66, 8)]),
        ([block(-45, -12, 45, 12)], [block(21, -12, 45, 60)]),
    ],
    ids=["a longer bolt", "a bracket"],
)
def test_a_piece_of_a_larger_part_is_refused(pieces, others):
    scene = shot(lay(cut_part(pieces + others)))
    assert learn(cut_part(pieces)).locate_all(scene) == []
    assert learn(cut_part(pieces), strict=False).locate(scene) is not None


def test_copies_that_queue_with_their_sides_in_line_are_found():
    cover = cut_part([block(-40, -15, 40, 15)], [disc(-22, 0, 6)])
    places = [Placed("", x, 120, 0) for x in (80, 160, 240)]
    scene = np.max([lay(cover, place) for place in places], axis=0)
    assert_finds(learn(cover).locate_all(shot(scene)), places)


def test_a_slender_part_is_not_taken_for_another():
    nail = cut_part([block(-60, -2.5, 60, 2.5), block(-63, -8, -59, 8)])
    key = cut_part([block(-55, -3.5, 50, 3.5), block(-55, 0, -48, 35)])
    target = learn(nail)
    assert_finds(target.locate_all(shot(lay(nail))), [PLACE])
    assert target.locate_all(shot(lay(key))) == []


def test_bare_ground_contradicts_a_part_beside_a_neighbour():
    scene = np.full((240, 320), 70.0)
    scene[100:160, 90:190], scene[40:200, 192:260] = 180, 240
    assert learn(cut_part([block(-40, -40, 40, 40)])).locate_all(shot(scene)) == []


def test_a_loose_piece_may_lie_within_a_gasket():
    gasket = cut_part([block(-52, -36, 52, 36), disc(-52, -20, 10)], [block(-46, -30, 46, 30)])
    scene = lay(np.maximum(gasket, cut_part([disc(8, 0, 12)])))
    assert_finds(learn(gasket).locate_all(shot(scene)), [PLACE])


def test_in_perspective_a_part_is_not_tilted_without_need():
    target = learn(triangle := cut_part([np.array([(-50, 35), (52, 35), (-5, -50)])]), "perspective")
    for angle in range(5, 360, 73):
        place = PLACE._replace(angle=angle)
        scene = shot(lay(triangle, place))
        assert_finds(target.locate_all(scene), [place])
        assert agrees(target.locate(scene), place)


def test_in_perspective_a_tilt_does_not_turn_a_part_into_its_mirror_image():
    bracket = cut_part([block(-45, -40, -20, 40), block(-45, 15, 50, 40)])
    assert learn(bracket, "perspective").locate_all(shot(lay(bracket[::-1].copy()))) == []


@pytest.mark.parametrize("tone", [15, 125, 240])
def test_a_half_hidden_part_is_found_with_half_the_score(link, tone):
    scene = lay(PARTS["link"])
    scene[:, :160] = tone
    (pose,) = link.locate_all(shot(scene))
    assert agrees(pose, PLACE)
    assert 0.35 < pose.score < 0.6
    assert learn(PARTS["link"], min_score=0.7).locate(shot(scene)) is None


def test_a_part_that_leaves_the_frame_and_one_in_a_narrow_frame(link):
    place = PLACE._replace(x=300)
    assert_finds(link.locate_all(shot(lay(PARTS["link"], place))), [place])
    strip = picture_of(PARTS["link"])[57:93]
    target = fernery.PlanarTarget(motion="rigid").fit(strip)
    assert_finds(target.locate_all(strip), [Placed("", 74.5, 17.5, 0)])


@pytest.mark.parametrize("reference", ["cluttered", "blank"])
@pytest.mark.parametrize(
    ("ground", "tone"), [(70, 180), (220, 60), (CLUTTER * 0.5, 210)], ids=["dark", "light", "busy"]
)
def test_a_mask_frees_a_part_from_its_ground(reference, ground, tone):
    cover = PARTS["spanner"]
    picture = np.uint8(
        200 * cover + (1 - cover) * (CLUTTER[:150, :150] * 0.6 if reference == "cluttered" else 200)
    )
    target = fernery.PlanarTarget(motion="rigid").fit(picture, mask=cover > 0.5)
    assert_finds(target.locate_all(shot(lay(cover, PLACE, ground, tone))), [PLACE])


def test_a_loose_mask_picks_one_part_of_a_picture():
    picture = np.hstack([picture_of(PARTS["tee"]), picture_of(PARTS["clip"])])
    mask = np.zeros(picture.shape, np.uint8)
    mask[10:140, 10:140] = 255
    target = fernery.PlanarTarget(motion="rigid").fit(picture, mask)
    (pose,) = target.locate_all(shot(lay(PARTS["tee"])))
    np.testing.assert_allclose(pose.homography @ (74.5, 74.5, 1), (PLACE.x, PLACE.y, 1), atol=0.2)


def test_a_large_part_is_reported_in_its_own_pixels():
    large = cv2.resize(picture_of(PARTS["flange"]), None, fx=7, fy=7, interpolation=cv2.INTER_CUBIC)
    place = Placed("", 610.2, 590.7, 123)
    scene = np.uint8(70 + moved(np.float32(large) - 70, place, (1200, 1150)).clip(-70))
    assert_finds(fernery.PlanarTarget(motion="rigid").fit(large).locate_all(scene), [place], 0.3)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.zeros((150, 150), bool), "empty"),
        (np.ones((15, 150), bool), "150 x 15"),
        (np.full((150, 150), np.nan), "NaN"),
    ],
)
def test_a_bad_mask_is_named(mask, cause):
    with pytest.raises(ValueError, match=f"mask.*{cause}"):
        fernery.PlanarTarget().fit(picture_of(PARTS["tee"]), mask)


def test_a_native_program_learns_the_same_part(belts, link, native, tmp_path):
    scene = belts[0][0]
    files = [tmp_path / name for name in ("reference.ppm", "link.fern", "scene.ppm")]
    for index, pixels in ((0, picture_of(PARTS["link"])), (2, scene)):
        write_image(files[index], np.dstack([pixels] * 3))
    rows = np.float64(native("find", "--rigid", *files).stdout.split()).reshape(-1, 4)
    assert len(rows) > 0
    for target in link, fernery.load(files[1]):
        np.testing.assert_allclose(
            rows, [(0, *p.centre, p.angle) for p in target.locate_all(scene)], atol=0.01
        )


def test_the_stored_part_is_found_on_another_ground():
    target = fernery.load(Path(__file__).parents[1] / "fixtures/planar_part.fern")
    scene = np.pad(np.rot90(np.where(target.to_archive()["mask"], 40, 220)), 30, constant_values=220)
    assert_finds(target.locate_all(np.uint8(scene)), [Placed("", 49.5, 69.5, 270)], 0.3)
