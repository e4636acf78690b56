"""Names, consoles and open files, in which Windows differs."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import fernery
from conformance.checks import ON_WINDOWS
from fernery.io.outputs import replacing
from fernery.io.video import Video

pytestmark = pytest.mark.usefixtures("demo")
windows = pytest.mark.skipif(not ON_WINDOWS, reason="only Windows works so")

MODEL = "classify/model.fern"
FERNERY = [sys.executable, "-m", "fernery"]
FOREIGN = Path("Größe 試料 🌿")  # in no one code page


def run(*arguments):
    return subprocess.run([*FERNERY, *arguments], capture_output=True)


def test_any_name_is_read_written_and_printed_as_utf8():
    FOREIGN.mkdir()
    fernery.load(MODEL).save(model := FOREIGN / "模型.fern")
    shutil.copy("planar/poster.png", FOREIGN / "葉.png")
    shutil.copy("track/card.avi", FOREIGN / "動画.avi")
    done = run("predict", model, FOREIGN, "無.png", "--draw", drawn := Path("描画"))
    assert f"\n{FOREIGN / '葉.png'},".encode() in done.stdout
    assert b"\r" not in done.stdout
    assert (done.returncode, done.stderr.count(b"error"), "無.png".encode() in done.stderr) == (1, 1, True)
    assert Video(drawn / "動画.mp4").count == Video("track/card.avi").count
    assert fernery.read_image(drawn / "葉.jpg").ndim == 3


def test_a_models_errors_hold_its_name():
    FOREIGN.write_bytes(b"text")
    with pytest.raises(fernery.ModelError, match=f"{FOREIGN}: not a fernery model"):
        fernery.load(FOREIGN)
    with pytest.raises(fernery.ModelError, match=f"{FOREIGN}.*cannot write"):
        fernery.load(MODEL).save(FOREIGN / "a.fern")


@pytest.mark.parametrize("copies", [1, 400])
def test_a_reader_that_has_had_enough_gets_no_complaint(copies):
    command = [*FERNERY, "predict", MODEL, *["planar/poster.png"] * copies]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@windows
def test_wildcards_are_expanded():
    for name in ("b [1].png", "a [1].png", "c 1.png"):
        shutil.copy("planar/poster.png", name)
    done = run("predict", MODEL, "? [1].png", "*.none")
    assert [row.split(b",")[0] for row in done.stdout.splitlines()] == [b"image", b"a [1].png", b"b [1].png"]
    assert b"*.none" in done.stderr


@windows
def test_a_seal_is_hidden_and_can_be_renewed(cli):
    for _ in range(3):
        assert cli("predict", MODEL, "planar/poster.png", "-o", "rows.csv").status == 0
    assert Path(".rows.csv.fernery").stat().st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN


@windows
def test_a_table_that_a_spreadsheet_holds_is_refused_before_the_work(cli):
    import _winapi

    cli("predict", MODEL, "planar/poster.png", "-o", "rows.csv")
    shared = 1  # for reading only
    handle = _winapi.CreateFile("rows.csv", _winapi.GENERIC_READ, shared, 0, _winapi.OPEN_EXISTING, 0, 0)
    done = cli("predict", MODEL, "planar/poster.png", "-o", "rows.csv", "--draw", "drawn")
    _winapi.CloseHandle(handle)
    assert (done.status, Path("drawn").exists()) == (1, False)
    assert "rows.csv: it is read-only, or open in another program" in done.err


@windows
def test_an_open_file_is_named_and_kept():
    model, before = fernery.load("segment/model.fern"), (Path(MODEL).read_bytes(), os.listdir("classify"))  # noqa: PTH208
    with Path(MODEL).open("rb"):
        with pytest.raises(fernery.ModelError, match=r"model\.fern: cannot write"):
            model.save(MODEL)
        with pytest.raises(PermissionError, match=r"another program.*model\.fern"), replacing(MODEL) as draft:
            draft.write_bytes(b"new")
    assert (Path(MODEL).read_bytes(), os.listdir("classify")) == before  # noqa: PTH208
