import numpy as np
import pytest
from scipy import ndimage

import fernery
from conformance.subjects.segment import scene
from fernery.segment import overlays
from fernery.segment.overlays import Overlay

COLOURS = np.uint8([[0, 200, 0], [200, 0, 0], [0, 0, 200]])
IMAGE = np.full((200, 300), 100, np.uint8)
INDICES = np.zeros(IMAGE.shape, np.uint8)
INDICES[60:140, 100:180] = 1


def draw(background=0, **settings):
    return Overlay(COLOURS, ["ground", "cell", "absent"], background, **settings)(IMAGE, INDICES)


def test_a_fill_tints_all_but_the_background():
    assert np.array_equal(draw(legend=False), np.where(INDICES[..., None], [150, 50, 50], 100))
    assert draw(None, legend=False)[0, 0].tolist() == [50, 150, 50]


def test_an_outline_is_the_rim_alone_across_bands(monkeypatch):
    monkeypatch.setattr(overlays, "_BAND_PIXELS", 300 * 20)
    rim = (INDICES > 0) & ~ndimage.binary_erosion(INDICES)
    assert np.array_equal(draw(style="outline", legend=False), np.where(rim[..., None], COLOURS[1], 100))


def test_the_legend_names_the_classes_drawn_in_a_corner():
    changed = (draw() != draw(legend=False)).any(axis=2)
    assert changed[0, 0]
    assert not changed[20:].any()
    assert not changed[:, 60:].any()
    assert draw()[0, 0].tolist() == COLOURS[1].tolist()
    assert len(np.unique(draw()[changed], axis=0)) > 3  # the letters


def test_an_unknown_style_is_named():
    with pytest.raises(ValueError, match="style"):
        draw(style="outlines")


@pytest.mark.parametrize(
    ("values", "names", "background"),
    [
        ([0, 1], None, 0),
        ([7, 0], None, 0),
        ([5, 2], None, 1),
        ([0, 1], {1: "Background"}, 1),
        ([3, 0], {0: "cell"}, 1),
    ],
)
def test_the_background_is_named_so_or_is_zero_or_covers_most(values, names, background):
    image, mask = scene(0)
    model = fernery.Segmenter(n_trees=2, max_examples=500).fit([image], [np.uint8(values)[mask]], names=names)
    assert model.background_ == background
    clear = model.class_indices([image])[0] == background
    assert np.array_equal(model.overlay([image], legend=False)[0][clear], image[clear])
