"""TIFF as microscopes write it."""

import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from fernery import read_image, read_pages
from fernery.datasets.masks import read_mask
from fernery.io.images import Page, pages_of, paired_pages
from fernery.io.tiff import geometry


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


SMOOTH = cv2.resize(noise(3, 4, 3, dtype="u1"), (48, 32), interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"byteorder": ">"}], ids=str)
def test_axes_in_any_stored_order(path, options):
    stack = noise(3, 20, 30, 2)
    for order in permutations(range(4)):
        axes = "".join("ZYXC"[axis] for axis in order)
        values = stack.transpose(order)
        tifffile.imwrite(path, values, photometric="minisblack", metadata={"axes": axes}, **options)
        assert_pages(path, stack)


@pytest.mark.parametrize("shape", [(64, 80, 31), (2, 40, 50, 6)], ids=str)
def test_many_channels_saved_with_no_options(path, shape):
    tifffile.imwrite(path, noise(*shape))
    assert_pages(path, noise(*shape).reshape(-1, *shape[-3:]))


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_a_fourth_plane_is_alpha_only_if_it_looks_so(path, dtype):
    opaque = 1 if dtype == "f4" else np.iinfo(dtype).max
    bands = noise(40, 50, 4, dtype=dtype)
    tifffile.imwrite(path, bands, photometric="rgb")
    assert_pages(path, [bands])
    bands[..., 3] = 0
    bands[:5, :5, 3] = opaque  # a stain with one saturated spot
    tifffile.imwrite(path, bands, photometric="rgb")
    assert_pages(path, [bands])
    small = np.where(bands[..., 3:], bands, 0).astype(dtype)
    bands[:20, :, 3] = opaque
    for cutout in (small, bands):
        tifffile.imwrite(path, cutout, photometric="rgb")
        assert_pages(path, [np.where(cutout[..., 3:], cutout[..., :3], opaque).astype(dtype)])


def test_all_of_a_stacks_pages_have_the_same_channels(path):
    stack = noise(3, 20, 30, 4)
    stack[1, ..., 3] = 65535
    tifffile.imwrite(path, stack, photometric="rgb")
    assert_pages(path, stack)


@pytest.mark.parametrize("slices", [3, 4])
@pytest.mark.parametrize("dtype", ["u1", "i4"])
def test_a_few_slices_stored_as_colours_pair_with_their_mask(tmp_path, path, slices, dtype):
    stack, labels = noise(slices, 20, 30), noise(slices, 20, 30, dtype=dtype) % 3
    as_colours = {"photometric": "rgb", "planarconfig": "separate"}
    tifffile.imwrite(tmp_path / "mask.tif", labels, **as_colours)
    for options in ({"imagej": True, "metadata": {"axes": "ZYX"}}, as_colours):
        tifffile.imwrite(path, stack, **options)
        pages, masks = paired_pages(path, tmp_path / "mask.tif")
        np.testing.assert_array_equal([read_image(page) for page in pages], stack)
        np.testing.assert_array_equal([read_image(mask, raw=True) for mask in masks], labels)
    assert paired_pages(path, labels[0])[0] == [path]
    assert_pages(path, [np.moveaxis(stack, 0, 2)])


def test_a_white_is_zero_mask_reads_as_displayed_unless_tifffile_wrote_it(path):
    mask = noise(20, 30) > 50
    Image.fromarray(mask).save(path, tiffinfo={262: 0})
    np.testing.assert_array_equal(read_image(path, raw=True), mask)
    for options in ({}, {"metadata": None}):
        tifffile.imwrite(path, mask, **options)
        np.testing.assert_array_equal(read_image(path, raw=True), mask)
        np.testing.assert_array_equal(read_image(path), 255 * mask)


def test_other_colour_spaces_become_rgb(path):
    for compression in ("raw", "tiff_lzw", "jpeg"):
        Image.fromarray(SMOOTH).convert("YCbCr").save(path, compression=compression)
        assert np.abs(read_image(path) - np.int16(SMOOTH)).mean() < 3
    lab = cv2.cvtColor(SMOOTH, cv2.COLOR_RGB2Lab)
    for kind, values in [("icclab", lab), ("cielab", lab ^ np.uint8([0, 128, 128]))]:
        tifffile.imwrite(path, values, photometric=kind)
        assert np.abs(read_image(path) - np.int16(SMOOTH)).mean() < 3


