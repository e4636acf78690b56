import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from fernery import Tracker
from fernery.io.video import Video
from fernery.tracker import demo

BOX = ",".join(map(str, demo.FIRST_BOX))


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("track")
    return demo.run(folder), folder / "card.avi"


@pytest.fixture
def video(shown):
    return shown[1]


def test_the_demo_keeps_its_card(shown):
    assert float(shown[0].headline.split()[1]) > 0.95


def test_a_row_for_each_frame_and_a_drawn_video(cli, video, tmp_path):
    outcome = cli("track", video, "--box", BOX, "--draw", tmp_path / "drawn.avi")
    header, *rows = csv.reader(outcome.out.splitlines())
    assert (outcome.status, header) == (0, ["frame", "x0", "y0", "x1", "y1", "confidence"])
    frames, tracker = list(Video(video)), Tracker()
    expected = [tracker.init(frames[0], demo.FIRST_BOX), *map(tracker.update, frames[1:])]
    assert None in expected
    for number, (row, sighting) in enumerate(zip(rows, expected, strict=True)):
        assert row[0] == str(number)
        if sighting is None:
            assert row[1:] == [""] * 5
        else:
            np.testing.assert_allclose(np.float64(row[1:]), [*sighting.box, sighting.confidence], atol=0.051)
    pairs = zip(Video(tmp_path / "drawn.avi"), frames, strict=True)
    marked = [np.count_nonzero(np.abs(drawn - frame.astype(int)) > 70) > 150 for drawn, frame in pairs]
    assert marked == [sighting is not None for sighting in expected]


def test_several_boxes_get_ids_and_the_rows_that_each_gets_alone(cli, video, tmp_path):
    boxes, start = [BOX, "200,20,260,70"], ["--start", 120]
    outcome = cli("track", video, "--box", boxes[0], "--box", boxes[1], *start, "--draw", tmp_path / "a.avi")
    header, *rows = csv.reader(outcome.out.splitlines())
    assert header == ["frame", "id", "x0", "y0", "x1", "y1", "confidence"]
    assert [row.pop(1) for row in rows] == ["1", "2"] * 30
    for index, box in enumerate(boxes):
        assert (
            rows[index::2] == list(csv.reader(cli("track", video, "--box", box, *start).out.splitlines()))[1:]
        )
    change = np.abs(next(iter(Video(tmp_path / "a.avi"))) - list(Video(video))[120].astype(int)).max(axis=2)
    assert min(change[104, 50:90].mean(), change[70, 205:255].mean()) > 3 * change.mean()


def test_a_folder_of_frames_from_a_later_start(cli, video, tmp_path):
    first = next(iter(Video(video)))
    for number in range(12):
        Image.fromarray(np.roll(first, 2 * number - 16, axis=1)).save(tmp_path / f"f{number}.png")
    assert cli("track", tmp_path, "--box", BOX, "--start", 8, "-o", tmp_path / "rows.csv").out == ""
    rows = np.loadtxt(tmp_path / "rows.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(rows[:, :2], [(8 + n, demo.FIRST_BOX[0] + 2 * n) for n in range(4)], atol=1)

    Image.fromarray(first[:50]).save(tmp_path / "f12.png")
    outcome = cli("track", tmp_path, "--box", BOX, "--start", 8, "-o", tmp_path / "rows.csv")
    assert outcome.status == 1
    assert "frame 12: the frame is 320 x 50 pixels" in outcome.err
    assert len(np.loadtxt(tmp_path / "rows.csv", delimiter=",", skiprows=1)) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["card.avi", "--box", "1,2,3"], "--box must be four numbers"),
        (["card.avi", "--box", "400,0,450,50", "--box", BOX], "the box (400, 0, 450, 50) is outside"),
        (["card.avi", "--box", "50,50,20,20"], "is empty"),
        (["card.avi", "--box", "400,0,450,50"], "card.avi: the box (400, 0, 450, 50) is outside the frame"),
        (["card.avi", "--box", BOX, "--start", 150], "card.avi: it ends before frame 150"),
        (["card.avi", "--box", BOX, "--lost-below", 2], "lost_below"),
        (["card.avi", "--box", BOX, "--draw", "card.avi"], "also an input"),
        (["card.avi", "--box", BOX, "--draw", "a.txt"], "a.txt: a video's name must end in"),
        (["card.avi", "--box", BOX, "--draw", "a.csv", "-o", "a.csv"], "different names"),
        (["broken.mp4", "--box", BOX], "broken.mp4: cannot read the video"),
        (["missing.mp4", "--box", BOX], "error: missing.mp4: "),
    ],
)
def test_a_mistake_gets_one_line(cli, video, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(video, "card.avi")
    (tmp_path / "broken.mp4").write_bytes(b"not a video")
    outcome = cli("track", *arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert message in outcome.err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["broken.mp4", "card.avi"]
