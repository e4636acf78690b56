"""Masks in every form that people save them in."""

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fernery
from fernery.datasets.mask_pairs import pair_up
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
        np.bool([0, 1, 0]),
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
    fit(np.uint8([0, 0, 255])[BANDS], np.uint8([0, 1, 1])[BANDS]).save(tmp_path / "a.fern")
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


@pytest.mark.parametrize("colours", [np.uint8([0, 255, 0]), COLOURS], ids=["grey", "rgb"])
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


def test_soft_brushes_and_smooth_resizing_are_refused():
    strokes = cv2.line(np.zeros((40, 60), np.uint8), (3, 5), (55, 31), 255, 2, cv2.LINE_AA)
    disc = cv2.circle(np.zeros((80, 120), np.uint8), (60, 40), 29, 255, -1)
    for mask, sparse in ((strokes, True), (cv2.resize(disc, (60, 40)), False)):
        with pytest.raises(ValueError, match="smeared"):
            fit(mask, strokes=sparse)


def test_ambiguous_numbering_is_never_scored_or_learned_in_silence(tmp_path):
    with pytest.raises(ValueError, match="0 may be that class"):
        fit(1 + BANDS % 2, strokes=True).score([IMAGE], [BANDS % 2])
    blue, red = (save(tmp_path / f"{c}.png", BANDS % 2, COLOURS[[0, c]]) for c in (1, 2))
    with pytest.raises(ValueError, match=r"2\.png: its palette gives index 1"):
        fit(blue, red)
    model = fit(save(tmp_path / "a.png", BANDS, COLOURS))
    assert model.score([IMAGE], [save(tmp_path / "b.png", 2 - BANDS, COLOURS[::-1])]) > 0.95
