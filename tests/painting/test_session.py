"""Painting without a window."""

import csv
import shlex
import subprocess
import sys
import threading
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import tifffile

import fernery
from fernery.datasets import StrokeFolder
from fernery.io.images import write_image
from fernery.napari import sheet as sheets
from fernery.napari.session import Roles, Session
from fernery.napari.sheet import View
from fernery.napari.worker import Worker
from painting.scenes import CENTRES, TRUTH, discs, strokes


class Painter(Session):
    def __init__(self, *inputs, root=None):
        self.heard = defaultdict(list)
        super().__init__(StrokeFolder(inputs, root), lambda news, value: self.heard[news].append(value), 1)
        self.wait()

    def do(self, action, *arguments):
        action(*arguments)
        assert self.wait(60)

    def paint(self, values, page=0):
        self.sheet.strokes[page] = values
        self.do(self.strokes_changed, self.sheet)


@pytest.fixture
def images(tmp_path):
    for seed, name in enumerate(["a.png", "b.png", "deep/é.png"]):
        write_image(tmp_path / "images" / name, discs(seed))
    return tmp_path / "images"


def write_stack(path, channels=1):
    pages = np.array([[discs(z + 9 * c) for c in range(channels)] for z in range(5)], np.uint16) * 16
    notes = {"axes": "ZCYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(path, pages, imagej=True, resolution=(2, 2), metadata=notes)
    return path


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def train_both_ways(painter, cli, tmp_path):
    painter.do(painter.save_model, tmp_path / "painted.fern")
    line = painter.command().replace("model.fern", str(tmp_path / "trained.fern"))
    words = [word.strip('"') for word in shlex.split(line, posix=sys.platform != "win32")]
    assert cli(*words[1:]).status == 0
    assert (tmp_path / "painted.fern").read_bytes() == (tmp_path / "trained.fern").read_bytes()


def assert_the_command_agrees(painter, cli, tmp_path):
    train_both_ways(painter, cli, tmp_path)
    (labels,) = fernery.load(tmp_path / "trained.fern").predict([painter.sheet.picture.path])
    np.testing.assert_array_equal(painter.sheet.labels.reshape(labels.shape), labels)


def test_the_result_follows_the_strokes_and_mistakes_are_a_line(images):
    painter = Painter(images)
    painter.paint(strokes() == 1)
    assert painter.heard["status"][-1] == "Only class 1 is painted. Paint at least two classes."
    painter.paint(strokes())
    assert (painter.sheet.labels[0] == TRUTH).mean() > 0.9
    assert painter.sheet.uncertainty.any()
    painter.paint(0)
    assert not painter.sheet.labels.any()
    assert not list((images.parent / "strokes").iterdir())
    assert not painter.heard["problem"]


def test_strokes_on_several_pictures_resume_and_train_the_same_model(images, cli, tmp_path):
    painter = Painter(images / "b.png")
    painter.paint(strokes() * (strokes() == 2))
    painter.do(painter.open, Path("deep/é.png"))
    painter.paint(strokes() == 1)
    painter.do(painter.open, Path("a.png"))
    painter.paint(strokes()[::-1])
    area = (painter.sheet.labels == 2).sum()
    painter.rename(2, " noyau  é ")
    painter.recolour(2, "#102030")
    painter.do(painter.weigh, 2, 8.0)
    assert (painter.sheet.labels == 2).sum() > area

    again = Painter(tmp_path)
    np.testing.assert_array_equal(again.sheet.strokes, painter.sheet.strokes)
    np.testing.assert_array_equal(again.sheet.labels, painter.sheet.labels)
    assert (again.classes.name(2), again.classes.colour(2)) == ("noyau é", "#102030")
    assert_the_command_agrees(again, cli, tmp_path)


@pytest.mark.parametrize("volumes", [False, True])
def test_a_deep_stack_with_channels_trains_the_same_model(volumes, cli, tmp_path):
    painter = Painter(write_stack(tmp_path / "stack.tif", channels=2))
    assert (painter.sheet.picture.scale, painter.sheet.picture.unit) == ((2, 0.5, 0.5), "um")
    painter.use_volumes(volumes)
    painter.paint(strokes(), page=3)
    assert (painter.sheet.labels == TRUTH).mean() > 0.85
    assert painter.project.root == tmp_path / "painted"
    assert list(StrokeFolder([tmp_path]).pictures) == [Path("stack.tif")]
    assert_the_command_agrees(painter, cli, tmp_path)


def test_pictures_that_share_a_stem_keep_their_own_strokes(images):
    write_image(images / "a.tif", discs(5))
    Painter(images / "a.tif").paint(strokes())
    assert Painter(images).sheet.name == Path("a.tif")
    assert not Painter(images / "a.png").sheet.strokes.any()
    assert Painter(images / "a.tif").sheet.strokes.any()


def test_a_later_picture_of_the_same_stem_takes_no_strokes(tmp_path):
    for name, values in (("a.tif", strokes() == 1), ("a.png", strokes())):
        write_image(tmp_path / name, discs())
        painter = Painter(tmp_path / name)
        assert not painter.sheet.strokes.any()
        painter.paint(values)
    assert [Painter(tmp_path / name).sheet.strokes.max() for name in ("a.tif", "a.png")] == [1, 2]


def test_many_pictures_of_one_stem_train_the_same_model(images, cli, tmp_path):
    names = ["a.png", "a.jpg", "a.bmp", "a.tif"]
    write_image(images / "a.jpg", discs())
    write_image(images / "a.bmp", discs())
    write_stack(images / "a.tif")
    for row, name in enumerate(names):
        painter = Painter(images / name)
        assert not painter.sheet.strokes.any()
        painter.paint(np.roll(strokes(), row, axis=0))
    for row, name in enumerate(names):
        np.testing.assert_array_equal(
            Painter(images / name).sheet.strokes[0], np.roll(strokes(), row, axis=0)
        )
    train_both_ways(painter, cli, tmp_path)


@pytest.mark.parametrize("volumes", [False, True])
def test_strokes_stay_on_their_page_when_slices_come_before_time(volumes, cli, tmp_path):
    pages = np.array([[discs(z), discs(z + 5)] for z in range(3)])
    tifffile.imwrite(tmp_path / "a.ome.tif", pages, photometric="minisblack", metadata={"axes": "ZTYX"})
    painter = Painter(tmp_path)
    painter.use_volumes(volumes)
    painter.paint(strokes(), page=3)
    np.testing.assert_array_equal(Painter(tmp_path).sheet.strokes, painter.sheet.strokes)
    train_both_ways(painter, cli, tmp_path)


def test_a_stroke_made_while_pictures_are_switched_is_kept(images, tmp_path):
    painter, gate = Painter(images), threading.Event()
    shown = painter.sheet
    painter.do(painter.open, Path("b.png"))
    painter._files.submit(gate.wait)
    painter.open(Path("a.png"))
    shown.strokes[0] = strokes()
    painter.strokes_changed(shown)
    painter.do(gate.set)
    painter.close()
    np.testing.assert_array_equal(fernery.read_image(tmp_path / "strokes" / "a.png"), strokes())


def test_a_killed_process_has_saved_its_strokes(images):
    script = """if True:
        import os, pathlib, sys, time
        import fernery
        from fernery.napari import session
        fernery.Segmenter.fit = lambda *_, **__: time.sleep(60)
        own = session.Session(fernery.datasets.StrokeFolder([pathlib.Path(sys.argv[1])]), print)
        while own.sheet is None:
            time.sleep(0.01)
        own.sheet.strokes[0, :2, :2] = [[1, 1], [2, 2]]
        own.strokes_changed(own.sheet)
        while not os.path.exists(sys.argv[1] + "/../strokes/a.png"):
            time.sleep(0.01)
        os._exit(9)
    """
    assert subprocess.run([sys.executable, "-c", script, images], timeout=50).returncode == 9
    assert Painter(images).sheet.strokes.sum() == 6


def test_no_other_file_is_lost(images, tmp_path):
    write_image(tmp_path / "strokes" / "a_strokes.png", strokes())
    write_image(tmp_path / "strokes" / "b.png", np.dstack([strokes() * 99] * 3) * np.uint8([1, 0, 0]))
    (tmp_path / "classes.txt").write_text("none\nground\ndisc\n")
    (tmp_path / "notes.fern").write_text("mine")
    before, painter = files_in(tmp_path), Painter(images)
    assert "b.png: to be painted on" in painter.heard["problem"][-1]
    assert painter.model().class_names_ == {1: "ground", 2: "disc"}
    with pytest.raises(ValueError, match="fernery did not write it"):
        painter.rename(1, "floor")
    painter.do(painter.save_model, tmp_path / "notes.fern")
    assert "so it is kept" in painter.heard["problem"][-1]
    assert files_in(tmp_path) == before

    painter.paint(strokes()[::-1])
    painter.paint(strokes()[:, ::-1])
    painter.do(painter.open, Path("b.png"))
    painter.paint(1)
    (kept,) = (tmp_path / "strokes" / ".earlier").iterdir()
    assert kept.read_bytes() == before.pop(tmp_path / "strokes" / "a_strokes.png")
    assert before.items() <= files_in(tmp_path).items()


def test_a_second_window_does_not_lose_the_first_ones_strokes(images, tmp_path):
    first, second = Painter(images), Painter(images)
    first.paint(strokes() == 1)
    second.paint(strokes() == 2)
    (kept,) = (tmp_path / "strokes" / ".earlier").iterdir()
    np.testing.assert_array_equal(fernery.read_image(kept), strokes() == 1)


def test_a_failed_save_is_told_and_tried_again(images, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    painter = Painter(images)
    (tmp_path / "strokes").write_text("in the way")
    painter.paint(strokes())
    assert painter.heard["problem"][-1].startswith("The strokes are not saved.")
    spare = Path(painter.close().rpartition("A copy is in ")[2])
    np.testing.assert_array_equal(fernery.read_image(spare / "a.png"), strokes())
    (tmp_path / "strokes").unlink()
    assert painter.close() == ""
    np.testing.assert_array_equal(fernery.read_image(tmp_path / "strokes" / "a.png"), strokes())


def test_one_failed_save_does_not_hold_up_the_others(images, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "strokes" / "a.png").mkdir(parents=True)
    painter = Painter(images)
    painter.paint(strokes() == 1)
    painter.do(painter.open, Path("b.png"))
    painter.paint(strokes() == 1)
    assert (tmp_path / "strokes" / "b.png").is_file()


def test_bad_pictures_are_named(images):
    (images / "c.png").write_bytes(b"no picture")
    tifffile.imwrite(images / "e.tif", np.stack([discs()] * 2), imagej=True, metadata={"axes": "CYX"})
    painter = Painter(images)
    painter.paint(strokes())
    painter.do(painter.open, Path("c.png"))
    assert "c.png" in painter.heard["problem"][-1]
    painter.do(painter.open, Path("e.tif"))
    assert "e.tif" in painter.heard["status"][-1]
    painter.paint(strokes())
    assert "e.tif: it has 2 channel(s)" in painter.heard["status"][-1]


def test_what_is_in_view_comes_first(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_LARGE", 100)
    painter = Painter(write_stack(tmp_path / "stack.tif"))
    painter.paint(strokes())
    sheet = sheets.Sheet(Path(), painter.sheet.picture, None)
    steps = sheet.fill(painter.model(), View(3, (10, 20, 60, 50)))
    assert next(steps) == [3]
    assert np.count_nonzero(sheet.labels) == sheet.labels[3, 20:50, 10:60].size
    assert list(steps) == [[3], [2], [4], [1], [0]]
    np.testing.assert_array_equal(sheet.labels, painter.sheet.labels)


def test_a_newer_stroke_cancels_the_fit(images, monkeypatch):
    painter, fit, outcomes = Painter(images), fernery.Segmenter.fit, []
    begun, painted = threading.Event(), threading.Event()

    def held_fit(*arguments, **named):
        begun.set()
        painted.wait(30)
        outcomes.append("begun")
        model = fit(*arguments, **named)
        outcomes.append("ended")
        return model

    monkeypatch.setattr(fernery.Segmenter, "fit", held_fit)
    painter.sheet.strokes[0] = strokes()
    painter.strokes_changed(painter.sheet)
    assert begun.wait(30)
    painter.sheet.strokes[0, 0, :9] = 1
    painter.strokes_changed(painter.sheet)
    painter._files.wait()
    painter.do(painted.set)
    assert outcomes == ["begun", "begun", "ended"]


def test_the_next_place_is_uncertain_unpainted_and_new(images):
    painter = Painter(images)
    painter.do(painter.suggest_place)
    assert "no result" in painter.heard["problem"][-1]
    painter.paint(strokes())
    doubts = painter.sheet.uncertainty[0]
    doubts[:] = 10
    doubts[34:54, 20:40], doubts[4:24, 130:150], doubts[108:128, 20:40] = 255, 200, 150
    painter.sheet.strokes[0, 60:] = 0
    for expected in ((0, 14, 140), (0, 118, 30)):
        painter.do(painter.suggest_place)
        np.testing.assert_allclose(painter.heard["place"][-1], expected, atol=4)


@pytest.mark.parametrize(("volumes", "count"), [(False, 5 * len(CENTRES)), (True, len(CENTRES))])
def test_objects_are_counted_and_measured_in_the_files_unit(volumes, count, tmp_path):
    painter = Painter(write_stack(tmp_path / "stack.tif"))
    painter.paint(np.choose(strokes(), [0, 2, 1]), page=2)
    painter.do(painter.count_objects, Roles(3))
    assert painter.heard["status"][-1] == "Paint some objects as class 3."
    painter.use_volumes(volumes)
    painter.do(painter.count_objects, Roles(1))
    assert painter.heard["status"][-1].startswith(f"{count} objects")
    for _ in range(2):
        painter.do(painter.save_table, tmp_path / "objects.csv")
    rows = list(csv.DictReader((tmp_path / "objects.csv").read_text().splitlines()))
    assert (len(rows), rows[0]["unit"], painter.heard["problem"]) == (count, "um", [])
    size = sum(float(row["volume" if volumes else "area"]) for row in rows)
    assert size == pytest.approx(np.count_nonzero(painter.sheet.objects) * 0.25 * (1 + volumes))


def test_running_over_a_folder(images, tmp_path, capsys):
    painter = Painter(images)
    painter.paint(strokes())
    (images / "c.png").write_bytes(b"no picture")
    painter.do(painter.run_over, images)
    out = tmp_path / "predicted" / "images"
    np.testing.assert_array_equal(fernery.read_image(out / "a.png"), painter.sheet.labels[0])
    assert len((out / "results.csv").read_text("utf-8").splitlines()) == 4
    assert painter.heard["progress"][-1] == (4, 4)
    assert "1 failed" in painter.heard["problem"][-1]
    assert capsys.readouterr() == ("", "")

    write_image(out / "b.png", TRUTH)
    before = files_in(out)
    painter.do(painter.run_over, images)
    assert "so it is kept" in painter.heard["problem"][-1]
    assert files_in(out) == before


def test_a_worker_keeps_the_latest_job_and_survives_errors():
    lines, gate = [], threading.Event()
    worker = Worker("test", lines.append)
    worker.submit(gate.wait)
    worker.submit(lambda: lines.append("old"), "key")
    worker.submit(lambda: 1 / 0, "key")
    worker.submit(lambda: lines.append("last"))
    gate.set()
    assert worker.wait(30)
    assert lines == ["ZeroDivisionError: division by zero", "last"]


def test_the_command_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr("fernery.cli.paint.find_spec", lambda name: None)
    outcome = cli("paint")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "fernery[napari]" in outcome.err
