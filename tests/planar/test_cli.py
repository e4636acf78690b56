import csv
import io

import numpy as np
import pytest

import fernery
from fernery.datasets.parts import belt, catalogue, picture_of
from fernery.datasets.posters import camera, photograph, poster
from fernery.io.images import write_image
from fernery.io.video import Video, writing_video


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("find")
    reference, wall = poster(0, 160, 120), poster(1, 320, 240)
    scene = photograph(reference, camera(reference, (160, 120)), wall)
    pictures = {"reference": reference, "scenes/a": scene, "scenes/b": wall, "blank": 0 * wall}
    for name, pixels in pictures.items():
        write_image(folder / f"{name}.png", pixels)
    with writing_video(folder / "clip.avi", 10) as add:
        for frame in (scene, wall, scene):
            add(frame)
    return folder


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_images_and_videos_get_a_row_each_and_are_drawn(cli, folder, tmp_path):
    done = cli("find", folder / "reference.png", folder / "scenes", folder / "clip.avi", "--draw", tmp_path)
    rows = rows_of(done.out)
    assert done.status == 0
    assert [row["frame"] + row["found"] for row in rows] == ["01", "00", "01", "10", "21"]
    values = [float(rows[0][name]) for name in ("x0", "y0", "x2", "y2", "h13", "h23")]
    np.testing.assert_allclose(values, [80, 60, 240, 180, 80, 60], atol=0.3)
    assert rows[1]["x0"] == ""
    assert sorted(tmp_path.rglob("*.*")) == [
        tmp_path / name for name in ("clip.mp4", "scenes/a.jpg", "scenes/b.jpg")
    ]
    frames = list(Video(tmp_path / "clip.mp4"))
    greens = [np.mean(frame[60, 90:230] @ [-0.5, 1, -0.5]) > 60 for frame in frames]
    assert greens == [True, False, True]


def test_a_saved_target_serves_find_predict_and_info(cli, folder, tmp_path):
    model = tmp_path / "target.fern"
    first = cli("find", folder / "reference.png", folder / "scenes", "--save", model)
    assert (
        cli("find", model, folder / "scenes").out == cli("predict", model, folder / "scenes").out == first.out
    )
    assert "160 x 120 pixels" in cli("info", model).out


def test_all_gives_each_copy_a_row(cli, folder, tmp_path):
    tee = catalogue()["tee"]
    scene, placed = belt({"tee": tee}, 0, count=4)
    reference, mask, image, model = (
        tmp_path / name for name in ("tee.png", "mask.jpg", "belt.png", "tee.fern")
    )
    for path, pixels in (
        (reference, picture_of(tee, 200, 30)),
        (mask, picture_of(tee, 0, 255)),
        (image, scene),
    ):
        write_image(path, pixels)
    inputs = image, folder / "blank.png"
    done = cli(
        "find",
        reference,
        *inputs,
        "--all",
        "--motion",
        "rigid",
        "--mask",
        mask,
        "--save",
        model,
        "--draw",
        tmp_path / "drawn",
    )
    *copies, absent = rows_of(done.out)
    found = [[float(row[name]) for name in ("centre_x", "centre_y", "angle", "scale")] for row in copies]
    np.testing.assert_allclose(sorted(found), sorted(place[1:] for place in placed), atol=0.5)
    assert (absent["found"], absent["score"]) == ("0", "")
    assert len(list((tmp_path / "drawn").rglob("*.jpg"))) == 2
    assert cli("predict", model, *inputs, "--all").out == done.out
    assert rows_of(cli("find", model, image).out) == copies[:1]
    assert "learned already" in cli("find", model, image, "--motion", "similar").err


def test_an_unreadable_video_is_named_and_the_rest_are_finished(cli, folder, tmp_path):
    (tmp_path / "broken.mp4").write_text("not a video")
    done = cli("find", folder / "reference.png", tmp_path / "broken.mp4", folder / "clip.avi")
    assert (done.status, len(rows_of(done.out))) == (1, 3)
    assert "broken.mp4" in done.err


def test_mistakes_are_named(cli, folder, tmp_path):
    fernery.PatchFerns().fit([poster(0)], [1]).save(tmp_path / "other.fern")
    reference, scenes = folder / "reference.png", folder / "scenes"
    for arguments, cause in [
        ((folder / "blank.png", scenes), "blank.png: the reference is blank"),
        ((tmp_path / "other.fern", scenes), "not a planar_target"),
        ((reference, scenes, "--motion", "wobbly"), "rigid"),
        ((reference, scenes, "--mask", folder / "blank.png"), "blank.png: the mask is 320 x 240"),
        ((reference, scenes, "-o", reference), "also an input"),
        ((reference, scenes, "--save", scenes / "a.png"), "also an input"),
    ]:
        done = cli("find", *arguments)
        assert (done.status, done.out) == (1, "")
        assert cause in done.err
