from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import fernery
from conformance.subjects.segment import scene
from fernery import _core
from fernery._core import Execution
from fernery.segment.demo import draw_tissue, paint_strokes
from fernery.segment.paper.recipe import augment

FIXTURES = Path(__file__).parents[1] / "fixtures"


def scenes(seeds):
    return tuple(map(list, zip(*map(scene, seeds), strict=True)))


def noisy(values, seed, spread=10):
    return (
        (values + np.random.default_rng(seed).normal(0, spread, values.shape)).clip(0, 255).astype(np.uint8)
    )


@pytest.mark.parametrize(("preset", "least"), [("default", 0.75), ("best", 0.75), ("paper", 0.45)])
def test_strokes_on_one_picture_label_another(preset, least):
    rng = np.random.default_rng(0)
    (image, mask), (other, truth) = draw_tissue(rng), draw_tissue(rng)
    model = fernery.Segmenter(preset, n_trees=6, step=2).fit([image], strokes=[paint_strokes(mask, rng)])
    assert model.score([other], [truth]) > least
    (probabilities,), (labels,) = model.predict_proba([other]), model.predict([other])
    np.testing.assert_allclose(probabilities.sum(axis=2), 1, atol=1e-4)
    assert (model.classes_[probabilities.argmax(axis=2)] == labels).mean() > 0.9999


@pytest.mark.parametrize("dab", [1, 6])
def test_one_dab_for_each_class_is_enough(dab):
    y, x = np.indices((100, 120))
    truth = 1 + (np.hypot(y - 50, x - 60) < 30).astype(np.uint8)
    image, strokes = noisy(80 * truth, 0, 3), np.zeros_like(truth)
    strokes[10 : 10 + dab, 10 : 10 + dab], strokes[50 : 50 + dab, 60 : 60 + dab] = 1, 2
    assert (fernery.Segmenter().fit([image], strokes=[strokes]).predict([image])[0] == truth).mean() > 0.9


