"""Image files of every usual kind."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from fernery import read_image
from fernery.io.images import map_images, upright_boxes, upright_mask, write_image

RGB = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)
DEEP = np.random.default_rng(0).integers(0, 65536, (24, 40, 3), np.uint16)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


@pytest.mark.parametrize("name", ["猫.PNG", "a.bmp", "a.ppm", "a.tif", "a.webp"])
def test_lossless_formats(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name, lossless=True)
    same(read_image(tmp_path / name), RGB)


def test_the_content_decides_the_format_and_not_the_suffix(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", "PNG")
    same(read_image(tmp_path / "a.jpg"), RGB)


@pytest.mark.parametrize(("mode", "shown"), [("RGB", "RGB"), ("L", "L"), ("CMYK", "RGB")])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg(tmp_path, mode, shown, progressive):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / "a.JPG", quality=100, subsampling=0, progressive=progressive)
    np.testing.assert_allclose(read_image(tmp_path / "a.JPG"), np.int16(picture.convert(shown)), atol=5)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize(
    ("mode", "shown"), [("P", "RGB"), ("L", "L"), ("LA", "L"), ("1", "L"), ("RGBA", "RGB")]
)
def test_modes_become_grey_or_rgb(tmp_path, suffix, mode, shown):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(tmp_path / f"a.{suffix}")
    same(read_image(tmp_path / f"a.{suffix}"), np.array(picture.convert(shown)))
    same(read_image(picture), np.array(picture.convert(shown)))


@pytest.mark.parametrize("suffix", ["png", "tif", "gif"])
def test_raw_keeps_palette_indices(tmp_path, suffix):
    picture = Image.fromarray(RGB).quantize(7)
    picture.save(tmp_path / f"a.{suffix}", optimize=False)
    same(read_image(tmp_path / f"a.{suffix}", raw=True), np.array(picture))


@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0]], ids=["rgb", "grey"])
def test_16_bits_are_kept(tmp_path, suffix, pixels):
    write_image(tmp_path / f"a.{suffix}", pixels)
    same(read_image(tmp_path / f"a.{suffix}"), pixels)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_transparent_pixels_show_white(tmp_path, dtype):
    white = np.iinfo(dtype).max
    cv2.imwrite(
        tmp_path / "a.png", np.array([[[0, 0, 9, white], [0, 0, 9, 0], [0, 0, 0, white // 5]]], dtype)
    )
    same(read_image(tmp_path / "a.png"), np.array([[[9, 0, 0], [white] * 3, [white // 5 * 4] * 3]], dtype))


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation(tmp_path, suffix, orientation):
    Image.fromarray(RGB).save(tmp_path / f"stored.{suffix}")
    Image.fromarray(RGB).save(tmp_path / f"tagged.{suffix}", exif=exif(orientation))
    stored = Image.fromarray(read_image(tmp_path / f"stored.{suffix}"))
    stored.info["exif"] = exif(orientation).tobytes()
    same(read_image(tmp_path / f"tagged.{suffix}"), np.array(ImageOps.exif_transpose(stored)))


@pytest.mark.parametrize("orientation", range(5, 9))
def test_masks_and_boxes_turn_only_if_they_fit_only_the_stored_pixels(tmp_path, orientation):
    stored, path = np.zeros((24, 40), np.uint8), tmp_path / "a.png"
    stored[2:9, 25:38] = 1
    Image.fromarray(stored).save(path, exif=exif(orientation))
    upright = read_image(path)
    rows, columns = np.nonzero(upright)
    box = [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]
    for mask, boxes in [(stored, [[25, 2, 38, 9]]), (upright, box)]:
        same(upright_mask(mask, path, upright.shape), upright)
        assert upright_boxes(boxes, path, upright.shape).tolist() == box
    with pytest.raises(ValueError, match="40 x 24 pixels, but its image is 24 x 40"):
        upright_mask(stored, upright, upright.shape)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "gif", "webp", "ppm"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"cut.{suffix}"
    Image.fromarray(np.tile(RGB, (3, 2, 1))).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=rf"cut\.{suffix}: cannot read"):
        read_image(path)


def test_an_animation_is_not_cut_to_its_first_frame(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.gif", save_all=True, append_images=[Image.fromarray(~RGB)])
    with pytest.raises(ValueError, match=r"a\.gif.*animation"):
        read_image(tmp_path / "a.gif")


def test_the_callers_pillow_limit_is_neither_used_nor_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    Image.fromarray(RGB).save(tmp_path / "a.png")
    same(read_image(tmp_path / "a.png"), RGB)
    assert Image.MAX_IMAGE_PIXELS == 10


HARMLESS = {
    "none": lambda data: data,
    "bytes before the end": lambda data: data[:-2] + b"\1\2\3" * 9 + data[-2:],
    "padding": lambda data: data[:-2] + bytes(999) + data[-2:],
    "bytes in the header": lambda data: data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1),
    "a trailer": lambda data: data + b"a phone's video",
    "no end marker": lambda data: data[:-2],
}


@pytest.mark.parametrize("fault", HARMLESS)
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str)
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_is_refused_only_if_it_lacks_data(tmp_path, fault, options, mode, capfd):
    Image.fromarray(np.tile(RGB, (3, 2, 1))).convert(mode).save(path := tmp_path / "a.jpg", **options)
    whole, expected = path.read_bytes(), read_image(path)
    path.write_bytes(HARMLESS[fault](whole))
    same(read_image(path), expected)
    if fault in ("none", "bytes in the header", "a trailer", "no end marker"):
        path.write_bytes(HARMLESS[fault](whole[: len(whole) * 9 // 10] + b"\xff\xd9"))
        with pytest.raises(ValueError, match=r"a\.jpg: .*truncated"):
            read_image(path)
    assert capfd.readouterr().err == ""


def test_a_jpeg_can_be_reduced_as_it_is_decoded(tmp_path):
    Image.fromarray(cv2.resize(RGB[:3, :4], (403, 301))).save(path := tmp_path / "a.jpg", exif=exif(6))
    found = map_images(lambda *given: given, [path, RGB], n_jobs=1, least_pixels=70 * 100)
    (reduced, shape), (whole, whole_shape) = found
    assert (reduced.shape, shape, whole.shape, whole_shape) == ((101, 76, 3), (403, 301), RGB.shape, (24, 40))
    assert np.abs(reduced - np.int16(cv2.resize(read_image(path), (76, 101)))).mean() < 4
    path.write_bytes(path.read_bytes()[:-900] + b"\xff\xd9")
    with pytest.raises(ValueError, match=r"a\.jpg: .*truncated"):
        list(map_images(lambda *given: given, [path], n_jobs=1, least_pixels=100))
