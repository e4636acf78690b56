"""Each class's extent, the user's weights, uncertainty, and what training says to expect."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import fernery
from conformance.subjects.segment import scene


def spots(seed, side=256):
    """Faint discs that cover 2% of a blotchy ground."""
    rng, mask = np.random.default_rng(seed), np.zeros((side, side), bool)
    mask[tuple(rng.integers(10, side - 10, (2, 8)))] = True
    mask = ndimage.distance_transform_edt(~mask) < 7
    blotches = ndimage.gaussian_filter(rng.normal(size=mask.shape), 2.5)
    return np.uint8(
        110 + 22 * mask + 11 * blotches / blotches.std() + rng.normal(0, 4, mask.shape)
    ), np.uint8(mask)


@pytest.fixture(scope="module")
def spotted():
    return fernery.Segmenter(n_trees=6, max_examples=12000, stages=1, step=1).fit(
        *zip(*map(spots, range(3)), strict=True)
    )


def test_masks_keep_a_rare_class_to_its_area_and_foretell_its_score(spotted):
    images, masks = zip(*map(spots, range(10, 14)), strict=True)
    assert 0.5 < np.sum(spotted.predict(images)) / np.sum(masks) < 1.3
    np.testing.assert_allclose(spotted.held_out_iou_, spotted.evaluate(images, masks).iou, atol=0.12)
    assert spotted.learned_
    assert spotted.labelled_pixels_[1] == sum(spots(seed)[1].sum() for seed in range(3))


def test_the_foretold_score_follows_edges_between_coarse_nodes():
    masks = [spots(seed, 128)[1] for seed in range(4)]
    images = [np.uint8(np.random.default_rng(0).normal(60 + 120 * mask, 5)) for mask in masks]
    model = fernery.Segmenter(n_trees=6, max_examples=12000, stages=1, step=8).fit(images[:3], masks[:3])
    np.testing.assert_allclose(model.held_out_iou_, model.evaluate(images[3:], masks[3:]).iou, atol=0.1)


def test_strokes_do_so_however_much_of_it_is_painted():
    images, masks = zip(*map(spots, range(6)), strict=True)
    lines = np.arange(256)[:, None] % 64 == 20
    strokes = [np.uint8(np.where(mask, 2, lines)) for mask in masks[:3]]
    model = fernery.Segmenter().fit(images[:3], strokes=strokes)
    assert 0.5 < np.sum(np.array(model.predict(images[3:])) == 2) / np.sum(masks[3:]) < 2
    assert model.to_archive()["classes/shares"][1] < 0.05


def test_specks_go_and_the_probabilities_agree(spotted):
    archive, image = spotted.to_archive(), spots(20)[0]
    found = []
    for smallest in (0, 100):
        archive["smallest"] = np.int32([0, smallest])
        model = fernery.Segmenter.from_archive(archive).set_params(class_weight={1: 30})
        (labels,), (probabilities,) = model.predict([image]), model.predict_proba([image])
        assert (probabilities.argmax(axis=2) == labels).mean() > 0.9999
        found.append(np.bincount(ndimage.label(labels, np.ones((3, 3)))[0].ravel())[1:])
    assert found[0].min() < 30 < 100 <= found[1].min()
    assert (found[0] > 150).sum() == pytest.approx((found[1] > 150).sum(), abs=1)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_class_weight_multiplies_the_probabilities_with_no_new_fit(preset, tmp_path):
    images, masks = zip(*map(scene, range(2)), strict=True)
    model = fernery.Segmenter(preset, n_trees=4, step=1).fit(images, masks, names={2: "blue"})
    archive = model.to_archive()
    archive["smallest"] = np.zeros(3, np.int32)
    model = fernery.Segmenter.from_archive(archive)
    plain = model.predict_proba(images[1:])[0]
    expected = plain * [1, 4, 0.25]
    model.set_params(class_weight={1: 4, "blue": 0.25}).save(tmp_path / "a.fern")
    for same in (model, fernery.load(tmp_path / "a.fern"), pickle.loads(pickle.dumps(model))):
        found = same.predict_proba(images[1:])[0]
        np.testing.assert_allclose(found, expected / expected.sum(axis=2, keepdims=True), atol=1e-5)
        assert np.array_equal(same.set_params(class_weight=None).predict_proba(images[1:])[0], plain)
    assert not (model.set_params(class_weight={2: 0}).predict(images[1:])[0] == 2).any()


def test_weights_that_a_native_program_saved_become_the_argument(spotted):
    archive = spotted.to_archive()
    archive["classes/weights"] = np.float32([1, 8])
    assert fernery.Segmenter.from_archive(archive).class_weight == {0: 1, 1: 8}


def test_colour_classes_are_weighed_by_colour():
    image, mask = scene(0)
    model = fernery.Segmenter(n_trees=2).fit([image], [np.uint8([[0, 0, 0], [255, 0, 9]])[mask]])
    for key in ((255, 0, 9), "#ff0009"):
        assert not model.set_params(class_weight={key: 0}).predict([image])[0].any()


@pytest.mark.parametrize("weights", [{5: 1}, {1: -1}, {1: np.nan}, {0: 0, 1: 0}, "balanced"], ids=str)
def test_a_bad_class_weight_is_named(spotted, weights):
    model = pickle.loads(pickle.dumps(spotted)).set_params(class_weight=weights)
    with pytest.raises(ValueError, match=r"^[^\[]*class_weight"):
        model.predict([spots(0)[0]])


def test_uncertainty_is_one_less_the_lead_and_marks_the_errors(spotted):
    image, mask = spots(30)
    (unsure,), (probabilities,) = spotted.uncertainty([image]), spotted.predict_proba([image])
    assert (unsure.dtype, unsure.shape) == (np.float32, mask.shape)
    np.testing.assert_allclose(unsure, 1 - np.abs(np.diff(probabilities)[..., 0]), atol=1e-6)
    wrong = probabilities.argmax(axis=2) != mask
    assert unsure[wrong].mean() > 5 * unsure[~wrong].mean()


@pytest.mark.parametrize(("seed", "count", "framed"), [(0, 12, False), (5, 8, False), (5, 8, True)])
def test_labels_that_mean_nothing_are_not_learned_backwards(seed, count, framed):
    rng = np.random.default_rng(seed)
    images = list(
        np.uint8(128 + 300 * ndimage.gaussian_filter(rng.normal(size=(count, 48, 64, 3)), (0, 3, 3, 0)))
    )
    masks = [np.full((48, 64), number % 2, np.uint8) for number in range(count)]
    for image, mask in zip(images, masks, strict=True):
        image[:, : 8 * framed], mask[:, : 8 * framed] = 0, 2
    model = fernery.Segmenter(n_trees=6, max_examples=4000).fit(images, masks)
    assert model.evaluate(images, masks).class_accuracy.min() > 0.4
    assert model.learned_ == framed
