"""Masks in every form that people save them in."""

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fernery
from fernery.datasets.mask_classes import MaskClasses
from fernery.datasets.mask_pairs import pair_up
from fernery.datasets.masks import read_mask
from fernery.training.pixels.examples import draw_examples

BANDS = np.repeat(np.arange(3), 20) * np.ones((40, 1), int)
IMAGE = (60 + 60 * BANDS + np.random.default_rng(0).integers(10, size=BANDS.shape)).astype(np.uint8)
COLOURS = np.uint8([[0, 0, 0], [0, 128, 255], [200, 10, 10]])


def fit(*masks, strokes=False, **settings):
    labels = {"strokes" if strokes else "masks": list(masks)}
    return fernery.Segmenter(n_trees=2, stages=1, step=1, **settings).fit([IMAGE] * len(masks), **labels)


def save(path, values, palette=None):
    picture = Image.fromarray(values.astype(np.uint8))
    if palette is not None:
        picture.putpalette(palette.tobytes())
    picture.save(path)
    return path


@pytest.mark.parametrize(
    "values",
    [
        np.uint8([0, 255, 255]),
        np.uint8([0, 128, 255]),
        np.int64([-1, 7, 70000]),
        np.bool_([0, 1, 0]),
        np.float32([1, 2, 3]),
        COLOURS,
    ],
    ids=lambda values: str(values.tolist()),
)
def test_predictions_use_the_masks_own_values(values):
    model = fit(values[BANDS])
    (labels,) = model.predict([IMAGE])
    assert (labels.dtype, model.void_) == (values.dtype, None)
    assert (labels == values[BANDS]).mean() > 0.98
    assert model.score([IMAGE], [values[BANDS]]) > 0.95


@pytest.mark.parametrize(
    ("values", "void", "classes"),
    [
        ([0, 1, 255], "auto", [0, 1]),
        ([0, 1, 255], None, [0, 1, 255]),
        ([0, 1, 255], 0, [1, 255]),
        ([1, 1, 255], "auto", [1, 255]),
        ([0, 85, 255], "auto", [0, 85, 255]),
        (COLOURS, (0, 0, 0), COLOURS[1:].tolist()),
    ],
)
def test_void(values, void, classes):
    assert fit(np.uint8(values)[BANDS], void=void).classes_.tolist() == classes


def test_void_is_decided_for_the_whole_set_and_stored(tmp_path):
    fit(np.uint8([0, 0, 255])[BANDS], np.uint8([0, 1, 255])[BANDS]).save(tmp_path / "a.fern")
    model = fernery.load(tmp_path / "a.fern")
    assert (model.classes_.tolist(), model.void_) == ([0, 1], 255)


def test_a_palette_keeps_its_indices_unless_files_renumber_it(tmp_path):
    first = save(tmp_path / "a.png", BANDS, COLOURS)
    model = fit(first)
    assert (model.classes_.tolist(), model.colours_.tolist()) == ([0, 1, 2], COLOURS.tolist())
    for other in (save(tmp_path / "b.png", 2 - BANDS, COLOURS[::-1]), COLOURS[BANDS]):
        assert (fit(first, other).predict([IMAGE])[0] == COLOURS[BANDS]).mean() > 0.98


def test_strokes_leave_out_zero_black_and_transparent(tmp_path):
    layer = np.uint8([[255, 255, 255, 0], [0, 128, 255, 255], [200, 10, 10, 255]])[BANDS]
    assert fit(BANDS, strokes=True).classes_.tolist() == [1, 2]
    for strokes in (COLOURS[BANDS], layer, save(tmp_path / "layer.png", layer)):
        assert fit(strokes, strokes=True).classes_.tolist() == COLOURS[1:].tolist()


