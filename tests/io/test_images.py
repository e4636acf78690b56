"""Arrays, lists of images, and work over them."""

import numpy as np
import pandas as pd
import pytest

from conformance.checks import make_link
from fernery import read_image
from fernery.io import decoding
from fernery.io.folders import find_images
from fernery.io.images import image_list, learn_pixel_range, map_images, write_image


@pytest.mark.parametrize(
    ("given", "value", "dtype"),
    [("?", 255, "u1"), (">u2", 1, "u2"), ("f8", 1, "f4"), ("f2", 1, "f4"), ("i8", 1, "f4")],
)
def test_types_are_brought_to_the_cores_three(given, value, dtype):
    np.testing.assert_array_equal(
        read_image(np.ones((2, 3), given)), np.full((2, 3), value, dtype), strict=True
    )


def test_channels_first_is_refused():
    with pytest.raises(ValueError, match=r"\(3, 96, 96\) seems to have its channels first"):
        read_image(np.zeros((3, 96, 96), np.uint8))


def test_a_usable_array_is_not_copied():
    view = np.zeros((9, 9, 4), np.uint8)[::2, ::-1]
    assert read_image(view) is view


@pytest.mark.parametrize(
    "bad", [None, np.zeros(5), np.zeros((0, 3)), np.zeros((2, 2), complex), np.zeros((3, 9, 600))]
)
def test_what_is_no_image_is_named_by_its_place(bad):
    with pytest.raises(ValueError, match=r"^images\[1\]: "):
        list(map_images(np.shape, [np.zeros((2, 2)), bad], n_jobs=2))


@pytest.mark.parametrize("lone", ["a.jpg", np.zeros((9, 9)), np.zeros((9, 9, 3)), np.array("a.jpg")])
def test_a_lone_image_is_refused_where_a_list_is_expected(lone):
    with pytest.raises(ValueError, match=r"pass \[image\]"):
        image_list(lone)


@pytest.mark.parametrize(
    "paths",
    [
        ("a", "b"),
        iter("ab"),
        np.array(["a", "b"]),
        pd.Series(["a", "b"], [7, 0]),
        pd.DataFrame({"x": ["a", "b"]}),
    ],
)
def test_any_collection_of_paths_is_a_list(paths):
    assert list(image_list(paths)) == ["a", "b"]


@pytest.mark.parametrize("shape", [(2, 9, 8), (2, 9, 8, 3)])
def test_a_stacked_array_is_a_batch(shape):
    found = map_images(lambda pixels, tag: (pixels.shape, tag), np.zeros(shape), "xy", n_jobs=1)
    assert list(found) == [(shape[1:], "x"), (shape[1:], "y")]


def test_the_range_is_learned_without_decoding_8_bit_files(tmp_path, monkeypatch):
    deep, decoded = np.full((4, 4), 4000, np.uint16), []
    for name, pixels in {"a.jpg": deep.astype("u1"), "b.png": deep.astype("u1"), "c.png": deep}.items():
        write_image(tmp_path / name, pixels)
    decode = decoding.decode_pages
    monkeypatch.setattr(decoding, "decode_pages", lambda path, raw: decoded.append(path.name) or decode(path))
    learned = learn_pixel_range(find_images(tmp_path), n_jobs=2)
    assert decoded == ["c.png"]
    assert learned.scaling(deep)[0] == pytest.approx(255 / 4095)


def test_folders_are_listed_in_order_without_hidden_files(tmp_path):
    for name in ["b.JPG", "a/x.tiff", "c.heic", "notes.txt", "._b.JPG", ".cache/y.png", "__MACOSX/z.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in find_images(tmp_path)] == ["x.tiff", "b.JPG", "c.heic"]


def test_a_loop_of_folders_is_listed_once(tmp_path):
    (tmp_path / "a.png").touch()
    make_link(tmp_path / "up", tmp_path)
    assert [path.name for path in find_images(tmp_path)] == ["a.png"]
