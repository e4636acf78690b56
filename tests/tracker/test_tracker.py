import csv
import sys
import threading
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fernery import Tracker, _core
from fernery.datasets.posters import camera, photograph, poster
from fernery.evaluation import box_iou, tracking_scores
from fernery.io.video import Video

WALL = poster(3, 240, 180) // 2 + np.uint8(40)
CARD = poster(2, 80, 80)
START = (40, 40, 80, 80)


def shot(x=60, y=60, zoom=0.5, turn=0, card=CARD, wall=WALL):
    """(frame, true box). The camera counts from pixel centres, and boxes from pixel corners."""
    frame = photograph(card, camera(card, (x - 0.5, y - 0.5), zoom, turn), wall)
    return frame, np.array([x, y, x, y]) + 40 * zoom * np.array([-1, -1, 1, 1])


WALK = [shot(60 + 2.3 * n, 60 + 1.1 * n) for n in range(12)]
FRAMES = [frame for frame, _ in WALK]


def follow(frames, box=START, **settings):
    tracker = Tracker(**settings)
    return [tracker.init(frames[0], box), *map(tracker.update, frames[1:])]


def overlap(sighting, box):
    return 0 if sighting is None else box_iou(sighting.box, box).item()


def worst_overlap(shots):
    frames, truth = zip(*shots, strict=True)
    return min(map(overlap, follow(frames, truth[0]), truth))


def boxes(sightings):
    return np.array([sighting.box for sighting in sightings])


def test_follows_to_within_a_pixel(simd_level):
    sightings = follow(FRAMES)
    assert np.abs(boxes(sightings) - [box for _, box in WALK]).max() < 1
    assert all(0.6 < sighting.confidence <= 1 for sighting in sightings)


def test_levels_agree(simd_level):
    frames = [*FRAMES[:4], WALL, *[shot(180, 130)[0]] * 3]
    here = follow(frames)
    _core.set_simd_level("baseline")
    for ours, plain in zip(here, follow(frames), strict=True):
        assert (ours is None) == (plain is None)
        if ours is not None:
            assert ours.box == pytest.approx(plain.box, abs=0.3)
            assert ours.confidence == pytest.approx(plain.confidence, abs=0.03)


def test_a_still_target_does_not_drift():
    assert np.abs(boxes(follow(FRAMES[:1] * 300)) - START).max() < 1


@pytest.mark.parametrize("zooms", [(0.4, 1.6), (1.6, 0.3)])
def test_follows_size(zooms):
    assert worst_overlap(shot(120, 90, zoom) for zoom in np.geomspace(*zooms, 50)) > 0.8


def test_follows_a_full_turn():
    assert worst_overlap(shot(120, 90, 0.6, turn) for turn in range(0, 400, 4)) > 0.8


@pytest.mark.parametrize("turns", [[40] * 6, [-90] * 6, [180] * 6, range(25, 300, 25)], ids=str)
def test_follows_a_sudden_turn(turns):
    assert worst_overlap(shot(120, 90, 0.6, turn) for turn in [0, 0, 0, *turns]) > 0.7


