import numpy as np
import pytest

from fernery.io.drawing import draw_boxes, to_display

BLACK = np.zeros((80, 160), np.uint8)


@pytest.mark.parametrize(("dtype", "odd"), [(np.uint16, 65535), (np.float32, -9999)])
def test_an_odd_pixel_does_not_dim_the_rest(dtype, odd):
    image = np.random.default_rng(0).integers(100, 900, (20, 30)).astype(dtype)
    clean = to_display(image)
    image[0, 0] = odd
    assert np.array_equal(to_display(image)[1:], clean[1:])


def test_a_box_is_drawn_on_a_copy_and_left_hollow():
    drawn = draw_boxes(BLACK, [[20, 30, 60, 70]], colours=[(255, 0, 0)])
    assert drawn[30, 40].tolist() == drawn[50, 20].tolist() == [255, 0, 0]
    assert not drawn[35:65, 25:55].any()
    assert not BLACK.any()


def test_different_labels_look_different_in_any_script():
    labels = ["猫", "犬", "é", "e", "Ж", "?"]
    assert len({draw_boxes(BLACK, [[0, 0, 60, 70]], [label]).tobytes() for label in labels}) == len(labels)


@pytest.mark.parametrize("boxes", [np.zeros((0, 4)), [[-1e30, -1e30, 1e30, 1e30]], [[np.nan] * 4]])
def test_boxes_that_cannot_be_seen_draw_nothing(boxes):
    assert not draw_boxes(BLACK, boxes).any()


@pytest.mark.parametrize("channels", [1, 2, 3, 5])
def test_deep_images_fill_the_display_range(channels):
    shown = to_display(np.linspace(100, 900, 24, dtype=np.uint16).reshape(4, 6, 1).repeat(channels, 2))
    assert (shown.shape, shown.dtype, shown.min(), shown.max()) == ((4, 6, 3), np.uint8, 0, 255)
