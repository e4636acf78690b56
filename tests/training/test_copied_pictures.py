"""Copies of a picture are held out with it, in every task that learns from masks or boxes."""

import cv2
import numpy as np
import pytest

import fernery
from fernery.datasets.annotations import annotate
from fernery.datasets.mask_pairs import pair_up
from fernery.detect import cascades
from fernery.detect.calibration import hold_out
from fernery.detect.examples import WindowSource
from fernery.io.images import write_image
from fernery.training.copies import find_copies
from fernery.training.pixels.examples import draw_examples
from fernery.training.pixels.folds import deal_folds
from fernery.training.views import VIEWS, viewed
from objects.scenes import discs


def blots(seed, shape=(150, 210)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), 8)
    return (128 + 30 * noise / noise.std()).clip(0, 255).astype(np.uint8)


def turned(image, view):
    return viewed(image[None], view)[0]


def test_copies_are_found_in_every_view_and_light_but_only_among_equal_keys():
    image = blots(0)
    images = [blots(1), image, *(turned(image, view) // 2 + 9 for view in range(VIEWS)), image, image, image]
    copies = find_copies(images, ["a"] * 10 + ["b", None, None], 1)
    assert copies.originals.tolist() == [0, *[1] * 9, 10, 11, 12]
    for copy, view in zip(images[2:10], copies.views[2:10], strict=True):
        np.testing.assert_array_equal(turned(copy, view), image // 2 + 9)


def test_a_fixed_cameras_pictures_are_no_copies_though_they_have_one_mask():
    noise = np.random.default_rng(0).integers(0, 6, (9, 150, 210), np.uint8)
    images = [*(blots(0) // 2 + noise), blots(0) // 2 + noise[3]]
    assert find_copies(images, ["a"] * 10, 1).originals.tolist() == [*range(9), 3]


def test_a_jpeg_of_a_picture_is_a_copy_but_another_shot_of_its_scene_is_not(tmp_path):
    noise = np.random.default_rng(0).integers(0, 30, (4, 150, 210), np.uint8)
    images = [blots(number % 2) // 2 + own for number, own in enumerate(noise)]
    write_image(tmp_path / "copy.jpg", images[1][::-1])
    assert find_copies([*images, tmp_path / "copy.jpg"], ["a"] * 5, 1).originals.tolist() == [0, 1, 2, 3, 1]


@pytest.mark.parametrize("view", [0, 1, 4, 7])
@pytest.mark.parametrize("count", [2, 5, 8])
def test_a_copys_pixels_have_the_folds_of_the_places_that_they_show(count, view):
    images = [blots(seed) for seed in range(count)]
    images += [turned(image, view) for image in images]
    examples = draw_examples(pair_up(images, [image > 128 for image in images], None), None, 9000, 0, 1)
    folds = deal_folds(examples)
    assert folds.by_image == (count == 8)
    for number in range(count):
        own = slice(*examples.starts[count + number : count + number + 2])
        shown = turned(folds.of_blocks[number].repeat(64, 0).repeat(64, 1)[:150, :210], view)
        x, y = examples.pixels[own].T
        np.testing.assert_array_equal(folds.of_examples[own], shown[y, x])
        left_out = folds.of_blocks[count + number][y // 64, x // 64]
        np.testing.assert_array_equal(folds.is_held_out[own], left_out == shown[y, x])


def test_copies_do_not_vouch_for_masks_that_mean_nothing():
    images, masks = [blots(n, (64, 64)) for n in range(8)], [blots(9 + n, (64, 64)) > 128 for n in range(8)]
    model = fernery.Segmenter(max_examples=20_000).fit(images * 2, masks * 2)
    assert model.learned_ is False
    assert model.held_out_iou_.mean() < 0.45


def test_an_object_segmenter_is_that_of_the_set_without_its_copies():
    images, maps = zip(*map(discs, range(2)), strict=True)
    plain, doubled = (
        fernery.ObjectSegmenter(max_examples=3000).fit(*given).to_archive().to_bytes()
        for given in ((images, maps), ([*own, *map(np.rot90, own)] for own in (images, maps)))
    )
    assert plain == doubled


def test_a_detector_holds_a_copy_out_with_its_original():
    images = [blots(seed) for seed in range(10)]
    boxes = [[(10, 20, 40, 70)]] * 10 + [[(170, 20, 200, 70)]] * 10
    data = WindowSource([*images, *map(np.fliplr, images)], annotate(20, boxes, None, None), 1)
    held = hold_out(data.truth, np.arange(20), 0, data.copies.originals)
    assert (held.sum(), held[:10].tolist()) == (4, held[10:].tolist())


def test_copies_do_not_vouch_for_what_a_new_object_scores(monkeypatch):
    shares, measure = [], cascades._weak_share
    monkeypatch.setattr(cascades, "_weak_share", lambda *given: shares.append(measure(*given)) or shares[-1])
    images = [blots(seed) for seed in range(20)]  # whose boxes mean nothing
    fernery.Detector(n_estimators=128, n_jobs=1).fit(images * 2, [[(60, 40, 100, 90)]] * 40)
    assert max(shares) < 0.5