@pytest.mark.parametrize("colours", [np.uint8([0, 255, 128]), COLOURS], ids=["grey", "rgb"])
def test_a_mask_smeared_by_jpeg_is_named_even_if_saved_again_as_png(tmp_path, colours):
    y, x = np.indices(BANDS.shape)
    lossy = save(tmp_path / "smeared.jpg", colours[(np.hypot(y - 20, x - 30) // 9 % 3).astype(int)])
    for path in (lossy, save(tmp_path / "smeared.png", np.array(Image.open(lossy)))):
        with pytest.raises(ValueError, match=rf"{path.name}: .*JPEG"):
            fit(path)


def test_mistakes_name_the_file_and_the_cause(tmp_path):
    with pytest.raises(ValueError, match=r"small\.png: the mask is 60 x 30 pixels, but its image is 60 x 40"):
        fit(save(tmp_path / "small.png", BANDS[:30]))
    with pytest.raises(ValueError, match=r"images\[1\]: it has no mask"):
        fit(BANDS, None)
    with pytest.raises(ValueError, match=r"masks\[0\]: .*whole numbers"):
        fit(BANDS / 2)
    with pytest.raises(ValueError, match=r"two classes.*only 1 \(0 is unpainted"):
        fit(BANDS % 2, strokes=True)
    with pytest.raises(ValueError, match="the masks hold 5, 6, 7, but the classes are 0, 1, 2"):
        fit(BANDS).score([IMAGE], [BANDS + 5])


def test_stacks_go_page_by_page(tmp_path):
    images, masks = np.stack([IMAGE, IMAGE[:, ::-1]]), np.uint8([BANDS, BANDS[:, ::-1]])
    for name, pages in (("images", images), ("masks", masks), ("one", masks[0])):
        tifffile.imwrite(
            tmp_path / f"{name}.tif", pages, imagej=True, metadata={"axes": "ZYX"[-pages.ndim :]}
        )
    model, stack = fernery.Segmenter(n_trees=4), [tmp_path / "images.tif"]
    for mask in (tmp_path / "masks.tif", masks):
        assert (model.fit(stack, [mask]).predict(stack)[0] == masks).mean() > 0.98
    assert model.predict_proba(stack)[0].shape == (2, 40, 60, 3)
    with pytest.raises(ValueError, match=r"one\.tif: the mask has 1 page.*has 2"):
        model.fit(stack, [tmp_path / "one.tif"])


@given(st.integers(0, 1000), st.integers(100, 5000))
def test_examples_are_distinct_rightly_labelled_and_cover_every_class(seed, most):
    rng = np.random.default_rng(seed)
    masks = [rng.choice([0, 1, 2, 255], BANDS.shape, p=[0.7, 0.2, 0.002, 0.098]) for _ in range(2)]
    masks[0][0, 0] = 2
    examples = draw_examples(pair_up([IMAGE] * 2, masks, None), "auto", most, seed, 1)
    sources = np.repeat([0, 1], np.diff(examples.starts))
    x, y = examples.pixels.T
    assert np.array_equal(np.array(masks)[sources, y, x], examples.classes)
    assert set(examples.classes) == {0, 1, 2}
    assert (
        len(set(zip(sources, x, y, strict=True)))
        == len(x)
        == pytest.approx(min(most, examples.areas.sum()), abs=3)
    )


def test_palette_strokes_whose_background_is_not_index_0(tmp_path):
    indices = np.where(np.arange(40)[:, None] < 9, 2 - BANDS, 2)
    black = save(tmp_path / "black.png", indices, COLOURS[::-1])
    clear = Image.open(
        save(tmp_path / "clear.png", indices, np.maximum(COLOURS[::-1], [[0], [0], [255]]).astype(np.uint8))
    )
    clear.save(tmp_path / "clear.png", transparency=2)
    for path in (black, tmp_path / "clear.png"):
        assert fit(path, strokes=True).classes_.tolist() == COLOURS[1:].tolist()


def test_soft_brushes_are_refused():
    strokes = cv2.line(np.zeros((40, 60), np.uint8), (3, 5), (55, 31), 255, 2, cv2.LINE_AA)
    with pytest.raises(ValueError, match="smeared"):
        fit(strokes, strokes=True)


def discs(values, shape=(96, 160)):
    mask = np.zeros(shape, np.int32)
    for at, value in enumerate(values):
        cv2.circle(mask, (16 + 32 * (at % 5), 16 + 32 * (at // 5)), 11, int(value), -1)
    return mask


def soften(way, picture, folder):
    if way == "blur":
        return cv2.GaussianBlur(picture, (0, 0), 1.5)
    if way == "resize":
        return cv2.resize(cv2.resize(picture, None, fx=3.3, fy=3.3), (160, 96))
    return save(folder / "soft.jpg", picture)


@pytest.mark.parametrize("way", ["blur", "resize", "jpeg"])
@pytest.mark.parametrize("levels", [[0, 255], [255, 0], [0, 128], [[0, 0, 0], [255, 255, 255]]], ids=str)
def test_two_levels_with_soft_edges_are_those_two(tmp_path, way, levels):
    picture = np.uint8(levels)[discs([1] * 7)]
    found, truth = (read_mask(mask, "mask").pixels for mask in (soften(way, picture, tmp_path), picture))
    assert np.array_equal(np.unique(found), np.unique(truth))
    assert (found == truth).mean() > 0.99


def test_soft_floats_are_0_and_1():
    mask = discs([1] * 7)
    found = read_mask(cv2.GaussianBlur(np.float32(mask), (3, 3), 0.6), "mask")
    assert np.array_equal(found.survey().values, [0, 1])
    assert (found.pixels == mask).mean() > 0.999


@pytest.mark.parametrize("way", ["blur", "resize", "jpeg"])
@pytest.mark.parametrize("third", [40, 128, 200])
def test_a_third_level_is_not_lost_among_soft_edges(tmp_path, way, third):
    with pytest.raises(ValueError, match="smeared"):
        read_mask(soften(way, np.uint8(discs([255] * 6 + [third])), tmp_path), "mask").survey()


def test_a_thin_third_level_is_not_lost_in_a_jpeg(tmp_path):
    inside = np.uint8(discs([255] * 7))
    rimmed = np.maximum(inside, cv2.dilate(inside, np.ones((5, 5))) // 2)
    with pytest.raises(ValueError, match="smeared"):
        read_mask(save(tmp_path / "rim.jpg", rimmed), "mask").survey()


def decide(*masks, void="auto"):
    return MaskClasses.decide([read_mask(mask, "mask").survey() for mask in masks], void, strokes=False)


@pytest.mark.parametrize(
    "numbers",
    [[range(1, 7)], [range(1, n) for n in (2, 4, 5)], [range(10, 60, 10), range(1001, 1008)]],
    ids=["alike", "few", "never shared"],
)
def test_numbered_objects_are_refused_unless_declared_classes(numbers):
    masks = list(map(discs, numbers))
    with pytest.raises(ValueError, match="number objects"):
        decide(*masks)
    assert len(decide(*masks, void=None).keys) == 1 + len(set().union(*numbers))


@pytest.mark.parametrize(
    "numbers", [[[1, 2, 3, 4, 5] * 2], [[1, 2, 3]] * 3, [[2, 3, 5, 8, 9], [1, 3, 5, 9], [8]]], ids=str
)
def test_classes_are_not_taken_for_objects(numbers):
    assert decide(*map(discs, numbers)).keys.tolist() == sorted({0}.union(*numbers))


def test_void_never_swallows_the_foreground():
    speckled = discs([255] * 9)
    speckled[0, :40:2] = 1
    for masks in ([speckled], [discs([255] * 9), discs([1] * 9)]):
        with pytest.raises(ValueError, match="255 may be void, or the foreground"):
            decide(*masks)
        assert decide(*masks, void=255).keys.tolist() == [0, 1]
    clicks = np.full((50, 50), 255)
    clicks[::9, 3], clicks[::9, 30] = 0, 1
    assert decide(clicks).void == decide(discs([255] * 14 + [1])).void == 255


def test_an_image_may_have_no_strokes():
    assert fit(None, BANDS, strokes=True).classes_.tolist() == [1, 2]


def test_ambiguous_numbering_is_never_scored_or_learned_in_silence(tmp_path):
    with pytest.raises(ValueError, match="0 may be that class"):
        fit(1 + BANDS % 2, strokes=True).score([IMAGE], [BANDS % 2])
    blue, red = (save(tmp_path / f"{c}.png", BANDS % 2, COLOURS[[0, c]]) for c in (1, 2))
    with pytest.raises(ValueError, match=r"2\.png: its palette gives index 1"):
        fit(blue, red)
    model = fit(save(tmp_path / "a.png", BANDS, COLOURS))
    assert model.score([IMAGE], [save(tmp_path / "b.png", 2 - BANDS, COLOURS[::-1])]) > 0.95


def test_objects_numbered_by_a_table_of_levels_are_refused():
    levels = [200, 40, 90, 250, 130, 70]
    with pytest.raises(ValueError, match="number objects"):
        decide(*(discs(levels[:count]) for count in (4, 6, 5)))


@pytest.mark.parametrize("colour", [0, 255])
def test_a_mask_may_lie_in_the_transparency_alone(tmp_path, colour):
    shapes = np.uint8(discs([255] * 3))
    Image.fromarray(np.dstack([np.full_like(shapes, colour)] * 3 + [shapes])).save(tmp_path / "layer.png")
    assert np.array_equal(read_mask(tmp_path / "layer.png", "mask").pixels, shapes)


def numbered_stack(path, axes, shape):
    """Each page holds 10 z + t."""
    z, t = np.indices(shape) if axes != "TZ" else np.indices(shape)[::-1]
    pages = np.tile(np.uint8(10 * z + t)[..., None, None], (24, 24))
    tifffile.imwrite(path, pages, photometric="minisblack", metadata={"axes": axes + "YX"})
    return path


@pytest.mark.parametrize("slices", [2, 5])
@pytest.mark.parametrize("orders", [("ZT", "TZ"), ("TZ", "ZT"), ("ZT", "ZT"), ("ZT", "QQ")])
def test_pages_are_paired_by_their_axes_and_not_by_their_order(tmp_path, orders, slices):
    image, mask = (
        numbered_stack(tmp_path / name, axes, (2, slices) if axes == "TZ" else (slices, 2))
        for name, axes in zip(("image.tif", "mask.tif"), orders, strict=True)
    )
    pairs = pair_up([image], [mask], None)
    assert len(pairs) == 2 * slices
    for pixels, labels in (pair.read() for pair in pairs):
        np.testing.assert_array_equal(labels.pixels, pixels)


@pytest.mark.parametrize("axes", ["ZT", "QQ"])
def test_a_mask_of_as_many_pages_on_other_axes_is_refused(tmp_path, axes):
    image, mask = (
        numbered_stack(tmp_path / "a.tif", "ZT", (5, 2)),
        numbered_stack(tmp_path / "b.tif", axes, (2, 5)),
    )
    with pytest.raises(
        ValueError, match=r"b\.tif: the mask has the axes .*a\.tif has ZTYX and \(5, 2, 24, 24\)"
    ):
        pair_up([image], [mask], None)
