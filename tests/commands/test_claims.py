"""A command replaces its own earlier results, and nothing else."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fernery.commands.claims import Claims

pytestmark = pytest.mark.usefixtures("demo")

MASKS = "predict segment/model.fern segment/test/images -o out --draw out --probabilities"
BOXES = "predict detect/garden.fern detect/test -o found.csv"


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(cli, line, kept):
    before, done = contents(), cli(*line.split())
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)
    assert str(Path(kept)) in done.err
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("predict segment/model.fern segment/test/images -o segment/test/masks", "masks/0.png"),
        ("predict detect/garden.fern detect/test --draw detect/train", "train/00.jpg"),
        ("predict detect/garden.fern detect/train -o detect/train/boxes.csv", "boxes.csv"),
        ("evaluate detect/garden.fern detect/test --report classify/model.fern", "model.fern"),
        ("train classify classify/train -o segment/model.fern", "model.fern"),
        ("train segment segment/train -o segment/test/masks/0.png", "0.png"),
        ("find planar/poster.png --save planar/scenes/0.jpg planar/scenes/1.jpg", "0.jpg"),
        ("track track/card.avi --box 46,56,94,104 --draw track/tracked.avi", "tracked.avi"),
        ("predict classify/model.fern classify/test -o classify/model.fern --overwrite", "also an input"),
        (
            "evaluate detect/garden.fern detect/test --report detect/test/boxes.csv --overwrite",
            "also an input",
        ),
    ],
)
def test_a_file_of_another_kind_stops_the_command(cli, line, kept):
    assert_refused(cli, line, kept)


@pytest.mark.parametrize(
    "line",
    [
        MASKS,
        BOXES,
        "predict detect/garden.fern detect/test -o found.json --draw detect/test",
        "predict segment/model.fern segment/test/images -o segment/test/images",
        "predict segment/model.fern segment/test/images -o segment/test/images/out",
        "evaluate segment/model.fern segment/test --report new.html",
        "track track/card.avi --box 46,56,94,104 --draw drawn.mp4 -o rows.csv",
        "find planar/poster.fern planar/scenes --save copy.fern",
    ],
)
def test_a_second_run_replaces_the_first_and_does_not_read_it(cli, line):
    first, names = cli(*line.split()), contents().keys()
    assert (first.status, cli(*line.split()), contents().keys()) == (0, first, names)


def test_a_corrected_mask_is_kept_unless_the_user_gives_it_up(cli):
    cli(*MASKS.split())
    predicted = Path("out/2.png").read_bytes()
    Image.fromarray(np.flipud(Image.open("out/2.png"))).save("out/2.png")
    assert_refused(cli, MASKS, "out/2.png")
    assert cli(*MASKS.split(), "--overwrite").status == 0
    assert Path("out/2.png").read_bytes() == predicted


def test_a_corrected_table_is_kept_and_so_is_another_tasks(cli):
    cli(*BOXES.split())
    assert_refused(cli, "predict classify/model.fern classify/test -o found.csv", "found.csv")
    Path("found.csv").write_text(Path("found.csv").read_text().replace("snail", "slug", 1))
    assert_refused(cli, BOXES, "found.csv")


def test_the_demo_runs_again_but_keeps_what_was_painted(cli):
    Path("segment/notes.txt").write_text("mine")
    for _ in range(2):
        assert cli("demo", "-o", ".", "--task", "segment").status == 0
    Image.fromarray(np.ones((240, 320), np.uint8)).save("segment/train/strokes/0.png")
    assert_refused(cli, "demo -o .", "strokes/0.png")


def test_outputs_that_would_share_a_name_are_numbered():
    claims = Claims([], overwrite=False)
    names = [claims.numbered(Path("out", stem), ".png", "mask").path.name for stem in ("a", "A", "a-2", "a")]
    assert names == ["a.png", "A-2.png", "a-2-2.png", "a-3.png"]


def test_two_spellings_of_an_accent_are_one_name_as_on_macos():
    claims = Claims([], overwrite=False)
    names = [claims.numbered(Path(stem), ".png", "mask").path.name for stem in ("\xe9", "e\u0301")]
    assert names == ["\xe9.png", "e\u0301-2.png"]


def test_an_input_is_known_under_another_name():
    os.link("segment/classes.txt", "out.csv")
    with pytest.raises(ValueError, match=r"out\.csv: it is also an input"):
        Claims(["absent", "segment/classes.txt"], overwrite=True).table(Path("out.csv"), "table")
