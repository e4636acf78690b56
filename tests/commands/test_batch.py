"""The loop over a command's inputs, and what it leaves when it cannot finish."""

import csv
import json
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile

import fernery
from conformance.checks import make_link
from fernery.io.images import write_image
from fernery.io.video import Video, writing_video

pytestmark = pytest.mark.usefixtures("demo")
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")

MODELS = ["classify/model.fern", "segment/model.fern", "detect/garden.fern", "planar/poster.fern"]


def start(line, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.Popen([sys.executable, "-m", "fernery", *line.split()], **options)


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def film(path, frames=3):
    with writing_video(path, 10) as add:
        for _ in range(frames):
            add(fernery.read_image("segment/test/images/0.png"))


@pytest.mark.parametrize("model", MODELS)
def test_every_model_takes_a_video_in_a_folder_and_draws_it(cli, model):
    film("camera/day/belt.avi")
    done = cli("predict", model, "camera", "--draw", "drawn")
    assert (done.status, sorted({row["frame"] for row in rows_of(done.out)})) == (0, ["0", "1", "2"])
    assert len(list(Video(next(Path("drawn/day").glob("belt*.mp4"))))) == 3


@pytest.mark.parametrize("inputs", [["plate"], ["plate/A01", "plate/B01/f1.png"]])
def test_outputs_keep_the_inputs_folders(cli, inputs):
    for well in ("A01", "B01"):
        write_image(f"plate/{well}/f1.png", fernery.read_image("segment/test/images/0.png"))
    rows = rows_of(cli("predict", "segment/model.fern", *inputs, "-o", "out").out)
    assert [Path(row["mask"]) for row in rows] == sorted(Path("out").rglob("*.*"))
    assert [Path(row["mask"]).as_posix() for row in rows] == ["out/A01/f1.png", "out/B01/f1.png"]
    assert list(rows[0])[2:] == ["body", "wall", "nucleus"]


def test_a_stacks_masks_keep_its_pixel_size_and_axes(cli):
    stack = np.tile(fernery.read_image("segment/test/images/0.png")[:40, :50], (2, 3, 1, 1, 1))
    about = {"axes": "TZYXS", "spacing": 2.5, "unit": "um"}
    tifffile.imwrite("cells.tif", stack, imagej=True, resolution=(4, 4), metadata=about)
    assert cli("predict", "segment/model.fern", "cells.tif", "-o", "out", "--probabilities").status == 0
    for name, axes in (("cells", "TZYX"), ("cells-probabilities", "TZCYX")):
        with tifffile.TiffFile(f"out/{name}.tif") as tiff:
            written = tiff.series[0].axes, tiff.pages[0].resolution, tiff.imagej_metadata["spacing"]
        assert written == (axes, (4, 4), 2.5)


def test_a_stack_with_a_bad_page_gets_no_mask(cli):
    stack = np.full((3, 40, 50, 3), 0.5, np.float32)
    stack[1] = np.nan
    tifffile.imwrite("cells.tif", stack, photometric="rgb")
    done = cli("predict", "segment/model.fern", "cells.tif", "-o", "out")
    assert (done.status, "page 2" in done.err, list(Path("out").iterdir())) == (1, True, [])


def test_a_clean_picture_gets_a_row_that_reads_back_as_background(cli):
    write_image("clean.png", np.full((240, 320, 3), 128, np.uint8))
    cli("predict", "detect/garden.fern", "clean.png", "detect/test/00.jpg", "-o", "found.csv")
    assert Path("found.csv").read_text().splitlines()[1] == "clean.png,,,,,,"
    assert [len(boxes) > 0 for boxes in fernery.datasets.read_boxes("found.csv").boxes] == [False, True]


def test_results_for_a_coco_file_take_its_ids(cli):
    images = [{"id": 50 - n, "file_name": f"0{n}.jpg"} for n in range(2)]
    categories = [{"id": 7, "name": "toadstool"}, {"id": 0, "name": "snail"}]
    Path("detect/test/set.json").write_text(json.dumps({"images": images, "categories": categories}))
    assert cli("predict", "detect/garden.fern", "detect/test/set.json", "-o", "found.json").status == 0
    found = json.loads(Path("found.json").read_text())["annotations"]
    labels = fernery.load("detect/garden.fern").detect("detect/test/01.jpg").labels
    assert [item["category_id"] for item in found if item["image_id"] == 49] == [
        {"toadstool": 7, "snail": 0}[label] for label in labels
    ]


@pytest.mark.parametrize("name", ["found.csv", "found.json"])
def test_a_run_in_which_nothing_succeeded_leaves_the_old_results(cli, name):
    cli("predict", "detect/garden.fern", "detect/test/00.jpg", "-o", name)
    old = Path(name).read_text()
    assert cli("predict", "detect/garden.fern", "misspelt", "-o", name).status == 1
    assert Path(name).read_text() == old


@posix
@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("predict segment/model.fern segment/test/images -o out", "out/0.png"),
        ("predict classify/model.fern classify/test -o out/rows.csv", "out/rows.csv"),
        ("predict planar/poster.fern track/card.avi --draw out", "out/card.mp4"),
    ],
)
def test_a_full_disk_names_the_file_and_leaves_no_part_of_it(line, name):
    import resource

    # LLVM's OpenMP runtime needs a file of this size to start.
    process = start(line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024)))
    errors = process.communicate()[1].decode()
    assert (process.returncode, errors.count("\n"), name in errors) == (1, 1, True)
    assert list(Path("out").iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's /dev/full")
def test_a_full_standard_output_is_an_error():
    with Path("/dev/full").open("w") as full:
        process = start("predict classify/model.fern classify/test/fern", stdout=full)
    errors = process.communicate()[1].decode()
    assert (process.returncode, errors) == (1, "fernery: error: standard output: No space left on device\n")


@posix
def test_sigterm_leaves_no_draft():
    for copy in range(20):
        shutil.copy("track/card.avi", f"track/{copy}.avi")
    process = start("predict detect/garden.fern track -o out/rows.csv --draw out")
    while len(list(Path("out").glob(".fernery-*"))) < 2:
        assert process.poll() is None
        time.sleep(0.01)
    process.terminate()
    assert (process.communicate()[1].count(b"Traceback"), process.returncode) == (0, 143)
    assert [path for path in Path("out").iterdir() if path.suffix != ".mp4" or path.name[0] == "."] == []


@posix
@pytest.mark.parametrize("line", ["predict classify/model.fern -", "track - --box 46,56,94,104"])
def test_live_rows_come_before_the_video_ends_and_outlast_ctrl_c(line):
    process, video = start(f"{line} -o rows.csv", stdin=subprocess.PIPE), Path("track/card.avi").read_bytes()
    process.stdin.write(video[: len(video) * 3 // 4])
    process.stdin.flush()
    deadline = time.monotonic() + 60
    while not Path("rows.csv").exists() or len(Path("rows.csv").read_text().splitlines()) < 10:
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    process.communicate(video[len(video) * 3 // 4 :])
    frames = [int(row["frame"]) for row in rows_of(Path("rows.csv").read_text())]
    assert (process.returncode, frames) == (0, list(range(len(frames))))
    assert len(frames) < 150


@pytest.mark.parametrize("count", [3, 4])
def test_a_grey_segmenter_takes_unexplained_planes_for_slices(cli, count):
    masks = np.stack([np.indices((32, 40))[1] > 8 * (n + 1) for n in range(count)]).astype("u1")
    tifffile.imwrite("stack.tif", masks * 200, photometric="rgb", planarconfig="separate")
    fernery.Segmenter().fit([masks[0] * 200], [masks[0]]).save("grey.fern")
    assert cli("predict", "grey.fern", "stack.tif", "-o", "out").status == 0
    assert (tifffile.imread("out/stack.tif") == masks).mean(axis=(1, 2)).min() > 0.95


def test_a_damaged_page_is_named_and_the_stack_is_finished(cli):
    tifffile.imwrite("stack.tif", np.ones((5, 64, 64), "u1"), compression="zlib")
    with tifffile.TiffFile("stack.tif", mode="r+b") as file:
        file.filehandle.seek(file.pages[1].dataoffsets[0])
        file.filehandle.write(bytes(8))
    done = cli("predict", MODELS[0], "stack.tif")
    assert (done.status, len(rows_of(done.out))) == (1, 4)
    assert "stack.tif (page 2): cannot read" in done.err


def damaged_video(damaged):
    """Six frames, of which some are overwritten with zeros."""
    frame = fernery.read_image("segment/test/images/0.png")[:96, :96]
    with writing_video("clip.avi", 25) as add:
        for number in range(6):
            add(np.roll(frame, 2 * number, axis=1))
    data = bytearray(Path("clip.avi").read_bytes())
    starts = [found.start() for found in re.finditer(b"\xff\xd8\xff", data)]
    for start in (starts[number] for number in damaged):
        (length,) = struct.unpack_from("<I", data, start - 4)
        data[start : start + length] = bytes(length)
    Path("clip.avi").write_bytes(data)


def black_frames(path):
    return [number for number, frame in enumerate(Video(path)) if frame.mean() < 5]


@pytest.mark.parametrize("model", ["segment/model.fern", "objects/model.fern"])
def test_a_damaged_frame_leaves_a_blank_page_so_that_the_others_keep_their_numbers(cli, model):
    is_mask, good, damaged = model.startswith("segment"), [1, 4, 5], [0, 2, 3]
    damaged_video([])
    cli("predict", model, "clip.avi", "-o", "whole")
    damaged_video(damaged)
    done = cli("predict", model, "clip.avi", "-o", "out", "--draw", "drawn", *["--uncertainty"] * is_mask)
    assert (done.status, done.err.count("is damaged")) == (1, 3)
    pages = tifffile.imread("out/clip.tif")
    np.testing.assert_array_equal(pages[good], tifffile.imread("whole/clip.tif")[good])
    assert (pages[damaged] == (255 if is_mask else 0)).all()
    assert black_frames(next(Path("drawn").glob("*.mp4"))) == damaged
    if is_mask:
        unknown = np.isnan(tifffile.imread("out/clip-uncertainty.tif")).all(axis=(1, 2))
        assert np.flatnonzero(unknown).tolist() == damaged


def test_a_damaged_frame_keeps_its_place_in_a_tracks_drawing(cli):
    damaged_video([3])
    assert cli("track", "clip.avi", "--box", "20,20,60,60", "--start", 1, "--draw", "a.avi").status == 1
    assert black_frames("a.avi") == [2]


def test_every_page_of_a_stack_is_tracked(cli):
    frame = fernery.read_image("segment/test/images/0.png")[..., 0]
    tifffile.imwrite("stack.tif", np.stack([frame] * 5))
    assert len(rows_of(cli("track", "stack.tif", "--box", "40,40,100,100").out)) == 5


def test_a_picture_is_known_by_its_content(cli):
    shutil.copy("planar/poster.png", "planar/scenes/download")
    assert "download" in cli("predict", MODELS[0], "planar/scenes").out


def test_pictures_in_an_output_folder_are_not_left_out_in_silence(cli):
    assert "left out" in cli("predict", MODELS[0], "planar", "--draw", "planar/scenes").err
    cli("predict", MODELS[0], "planar/poster.png", "--draw", "drawn")
    assert cli("predict", MODELS[0], "drawn", "--draw", ".").status == 1


def test_an_unknown_video_format_stops_the_run_at_once(cli):
    done = cli("predict", MODELS[0], "planar", "track", "--draw", "out", "--video-format", "gif")
    assert (done.status, done.out, Path("out").exists()) == (1, "", False)


def test_a_loop_of_links_is_named(cli):
    make_link("loop.csv", "loop.csv")
    assert "loop.csv" in cli("predict", MODELS[0], "planar", "-o", "loop.csv").err