def test_follows_through_blur_and_fading_light():
    shots = [shot(60 + 3 * n, 90 + 30 * np.sin(n / 2)) for n in range(40)]
    dimmed = [
        (np.uint8(cv2.blur(frame, (1, 1 + n // 8 * 2)) * (1 - n / 50)), box)
        for n, (frame, box) in enumerate(shots)
    ]
    assert worst_overlap(dimmed) > 0.7


@pytest.mark.parametrize(
    ("x", "y", "zoom"), [(190, 140, 0.5), (21, 159, 0.5), (170, 60, 1.1), (150, 120, 0.28)]
)
def test_lost_and_found_again_anywhere(x, y, zoom):
    frame, box = shot(x, y, zoom)
    sightings = follow([*FRAMES, *[WALL] * 300, *[frame] * 10])
    assert sightings[len(FRAMES) : -10] == [None] * 300
    assert overlap(sightings[-1], box) > 0.7


@pytest.mark.parametrize("colour", [(220, 30, 30), (40, 90, 200), (230, 210, 40)])
def test_a_plain_target_is_known_by_its_colour(colour):
    card = np.full_like(CARD, colour)
    walk = [shot(60 + 2 * n, 60 + n, card=card)[0] for n in range(12)]
    other = shot(82, 71, card=np.full_like(CARD, (60, 170, 70)))[0]
    frame, box = shot(180, 130, card=card, wall=255 - WALL // 2)
    sightings = follow([*walk, *[other] * 8, *[frame] * 10])
    assert sightings[12:20] == [None] * 8
    assert overlap(sightings[-1], box) > 0.7


def test_found_again_out_of_focus(simd_level):
    frame, box = shot(180, 130)
    assert (
        overlap(follow([*FRAMES, *[WALL] * 8, *[cv2.GaussianBlur(frame, (0, 0), 3.5)] * 10])[-1], box) > 0.7
    )


def test_learns_nothing_while_lost():
    others = [shot(150, 100, card=poster(seed, 80, 80))[0] for seed in range(10, 22)]
    back = [shot(180, 130)[0]] * 6
    quiet, busy = (follow([*FRAMES, *between, *back]) for between in ([WALL] * 12, others))
    assert busy == quiet
    assert busy[-1] is not None


def test_leaving_the_frame_is_a_loss():
    path = [*range(180, 300, 4), *range(300, 170, -4)]
    frames, truth = zip(*(shot(x, 90) for x in path), strict=True)
    for x, sighting, box in zip(path, follow(frames, truth[0]), truth, strict=True):
        assert sighting is None if x > 255 else x > 215 or overlap(sighting, box) > 0.7


def test_does_not_leave_with_what_passes_in_front():
    def scene(x):
        return shot(x, 90, 0.8, card=poster(7, 80, 80), wall=shot(120, 90)[0])[0]

    sightings = follow([scene(x) for x in range(20, 221, 2)], shot(120, 90)[1])
    assert sightings[50] is None
    assert all(overlap(sighting, shot(120, 90)[1]) > 0.7 for sighting in sightings[-20:])


def test_keeps_to_the_target_beside_its_twin():
    wall = shot(120, 115)[0]
    assert worst_overlap(shot(x, 70, wall=wall) for x in range(40, 200, 3)) > 0.7


def runner(n, x, y):
    """A figure whose limbs swing, and whose shirt's pattern is new every few frames."""
    frame, random = WALL.copy(), np.random.default_rng(n // 3)
    for side in (-1, 1):
        swing = side * np.sin(n / 1.5)
        cv2.line(frame, (x, y + 5), (int(x + 13 * swing), y + 28), (20, 150, 40), 6)
        cv2.line(frame, (x, y - 15), (int(x - 14 * swing), y), (130, 70, 40), 4)
    shirt = cv2.resize(random.uniform(0.55, 1, (5, 4)), (16, 26))
    frame[y - 20 : y + 6, x - 8 : x + 8] = shirt[..., None] * (255, 230, 20)
    cv2.circle(frame, (x, y - 25), 5, (130, 70, 40), -1)
    return frame, (x - 14, y - 30, x + 14, y + 30)


def test_a_figure_that_changes_shape_is_followed_lost_and_found():
    run = [runner(n, 30 + 3 * n, 70 + n // 2) for n in range(60)]
    back = [runner(n, 40 + n, 140) for n in range(10)]
    frames, truth = zip(*run, *[(WALL, None)] * 30, *back, strict=True)
    sightings = follow(frames, truth[0])
    assert min(map(overlap, sightings[:60], truth)) > 0.55
    assert sightings[60:90] == [None] * 30
    assert overlap(sightings[-1], truth[-1]) > 0.55


def test_follows_a_look_that_changes_steadily_into_another():
    looks = [poster(seed, 80, 80) for seed in (2, 11, 12)]
    cards = [cv2.addWeighted(a, 1 - t, b, t, 0) for a, b in pairwise(looks) for t in np.linspace(0, 1, 40)]
    assert worst_overlap(shot(40 + 2 * n, 90, card=card) for n, card in enumerate(cards)) > 0.7


def test_follows_a_jolt_of_the_camera():
    jolted = [(cv2.blur(frame, (7, 1)), box) for frame, box in (shot(150, 75), shot(85, 80))]
    assert worst_overlap([*WALK, *jolted]) > 0.7


@pytest.mark.parametrize("level", [250, 128, 5])
@pytest.mark.parametrize("channels", [np.s_[:], 1], ids=["colour", "grey"])
def test_a_plain_target_without_hue_is_not_replaced_by_background(level, channels):
    wall, card = WALL.copy(), np.full_like(CARD, level)
    wall[:35] = wall[:, :25] = level  # with an edge and a corner like the target's
    shots = [shot(60 + 4 * n, 110 - 2 * n, card=card, wall=wall) for n in range(20)]
    shots += [(wall, None)] * 40 + [shot(190, 140, card=card, wall=wall)] * 8
    sightings = follow([frame[..., channels] for frame, _ in shots], shots[0][1])
    assert sightings[20:60] == [None] * 40
    assert min(overlap(sightings[n], shots[n][1]) for n in [*range(20), -1]) > 0.7


def belt(speed, pitch, turned):
    """120 frames of gears passing through a tunnel from x = 170 to 260, and the x of one in each."""
    random, turn = np.random.default_rng(0), np.arange(72) * np.pi / 36
    strip = np.uint8(60 + cv2.GaussianBlur(random.normal(0, 25, (90, 420 + 120 * speed)), (0, 0), 2))
    first = 120 * speed + 40
    for x in range(first % pitch, strip.shape[1], pitch):
        teeth = np.where(np.arange(72) % 6 < 3, 24, 19) * np.exp(1j * (turn + turned * random.uniform(0, 7)))
        cv2.fillPoly(strip, [np.int32(np.c_[x + teeth.real, 45 + teeth.imag].round())], 180)
        cv2.circle(strip, (x, 45), 7, 60, -1)
    frames = np.stack([strip[:, (120 - n) * speed :][:, :420] for n in range(120)])
    frames[..., 170:260] = 25
    return frames, 40 + speed * np.arange(120)


@pytest.mark.parametrize(("speed", "pitch", "turned"), [(4, 52, False), (8, 75, True), (18, 60, True)])
def test_keeps_to_one_gear_on_a_belt_and_takes_no_other(speed, pitch, turned):
    frames, places = belt(speed, pitch, turned)
    for x, sighting in zip(places, follow(frames, (16, 21, 64, 69)), strict=True):
        if x < 145 or 295 < x < 395:
            assert overlap(sighting, (x - 24, 21, x + 24, 69)) > 0.7
        elif 195 < x < 235 or x > 445:
            assert sighting is None
        else:
            assert sighting is None or overlap(sighting, (x - 24, 21, x + 24, 69)) > 0.3


def test_a_twin_is_not_taken_while_the_target_is_away():
    wall = shot(160, 60)[0]
    walk = [shot(50 + 2 * n, 60 + n, wall=wall) for n in range(15)]
    frame, box = shot(60, 140, wall=wall)
    sightings = follow([*(frame for frame, _ in walk), *[wall] * 100, *[frame] * 8], walk[0][1])
    assert sightings[15:115] == [None] * 100
    assert overlap(sightings[-1], box) > 0.7


def test_init_again_is_a_fresh_start():
    tracker = Tracker()
    tracker.init(poster(5, 100, 70), (10, 10, 60, 30))
    tracker.update(poster(6, 100, 70))
    assert [tracker.init(FRAMES[0], START), *map(tracker.update, FRAMES[1:])] == follow(FRAMES)


def test_the_seed_decides():
    assert follow(FRAMES, random_state=1) == follow(FRAMES, random_state=1) != follow(FRAMES)


def test_thresholds_are_used():
    frames = [FRAMES[0], cv2.blur(FRAMES[1], (5, 5))]
    assert follow(frames)[1] is not None
    assert follow(frames, lost_below=0.95, found_above=0.95)[1] is None
    frames = [*FRAMES, *[WALL] * 30, *[cv2.blur(shot(180, 130)[0], (7, 7))] * 8]
    assert follow(frames)[-1] is not None
    assert follow(frames, found_above=0.98)[-1] is None


def test_paths_strided_views_and_a_reused_buffer_agree(tmp_path):
    expected = follow(FRAMES)
    paths = [tmp_path / f"é{n}.png" for n in range(len(FRAMES))]
    for frame, path in zip(FRAMES, paths, strict=True):
        Image.fromarray(frame).save(path)
    assert follow(paths) == expected
    assert follow([np.asfortranarray(frame[::-1, :, ::-1])[::-1, :, ::-1] for frame in FRAMES]) == expected
    tracker, buffer = Tracker(), FRAMES[0].copy()
    tracker.init(buffer, START)
    for frame, sighting in zip(FRAMES[1:], expected[1:], strict=True):
        buffer[:] = frame
        assert tracker.update(buffer) == sighting


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame[..., 1],
        lambda frame: frame / 255,
        lambda frame: frame.astype(np.uint16) * 16,
        lambda frame: frame[..., 1].astype(np.uint16) + 30_000,
        lambda frame: frame.astype(np.float32) * 1e-6 - 1e-4,
        lambda frame: np.dstack([frame, frame[..., :2]]),
    ],
    ids=["grey", "float", "12-bit", "thermal", "small signed floats", "five channels"],
)
def test_any_kind_of_pixel(convert):
    assert worst_overlap((convert(frame), box) for frame, box in WALK) > 0.85


@pytest.mark.parametrize(
    ("place", "value"),
    [(np.s_[2, 3], 1e9), (np.s_[60, 70], -1e9), (np.s_[120:, :90], 1e4), (np.s_[:15], -1e4)],
    ids=["hot pixel", "dead pixel on the target", "lamp", "border"],
)
@pytest.mark.parametrize("start", [0, 5])
@pytest.mark.parametrize("kind", [np.float32, np.uint16])
def test_extreme_values_do_not_take_the_contrast(place, value, start, kind):
    shots = [*WALK, *[(WALL, None)] * 3, *[shot(180, 130)] * 8]
    frames = np.stack([frame[..., 1] for frame, _ in shots]) / 4
    for frame in frames[start:]:
        frame[place] = value
    if kind is np.uint16:
        frames = (frames + 10_000).clip(0, 65535)
    sightings = follow(frames.astype(kind))
    assert sightings[12:15] == [None] * 3
    assert min(overlap(sightings[n], shots[n][1]) for n in [*range(12), -1]) > 0.8


def test_follows_through_a_jump_in_gain():
    shots = [
        (frame * np.float32(1 if n < 6 else 50) + 1000 * (n >= 6), box) for n, (frame, box) in enumerate(WALK)
    ]
    assert worst_overlap(shots) > 0.8


def test_blank_frames_hold_no_target():
    blank = np.zeros_like(WALL)
    assert follow([FRAMES[0], blank, blank + 255])[1:] == [None, None]
    assert follow([blank] * 3)[1:] == [None, None]


def test_a_box_is_cut_to_the_frame():
    assert Tracker().init(FRAMES[0], (-10, 150, 50, 1e9)).box == (0, 150, 50, 180)


@given(st.integers(4, 150), st.integers(4, 150), st.data())
def test_any_box_in_any_frame(width, height, data):
    x0, y0 = data.draw(st.integers(0, width - 4)), data.draw(st.integers(0, height - 4))
    box = (x0, y0, data.draw(st.integers(x0 + 4, width)), data.draw(st.integers(y0 + 4, height)))
    noise = np.random.default_rng(0).integers(0, 256, (8, height, width), np.uint8)
    sightings = follow([noise[0], *noise, noise[0]], box)
    assert overlap(sightings[1], box) > 0.5
    for sighting in filter(None, sightings):
        assert np.isfinite(sighting.box).all()
        assert 0 < sighting.confidence <= 1


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((50, 50, 50, 80), "is empty"),
        ((80, 80, 40, 40), "is empty"),
        ((240, 10, 300, 50), "outside the frame of 240 x 180"),
        ((238, 10, 300, 50), "has 2 x 40 pixels inside the frame"),
        ((0, 0, np.nan, 50), "not finite"),
        ((0, 0, 1e300, 50), "not finite"),
        ((1, 2, 3), "four numbers"),
        ("box", "four numbers"),
        (None, "four numbers"),
    ],
)
def test_a_bad_box_is_refused_and_the_target_kept(box, message):
    tracker = Tracker()
    tracker.init(FRAMES[0], START)
    with pytest.raises(ValueError, match=message):
        tracker.init(FRAMES[0], box)
    assert tracker.update(FRAMES[1]) == follow(FRAMES[:2])[1]


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (WALL[:100] / 255, "240 x 100 pixels, but the first was 240 x 180"),
        (WALL, "another type"),
        (WALL * np.nan, "NaN"),
        (WALL[:0], "0"),
    ],
)
def test_a_bad_frame_is_refused_and_changes_nothing(frame, message):
    frames = [frame / 255 for frame in FRAMES[:2]]
    tracker = Tracker()
    tracker.init(frames[0], START)
    with pytest.raises(ValueError, match=message):
        tracker.update(frame)
    assert tracker.update(frames[1]) == follow(frames)[1]


def test_update_needs_init():
    with pytest.raises(ValueError, match="call init first"):
        Tracker().update(WALL)


@pytest.mark.parametrize(
    "settings", [{"lost_below": 0}, {"lost_below": 0.9}, {"found_above": np.nan}, {"random_state": -1}]
)
def test_bad_settings(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Tracker(**settings)


def test_init_from_another_thread_waits_its_turn():
    tracker = Tracker()
    tracker.init(FRAMES[0], START)
    restarts = threading.Thread(target=lambda: [tracker.init(FRAMES[0], START) for _ in range(10)])
    restarts.start()
    overlaps = [overlap(tracker.update(FRAMES[0]), START) for _ in range(100)]
    restarts.join()
    assert min(overlaps) > 0.9


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's /proc")
def test_memory_stays_flat():
    tracker, pages = Tracker(), []
    tracker.init(FRAMES[0], START)
    for _ in range(3):
        for frame in (FRAMES + FRAMES[::-1]) * 15:
            tracker.update(frame)
        pages.append(int(Path("/proc/self/statm").read_text().split()[1]))
    assert pages[2] - pages[0] < 500


def test_a_native_program_gives_the_same_boxes(native, tmp_path):
    frames = [*FRAMES[:4], WALL]
    paths = [tmp_path / f"{n}.ppm" for n in range(len(frames))]
    for frame, path in zip(frames, paths, strict=True):
        Image.fromarray(frame).save(path)
    *rows, last = csv.reader(native("track", *START, *paths).stdout.splitlines(), delimiter=" ")
    expected = [[*sighting.box, sighting.confidence] for sighting in follow(frames)[1:-1]]
    np.testing.assert_allclose(np.float64(rows), expected, atol=1e-3)
    assert last == ["lost"]


def test_a_real_pedestrian_who_leaves_and_returns(data):
    truth = np.loadtxt(data / "tld/pedestrian2/truth.csv", delimiter=",")
    frames = list(Video(data / "tld/pedestrian2/video.mpg"))[: len(truth)]
    assert tracking_scores(follow(frames, truth[0]), truth[: len(frames)]).f_measure > 0.8


def test_a_real_sprinter(data):
    truth = np.loadtxt(data / "otb/bolt/truth.csv", delimiter=",")
    assert (
        tracking_scores(follow(list(Video(data / "otb/bolt/video.mp4")), truth[0]), truth).mean_overlap > 0.55
    )
