"""Gain and offset are ignored, unless levels are the evidence."""

import numpy as np
import pytest

import fernery
from conformance.subjects.segment import scene
from fernery._core import segment_training as native


def discs(seed, levels=(20, 70), noise=4):
    mask = np.sign(scene(seed)[1])
    values = np.array(levels)[mask] + np.random.default_rng(seed).normal(0, noise, mask.shape)
    return values.round().clip(0, 255).astype(np.uint8), mask


def fit(images, masks, **settings):
    return fernery.Segmenter(n_trees=4, max_examples=3000, **settings).fit(images, masks)


@pytest.fixture(scope="module")
def model():
    return fit(*zip(*map(discs, range(3)), strict=True))


@pytest.mark.parametrize(("gain", "offset"), [(1, 30), (3, 0), (2, 60)])
def test_gain_and_offset_change_no_probability(model, gain, offset):
    image, mask = discs(9)
    plain, changed = model.predict_proba([image, gain * image + offset])
    assert model.normalise_
    assert (plain.argmax(axis=2) == mask).mean() > 0.98
    np.testing.assert_allclose(changed, plain, atol=0.03)


def test_the_prior_ignores_them_too():
    images, masks = zip(*map(scene, range(8)), strict=True)
    model, image = fit(images, masks, prior=True, stages=1), scene(20)[0] // 2
    np.testing.assert_allclose(*model.predict_proba([image + 70, 2 * image]), atol=0.05)


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (200, 0), (20, 0.4), (20, 4), (120, 12)])
def test_an_empty_image_stays_empty(model, level, noise):
    assert not model.predict([discs(5, (level, level), noise)[0]])[0].any()


def test_shading_is_not_stretched_into_objects(model):
    y, x = np.indices((200, 200)) / 100 - 1
    noise = np.random.default_rng(0).normal(0, 1, x.shape)
    for shading in (40 + 15 * x, 60 - 20 * (x**2 + y**2)):
        assert not model.predict([np.uint8(shading + noise)])[0].any()


def test_dark_objects_and_empty_training_images_leave_an_empty_image_empty():
    examples = [discs(seed, (200, 120)) for seed in range(2)]
    examples += [(discs(seed, (200, 200))[0], np.zeros((56, 72), np.uint8)) for seed in range(3)]
    model = fit(*zip(*examples, strict=True), normalise=True)
    assert not model.predict([discs(7, (150, 150))[0]])[0].any()
    assert model.score(*zip(discs(8, (150, 90), 3), strict=True)) > 0.95


def test_absolute_levels_are_kept_where_they_are_the_evidence():
    def thermal(seed):
        image, mask = discs(seed, (60, 110 + 70 * (seed % 2)), noise=1)
        return image, mask * (1 + seed % 2)

    train, test = (list(zip(*map(thermal, seeds), strict=True)) for seeds in (range(6), (10, 11)))
    model = fit(*train)
    assert not model.normalise_
    assert model.score(*test) > 0.95
    assert fit(*train, normalise=True).normalise_
    assert not fit(*zip(discs(0), strict=True), normalise=False).normalise_


def test_hot_pixels_and_a_border_of_missing_data_do_not_count():
    images, masks = zip(*map(discs, range(3)), strict=True)
    model = fit([np.float32(20 * image) for image in images], masks)
    image = np.float32(20 * discs(9)[0])
    spoilt = np.pad(image, [(0, 0), (0, 100)], constant_values=-9999)
    spoilt[3, 3] = 60000
    clean, found = (native.channel_scalings(model.to_archive(), pixels) for pixels in (image, spoilt))
    np.testing.assert_allclose(found, clean, rtol=0.02, atol=1)


@pytest.mark.parametrize("together", [False, True])
def test_exposure_follows_its_formula(together):
    image, scalings = scene(0)[0][:51], np.float32([[1, 0], [2, -30], [0.5, 9]])
    values = image * scalings[:, 0] + scalings[:, 1]
    a, b, c, d = values[:-1, :-1], values[:-1, 1:], values[1:, :-1], values[1:, 1:]
    means, steps = (
        (x / 4).reshape(-1, 1 if together else 3) for x in (a + b + c + d, 2 * (abs(a - d) + abs(b - c)))
    )
    ordered, strays = np.sort(means, axis=0), int(0.002 * (len(means) - 1))
    low, median, high = ordered[[strays, (len(means) - 1) // 2, -1 - strays]]
    grid, details = (a + b + c + d) / 4, np.full((2, *a.shape), np.nan)
    details[0, 12:-12] = abs(grid[12:-12] - (grid[:-24] + grid[24:]) / 2)
    details[1, :, 12:-12] = abs(grid[:, 12:-12] - (grid[:, :-24] + grid[:, 24:]) / 2)
    details = np.fmax(*details)
    details = np.sort(details[~np.isnan(details)].reshape(-1, means.shape[1]), axis=0)
    roughness = np.minimum(steps, high - low).mean(axis=0) / details[-1 - int(0.002 * (len(details) - 1))]
    expected = np.stack([low, median, high, roughness], axis=1)
    np.testing.assert_allclose(
        native.exposures(image, scalings, together), np.resize(expected, (3, 4)), rtol=1e-4
    )
