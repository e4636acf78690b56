"""Outputs are whole or absent, and a seal tells fernery's own from all others."""

import errno

import cv2
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from fernery import read_image
from fernery.io.images import write_image
from fernery.io.outputs import Output, replacing
from fernery.io.seals import sealed_kind

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)


def write(path, text, error=None):
    with replacing(path) as draft:
        draft.write_text(text)
        if error:
            raise error


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    write(tmp_path / "new/a.txt", "old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "new/a.txt", "half", KeyboardInterrupt)
    assert [path.read_text() for path in (tmp_path / "new").iterdir()] == ["old"]


def test_a_failed_write_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"a\.txt"):
        write(tmp_path / "a.txt", "half", OSError(errno.ENOSPC, "No space left on device"))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_a_sealed_picture_reads_as_a_plain_one_and_needs_no_second_file(tmp_path, suffix):
    plain, sealed = tmp_path / f"plain{suffix}", tmp_path / f"sealed{suffix}"
    write_image(plain, PIXELS)
    write_image(Output(sealed, "drawing"), PIXELS)
    for read in (read_image, Image.open, lambda path: cv2.imread(str(path))):
        assert np.array_equal(read(sealed), read(plain))
    assert (sealed_kind(plain), sealed_kind(sealed.rename(tmp_path / f"moved{suffix}"))) == (None, "drawing")
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["a.html", "a.csv", "a.tif", "a"])
@pytest.mark.parametrize("change", [lambda old: b"x" + old[1:], lambda old: old + b"\n"], ids=["edit", "add"])
def test_any_change_breaks_the_seal(tmp_path, name, change):
    path = tmp_path / name
    for text in ("first", "second", "third"):
        write(Output(path, "report"), text)
    assert sealed_kind(path) == "report"
    path.write_bytes(change(path.read_bytes()))
    assert sealed_kind(path) is None


def test_an_editor_that_keeps_the_comment_does_not_keep_the_seal(tmp_path):
    write_image(Output(tmp_path / "a.png", "mask"), PIXELS)
    picture, kept = Image.open(tmp_path / "a.png"), PngImagePlugin.PngInfo()
    kept.add_text("Comment", picture.text["Comment"])
    picture.putpixel((0, 0), (1, 2, 3))
    picture.save(tmp_path / "a.png", pnginfo=kept)
    assert sealed_kind(tmp_path / "a.png") is None