def test_subsampled_ycbcr(path):
    blocks = np.tile(np.uint8([90, 90, 90, 90, 100, 160]), (8, 12))  # 2 × 2 of luma, then Cb and Cr
    tifffile.imwrite(path, np.zeros((16, 24, 3), "u1"), photometric="ycbcr", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages.first.tags["YCbCrSubSampling"].overwrite((2, 2))
        tiff.filehandle.seek(tiff.pages.first.dataoffsets[0])
        tiff.filehandle.write(blocks.tobytes())
    np.testing.assert_allclose(read_image(path), np.full((16, 24, 3), (135, 77, 40)), atol=2)


@pytest.mark.parametrize("metadata", [None, {}])
def test_previews_and_transparency_masks_are_not_pages_wherever_they_stand(path, metadata):
    with tifffile.TiffWriter(path) as writer:
        writer.write(noise(10, 15), subfiletype=1, metadata=metadata)
        writer.write(noise(40, 60), metadata=metadata)
        writer.write(noise(40, 60) > 9, subfiletype=4, photometric="mask", metadata=metadata)
        writer.write(noise(20, 30), metadata=metadata)
    assert_pages(path, [noise(40, 60), noise(20, 30)])


def test_camera_raw_files_are_refused_by_name(tmp_path, path):
    with tifffile.TiffWriter(path) as raw:
        raw.write(SMOOTH, subfiletype=1, subifds=1, metadata=None)
        raw.write(noise(100, 150), photometric="cfa", metadata=None)
    tifffile.imwrite(tmp_path / "a.NEF", SMOOTH)
    (tmp_path / "a.raf").write_bytes(b"FUJIFILMCCD-RAW ")
    for file in tmp_path.iterdir():
        with pytest.raises(ValueError, match=f"{file.name}: .*camera's raw"):
            read_image(file)


@pytest.mark.parametrize("has_companion", [False, True])
def test_a_file_of_an_ome_set_holds_its_own_planes(tmp_path, has_companion):
    stack = noise(2, 2, 3, 20, 30)  # T, C, Z
    root = '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{}">{}</OME>'.format
    runs = "".join(
        f'<TiffData FirstT="{t}" IFD="0" PlaneCount="6"><UUID FileName="{t}.tif">urn:{t}</UUID></TiffData>'
        for t in range(2)
    )
    sizes = 'SizeX="30" SizeY="20" SizeC="2" SizeZ="3" SizeT="2"'
    image = f'<Image><Pixels DimensionOrder="XYZCT" Type="uint16" {sizes}>{runs}</Pixels></Image>'
    (tmp_path / "a.companion.ome").write_text(root("urn:all", image))
    for t in range(2):
        xml = root(f"urn:{t}", '<BinaryOnly MetadataFile="a.companion.ome"/>' if has_companion else image)
        options = {"description": xml, "metadata": None, "photometric": "minisblack"}
        tifffile.imwrite(tmp_path / f"renamed{t}.tif", stack[t], **options)
        assert_pages(tmp_path / f"renamed{t}.tif", np.moveaxis(stack[t], 0, -1))


def test_a_cut_stack_of_one_directory_is_refused(path):
    tifffile.imwrite(path, noise(6, 20, 30), imagej=True, truncate=True)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match="truncated"):
        list(read_pages(path))


@pytest.mark.parametrize(
    "options", [{"truncate": True}, {"compression": "zlib"}, {"metadata": None}], ids=str
)
def test_threads_share_one_index_of_a_stack_and_hold_a_page_each(path, options, monkeypatch):
    stack = noise(60, 256, 256) // 100 + np.arange(60, dtype="u2")[:, None, None]
    tifffile.imwrite(path, stack, **options)
    time.sleep(0.03)  # a file that was changed just now may change again unseen
    pages = pages_of(path)
    read_image(pages[0])
    monkeypatch.setattr(tifffile, "TiffFile", None)
    tracemalloc.start()
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda page: np.array_equal(read_image(page), stack[page.index]), pages[::-1]))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < stack.nbytes / 2
    monkeypatch.undo()
    tifffile.imwrite(path, stack[::-1], **options)
    np.testing.assert_array_equal(read_image(pages[0]), stack[-1])


def test_the_rgba_that_opencv_writes_has_alpha(path):
    colours = noise(20, 30, 3, dtype="u1")
    cv2.imwrite(str(path), np.dstack([colours[..., ::-1], np.full((20, 30), 255, "u1")]))
    assert_pages(path, [colours])


def test_a_second_deep_band_tagged_as_alpha_is_data(path):
    bands = noise(20, 30, 2)
    tifffile.imwrite(path, bands, photometric="minisblack", planarconfig="contig", extrasamples=[2])
    assert_pages(path, [bands])


def test_nan_that_is_declared_to_be_no_data_reads_as_the_other_mark(path):
    heights = noise(20, 30, dtype="f4")
    heights[:5] = np.nan
    tifffile.imwrite(path, heights, extratags=[(42113, "s", 0, "nan", True)])
    assert_pages(path, [np.nan_to_num(heights, nan=np.finfo("f4").min)])


def test_the_side_pictures_of_a_converted_slide_are_not_pages(path):
    slide = noise(40, 60)
    with tifffile.TiffWriter(path, ome=True) as file:
        for name, step in (("20x", 1), ("labels", 1), ("label image", 2), ("thumbnail", 4)):
            file.write(slide[::step, ::step], metadata={"Name": name})
    assert_pages(path, [slide, slide])


def test_a_part_of_an_ome_set_is_known_by_its_uuid_and_spare_pages_are_ignored(path):
    pixels = (
        '<Image><Pixels DimensionOrder="XYZCT" SizeZ="2" SizeC="1" SizeT="1"><TiffData><UUID>\n {}\n</UUID>'
    )
    images = "".join(pixels.format(name) + "</TiffData></Pixels></Image>" for name in ("urn:a", "urn:b"))
    description = f'<?xml version="1.0"?><OME UUID="urn:b">{images}</OME>'
    tifffile.imwrite(path, noise(5, 20, 30), description=description, metadata=None)
    assert_pages(path, noise(5, 20, 30)[:2])


def test_imagej_may_give_each_axis_its_own_unit(path):
    notes = {"axes": "ZYX", "unit": "nm", "yunit": "micron", "zunit": "um", "spacing": 2}
    tifffile.imwrite(path, noise(5, 20, 30), imagej=True, resolution=(0.01, 10), metadata=notes)
    found = geometry(path)
    assert (*found.pixel_size, found.spacing) == pytest.approx((100, 100, 2000))
