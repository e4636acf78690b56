"""TIFF as microscopes write it."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from fernery import read_image, read_pages
from fernery.datasets.masks import read_mask
from fernery.io.images import Page, pages_of


def noise(*shape, dtype="u2"):
    return np.random.default_rng(0).integers(0, 200, shape).astype(dtype)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stack.tif"


def assert_pages(path, expected):
    for pages in (list(read_pages(path)), [read_image(page) for page in pages_of(path)]):
        assert len(pages) == len(expected)
        for page, wanted in zip(pages, expected, strict=True):
            np.testing.assert_array_equal(page, wanted, strict=True)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "lzw"},
        {"byteorder": ">"},
        {"bigtiff": True},
        {"tile": (16, 16)},
        {"metadata": None},
        {"truncate": True},
    ],
    ids=str,
)
def test_a_stack_is_read_page_by_page(path, options):
    stack = noise(5, 20, 30)
    tifffile.imwrite(path, stack, **options)
    assert_pages(path, stack)
    with pytest.raises(ValueError, match=r"stack\.tif: it has 5 pages"):
        read_image(path)


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"ome": True}, {"imagej": True, "truncate": True}], ids=str
)
def test_a_hyperstacks_channels_stay_together(path, options):
    stack = noise(2, 3, 5, 20, 30)
    tifffile.imwrite(path, stack, metadata={"axes": "TZCYX"}, **options)
    assert_pages(path, np.moveaxis(stack, 2, -1).reshape(6, 20, 30, 5))


@pytest.mark.parametrize("channels", [2, 4, 7])
def test_extra_samples_are_channels_unless_marked_as_alpha(path, channels):
    image = noise(20, 30, channels)
    tifffile.imwrite(
        path, image, photometric="minisblack", planarconfig="contig", extrasamples=[0] * (channels - 1)
    )
    assert_pages(path, [image])
    tifffile.imwrite(
        path,
        np.moveaxis(image, 2, 0),
        photometric="minisblack",
        planarconfig="separate",
        extrasamples=[0] * (channels - 1),
    )
    assert_pages(path, [image])


@pytest.mark.parametrize("shape", [(20, 30, 5), (20, 30, 1), (1, 20, 30), (1, 1), (1, 9), (9, 1)], ids=str)
def test_an_array_saved_with_no_options_is_one_image(path, shape):
    image = noise(*shape)
    tifffile.imwrite(path, image)
    assert_pages(path, [image.squeeze() if len(shape) == 3 else image])


def test_a_stack_of_colour_pages_and_pages_of_mixed_sizes(path):
    tifffile.imwrite(path, noise(2, 20, 30, 3), photometric="rgb")
    assert_pages(path, noise(2, 20, 30, 3))
    pages = [noise(20, 30, dtype="u1"), noise(7, 9, dtype="u1"), noise(20, 30, dtype="u1") + 1]
    Image.fromarray(pages[0]).save(path, save_all=True, append_images=map(Image.fromarray, pages[1:]))
    assert_pages(path, pages)


def test_a_thumbnail_is_not_a_page(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(noise(40, 60), metadata=None)
        writer.write(noise(9, 9), subfiletype=1, metadata=None)
    assert_pages(path, [noise(40, 60)])


@pytest.mark.parametrize("dtype", ["i2", "i4", "f2", "f8"])
def test_other_types_become_floats_of_the_same_values(path, dtype):
    tifffile.imwrite(path, noise(20, 30, dtype=dtype) - 100)
    assert_pages(path, [noise(20, 30, dtype="f4") - 100])


def test_white_at_zero_inks_and_jpeg(path):
    grey = noise(20, 30, dtype="u1")
    tifffile.imwrite(path, grey, photometric="miniswhite")
    assert_pages(path, [255 - grey])
    inks = Image.fromarray(noise(20, 30, 3, dtype="u1")).convert("CMYK")
    inks.save(path)
    assert_pages(path, [np.array(inks.convert("RGB"))])
    flat = np.full((32, 32, 3), (200, 30, 90), np.uint8)
    tifffile.imwrite(path, flat, compression="jpeg")
    np.testing.assert_allclose(read_image(path), np.int16(flat), atol=3)


@pytest.mark.parametrize(
    "options", [{}, {"compression": "zlib", "metadata": None}, {"imagej": True}], ids=str
)
def test_a_truncated_stack_is_refused_rather_than_shortened(path, options):
    tifffile.imwrite(path, noise(6, 20, 30), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=r"stack\.tif: cannot read"):
        list(read_pages(path))


@pytest.mark.parametrize("scale", [1, 257])
def test_a_mask_keeps_its_palette(tmp_path, scale):
    colours = np.zeros((256, 3), np.uint16)
    colours[1:3] = (200, 10, 30), (0, 90, 250)
    indices = np.arange(12, dtype=np.uint8).reshape(3, 4) % 3
    tifffile.imwrite(tmp_path / "a.tif", indices, colormap=colours.T * scale)
    mask = read_mask(tmp_path / "a.tif", "a.tif")
    assert mask.pixels.tolist() == indices.tolist()
    assert mask.palette[:3].tolist() == [0, 0xC80A1E, 0x005AFA]
    assert read_mask(Page(tmp_path / "a.tif", 0), "a.tif").palette.tolist() == mask.palette.tolist()