def test_a_class_with_one_dab_is_found_in_other_surroundings():
    y, x = np.indices((128, 192))
    truth = (1 + x // 96).astype(np.uint8)
    truth[np.hypot(y % 64 - 32, x % 48 - 24) < 12] = 3
    image, strokes = noisy(np.array([0, 60, 190, 120])[truth], 0), np.zeros_like(truth)
    strokes[60:64], strokes[31:34, 21:27] = truth[60:64], 3
    model = fernery.Segmenter().fit([image], strokes=[strokes])
    assert model.evaluate([image], [truth]).iou[2] > 0.85


def test_thin_lines_get_a_fine_step_and_wide_regions_a_coarse_one():
    def lines(seed):
        mask = np.zeros((160, 160), np.uint8)
        for start, end in np.random.default_rng(seed).integers(160, size=(12, 2, 2)).tolist():
            cv2.line(mask, start, end, 1)
        return noisy(150 - 70 * mask, seed), mask

    model = fernery.Segmenter(n_trees=6).fit(*zip(lines(0), strict=True))
    assert model.step_ == 1
    assert model.score(*zip(lines(1), strict=True)) > 0.95
    halves = np.indices((400, 400))[0] // 200
    assert (
        fernery.Segmenter(n_trees=6, max_examples=9000).fit([noisy(90 + 70 * halves, 0)], [halves]).step_ >= 4
    )


def test_the_prior_is_used_only_where_it_tells_and_never_with_strokes():
    def framed(seed):
        """Only a far corner says which of two classes the plain square is."""
        image, mask = noisy(np.full((64, 420), 120), seed), np.full((64, 420), 255, np.uint8)
        image[:, :60] = 120 + 80 * np.sin(np.indices((64, 60))[seed % 2])
        image[16:48, 380:412], mask[:, 360:], mask[16:48, 380:412] = 200, 3, 1 + seed % 2
        return image, mask

    images, masks = zip(*map(framed, range(12)), strict=True)
    model = fernery.Segmenter(n_trees=6, max_examples=3000, stages=1).fit(images[:8], masks[:8])
    assert model.prior_
    assert model.score(images[8:], masks[8:]) > 0.85
    assert not model.fit(images[:8], strokes=masks[:8]).prior_
    images, masks = scenes(range(8))
    assert not model.fit(images, masks).prior_


@pytest.mark.parametrize(
    "settings",
    [{"stages": 2, "step": 2, "prior": True}, {"stages": 1, "step": 8}, {"preset": "paper", "step": 2}],
    ids=str,
)
def test_tiles_give_exactly_the_untiled_result(settings):
    model = fernery.Segmenter(n_trees=4, max_examples=3000, **settings).fit(*scenes(range(8)))
    archive = model.to_archive()
    archive["smallest"], archive["classes/weights"] = np.int32([40, 900, 300]), np.float32([1, 3, 0.5])
    model = _core.segmenter.Segmenter(archive)
    wide = np.hstack([scene(seed)[0] for seed in range(22)])[:, :-7]
    for image in (wide, wide.transpose(1, 0, 2)):
        for method in (model.predict, model.predict_proba, model.uncertainty):
            assert np.array_equal(method(image, Execution(2), tile=416), method(image, Execution(1)))


@pytest.mark.parametrize(
    ("dtype", "scales"), [(np.uint16, [4000, 3000, 20, 500, 900]), (np.float32, [5e3, 0.01])]
)
def test_a_faint_channel_among_bright_ones_is_found(dtype, scales):
    def draw(seed):
        mask = np.sign(scene(seed)[1])
        values = np.random.default_rng(seed).random((*mask.shape, len(scales)))
        values[..., np.argmin(scales)] += mask
        return (values * scales).astype(dtype), mask

    model = fernery.Segmenter(n_trees=6).fit(*zip(*map(draw, range(3)), strict=True))
    assert model.score(*zip(draw(9), strict=True)) > 0.9
    with pytest.raises(ValueError, match=rf"images\[0\]: the image has 1 channel, but .* {len(scales)}"):
        model.predict([draw(0)[0][..., 0]])


def test_grey_saved_as_rgb_gives_the_grey_model():
    image, mask = scene(0)
    grey, rgb = (fernery.Segmenter(n_trees=2).fit([image[..., c]], [mask]) for c in (0, [0, 0, 0]))
    assert grey.to_archive().to_bytes() == rgb.to_archive().to_bytes()


def test_augmentation_moves_the_examples_with_the_image():
    y, x = np.indices((80, 90))
    values, pixels = (
        200 * np.float32(np.hypot(y - 20, x - 70) < 5)[..., None],
        np.int32([[70, 20], [20, 20], [0, 79]]),
    )
    for seed in range(10):
        changed, moved = augment(values, pixels, np.random.default_rng(seed))
        assert (changed[moved[:, 1], moved[:, 0], 0] > 100).tolist() == [True, False, False]


@pytest.mark.parametrize(
    "settings",
    [
        {"step": 3},
        {"n_trees": 1},
        {"stages": 2.5},
        {"patch_size": 9},
        {"prior": True},
        {"void": "white"},
        {"normalise": "yes"},
        {"class_weight": {7: 2}},
        {"class_weight": [1, 2]},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        fernery.Segmenter(**settings).fit(*scenes([0]))


@pytest.mark.parametrize("name", ["segmenter", "segmenter_paper", "segmenter_words"])
def test_a_stored_model_gives_its_recorded_answers(name):
    (labels,) = fernery.load(FIXTURES / f"{name}.fern").predict([scene(100)[0]])
    assert (labels == np.array(Image.open(FIXTURES / f"{name}.png"))).mean() > 0.99


def test_a_native_program_gives_the_same_labels(native, tmp_path):
    Image.fromarray(scene(101)[0]).save(tmp_path / "in.ppm")
    native("segment", FIXTURES / "segmenter.fern", tmp_path / "in.ppm", tmp_path / "out.ppm")
    model = fernery.load(FIXTURES / "segmenter.fern")
    expected = model.colours_[model.predict([tmp_path / "in.ppm"])[0]]
    assert np.array_equal(fernery.read_image(tmp_path / "out.ppm"), expected)


def test_membranes_from_strokes(data):
    train, test = (
        fernery.datasets.read_segmentation_folder(data / "isbi" / p, strokes=p == "train")
        for p in ("train", "test")
    )
    assert fernery.Segmenter().fit(train.images, strokes=train.masks).score(test.images, test.masks) > 0.745


def test_classes_close_in_brightness_stay_apart():
    masks = np.random.default_rng(0).integers(3, size=(2, 6, 6)).repeat(24, 1).repeat(24, 2)
    images = noisy(np.array([40, 190, 202])[masks], 0, 2)
    assert fernery.Segmenter(n_trees=6).fit(images[:1], masks[:1]).score(images[1:], masks[1:]) > 0.95


def test_tiles_give_the_untiled_result_with_words():
    images, masks = scenes(range(2))
    model = fernery.Segmenter(n_trees=4, max_examples=3000).fit(images, strokes=[mask + 1 for mask in masks])
    native, wide = _core.segmenter.Segmenter(model.to_archive()), np.hstack(scenes(range(14))[0])[:, :-7]
    assert np.array_equal(native.predict_proba(wide, Execution(2), tile=288), model.predict_proba([wide])[0])


def test_strokes_tell_classes_that_differ_only_in_direction():
    def stripes(seed):
        truth = np.random.default_rng(seed).permutation([1, 2] * 3).reshape(2, 3).repeat(64, 0).repeat(64, 1)
        y, x = np.indices(truth.shape)
        return noisy(120 + 40 * np.sin(np.where(truth == 1, x, y)), seed), truth

    image, truth = stripes(0)
    strokes = truth * (np.indices(truth.shape).sum(axis=0) % 64 < 3)
    assert fernery.Segmenter().fit([image], strokes=[strokes]).score(*zip(stripes(1), strict=True)) > 0.88


def test_a_hot_float_pixel_outside_the_strokes_is_harmless():
    mask = np.sign(scene(0)[1]) + 1
    image = noisy(60 * mask, 0) / np.float32(255)
    image[0, 0], mask[0] = 500, 0
    assert fernery.Segmenter(n_trees=4).fit([image], strokes=[mask]).score([image], strokes=[mask]) > 0.9
