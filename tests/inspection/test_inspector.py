from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import fernery
from fernery.inspection.demo import DEFECTS, draw_key
from fernery.inspection.thresholds import threshold_at, tuned_rate

FIXTURE = Path(__file__).parents[1] / "fixtures" / "inspector.fern"


def keys(seed, count, kind="good", side=128, turn=180):
    generator = np.random.default_rng(seed)
    return [draw_key(generator, kind, side, turn)[0] for _ in range(count)]


def rejected(model, images):
    return model.decision_function(images) > model.threshold_


@pytest.fixture(scope="module")
def turning():
    return fernery.Inspector(n_jobs=1).fit(keys(0, 30))


@pytest.fixture(scope="module")
def held():
    return fernery.Inspector(n_jobs=1).fit(keys(0, 30, turn=0))


def test_good_parts_pass_at_any_angle_and_in_the_light_of_training(turning):
    assert turning.align_ == "turn"
    found = turning.predict(keys(1, 40))
    assert sum(each.defective for each in found) <= 3
    assert all(len(each.boxes) == 0 for each in found if not each.defective)
    assert np.median([each.score for each in found]) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("kind", DEFECTS)
def test_a_defect_is_boxed_where_it_lies_in_an_image_of_any_size(turning, kind):
    generator = np.random.default_rng(2)
    for side in (128, 128, 301):
        image, mask = draw_key(generator, kind, side)
        found = turning.inspect(image)
        assert found.defective
        assert (found.map.shape, found.map.dtype) == (mask.shape, np.float32)
        assert 0.85 * found.score < found.map.max() <= found.score * 1.0001
        x0, y0, x1, y1 = found.boxes[0].astype(int)
        assert mask[y0:y1, x0:x1].sum() > 0.5 * mask.sum()
        assert (x1 - x0) * (y1 - y0) < 0.12 * mask.size


def test_an_empty_fixture_a_covered_lens_and_a_wrong_colour_are_defective(turning, held):
    key = keys(3, 1, turn=0)[0]
    for model in (turning, held):
        assert rejected(model, [key * 0 + key[0, 0], key * 0, key * 0 + 255, key[..., [1, 0, 2]]]).all()


def test_a_part_that_lies_as_no_good_one_did_is_misplaced(held):
    shifting = fernery.Inspector(n_jobs=1).fit(
        [np.roll(key, 3 * (i % 5) - 6, 0) for i, key in enumerate(keys(0, 20, turn=0))]
    )
    key = keys(3, 1, turn=0)[0]
    assert (held.align_, shifting.align_) == ("none", "shift")
    assert rejected(held, [key, np.roll(key, 8, 0), key[::-1, ::-1]]).tolist() == [False, True, True]
    assert rejected(shifting, [np.roll(key, 4, 0), np.roll(key, 30, 0), key[::-1, ::-1]]).tolist() == [
        False,
        True,
        True,
    ]


def test_noise_in_the_corner_pixels_is_not_drawn_out_into_a_stain(turning):
    clean = keys(4, 8)
    noisy = [key.copy() for key in clean]
    for key in noisy:
        key[::127, ::127] = np.clip(key[::127, ::127] + np.array([25, -25, 25]), 0, 255)
    assert (turning.decision_function(noisy) < 1.15 * turning.decision_function(clean)).all()


def test_a_colour_that_grey_parts_never_had_is_seen():
    *good, stained = (np.repeat(key[..., 1:2], 3, 2) for key in keys(0, 13, turn=0))
    stained[56:72, 40:52] = stained[56:72, 40:52] + np.array([20, -12, 10])  # as bright as before
    assert rejected(fernery.Inspector(n_jobs=1).fit(good), [stained]).all()


def test_a_mix_of_two_good_variants_is_defective():
    def lamps(left, right):
        image = generator.normal(100, 3, (128, 128, 3))
        image[48:80, 8:32, left] += 80
        image[48:80, 96:120, right] += 80
        return image.astype(np.uint8)

    generator = np.random.default_rng(0)
    model = fernery.Inspector(n_jobs=1).fit([lamps(i % 2, i % 2) for i in range(20)])
    assert rejected(model, [lamps(0, 0), lamps(1, 1), lamps(0, 1)]).tolist() == [False, False, True]


def rough(generator, side=160):
    return 128 + 60 * gaussian_filter(generator.normal(size=(side, side)), 1)


def weave(generator, side=160):
    y, x = np.indices((side, side)) + generator.uniform(0, 99, (2, 1, 1))
    return 128 + 40 * np.sin(x / 2.3) + 40 * np.sin(y / 2.3) + generator.normal(0, 4, x.shape)


@pytest.mark.parametrize("texture", [rough, weave])
def test_a_texture_is_not_aligned_and_shows_a_crack_at_its_edge(texture):
    generator = np.random.default_rng(0)
    model = fernery.Inspector(n_jobs=1).fit([texture(generator).astype(np.uint8) for _ in range(16)])
    crack = Image.new("L", (160, 160))
    ImageDraw.Draw(crack).line((5, 4, 60, 24), 60, 3)
    found = model.inspect((texture(generator) - np.asarray(crack)).clip(0, 255).astype(np.uint8))
    assert (model.align_, found.defective) == ("none", True)
    assert (found.boxes[0] < (30, 20, 85, 50)).all()


@pytest.mark.parametrize("kind", ["stain", "tooth", "empty"])
def test_a_few_defective_training_images_are_named_and_do_not_blind_it(kind):
    bad = keys(5, 8, kind, turn=0)
    bad = [key * 0 + key[0, 0] for key in bad] if kind == "empty" else bad
    model = fernery.Inspector(n_jobs=1).fit(bad[:3] + keys(0, 37, turn=0))
    assert model.suspects_.tolist() == [0, 1, 2]
    assert rejected(model, bad).all()


def test_without_screening_a_rare_variant_is_learned():
    rare = [key[..., ::-1] for key in keys(5, 4, side=64, turn=0)]
    images = rare[:3] + keys(0, 37, side=64, turn=0)
    assert rejected(fernery.Inspector(n_jobs=1).fit(images), rare[3:]).all()
    trusting = fernery.Inspector(screen=False, n_jobs=1).fit(images)
    assert len(trusting.suspects_) == 0
    assert not rejected(trusting, rare[3:]).any()


def test_copies_do_not_vouch_for_one_another():
    images = keys(0, 12, side=64, turn=0)
    assert len(fernery.Inspector(n_jobs=1).fit(images * 3).good_scores_) <= 12
    assert not rejected(fernery.Inspector(n_jobs=1).fit(images[:1] * 10), images[:1]).any()


def test_images_past_those_that_are_held_are_scored_and_screened():
    model = fernery.Inspector(max_images=12, n_jobs=1).fit(
        keys(0, 40, side=64, turn=0) + keys(1, 1, "stain", 64, 0)
    )
    assert len(model.to_archive()["measure2/examples"]) <= 12
    assert 40 in model.suspects_
    assert len(model.good_scores_) == 41 - len(model.suspects_) > 36


def test_other_processes_give_the_same_model_and_answers():
    images = keys(0, 14, side=48)
    here = fernery.Inspector(max_images=10, n_jobs=1).fit(images)
    with joblib.parallel_config("loky", n_jobs=2):
        there = fernery.Inspector(max_images=10).fit(images)
        scores = [found.score for found in there.predict(images)]
    assert there.to_archive().to_bytes() == here.to_archive().to_bytes()
    assert scores == here.decision_function(images).tolist()


def test_the_rate_changes_the_threshold_without_a_new_fit_and_is_saved(turning):
    model = fernery.Inspector.from_archive(turning.to_archive()).set_params(false_reject_rate=0.4)
    assert model.threshold_ < turning.threshold_
    assert 5 <= rejected(model, keys(1, 40)).sum() <= 26
    assert model.to_archive()["threshold"] == model.threshold_


def test_known_defects_tune_the_threshold_and_are_not_learned(held):
    stains = keys(7, 4, "stain", turn=0)
    model = fernery.Inspector(n_jobs=1).fit(keys(0, 30, turn=0) + stains, [0] * 30 + [1] * 4)
    assert model.expected_reject_rate_ < held.expected_reject_rate_ == 0.02
    assert rejected(model, stains).all()
    np.testing.assert_array_equal(model.defect_scores_, held.decision_function(stains))
    assert model.score(stains + keys(8, 4, turn=0), [True] * 4 + [False] * 4) == 1
    good = np.linspace(0.7, 1.5, 100, dtype=np.float32)
    assert tuned_rate(good, np.float32([1.49]), 0.02) > 0.02


@pytest.mark.parametrize("count", [10, 100])
@pytest.mark.parametrize("rate", [0.02, 0.2])
def test_a_threshold_rejects_about_the_rate(count, rate):
    scores = np.exp(np.random.default_rng(0).gumbel(0, 0.15, (400, count + 200)))
    shares = [(row[count:] > threshold_at(row[:count], rate)).mean() for row in scores]
    assert np.mean(shares) == pytest.approx(rate, rel=0.3)


@given(st.lists(st.floats(0, 1e6), min_size=2, max_size=30), st.floats(1e-6, 0.25))
def test_a_lower_rate_never_lowers_the_threshold(scores, rate):
    assert np.inf > threshold_at(np.float32(scores), rate) >= threshold_at(np.float32(scores), 2 * rate) > 0


def test_full_size_finds_a_speck_that_shrinking_loses():
    generator = np.random.default_rng(0)
    *good, specked = (generator.normal(128, 6, (480, 640)).astype(np.uint8) for _ in range(11))
    specked[200:202, 300:302] = 40
    small, full = (fernery.Inspector(size=size, n_jobs=1).fit(good) for size in (48, "full"))
    assert (small.size_, full.size_) == ((55, 42), (640, 480))
    assert not small.inspect(specked).defective
    np.testing.assert_allclose(full.inspect(specked).boxes, [[301, 201] * 2], atol=20)


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (300, 33)], ids=str)
def test_tiny_and_thin_images_are_learned(shape):
    *good, last = np.random.default_rng(0).integers(100, 110, (11, *shape), np.uint8)
    model = fernery.Inspector(size="full", n_jobs=1).fit(good)
    assert model.inspect(last + 100).defective


def test_deep_images_with_a_wild_pixel_or_a_covered_lens_get_a_verdict():
    *good, last = (key / np.float32(255) for key in keys(0, 13, side=64))
    good[0][5, 5] = last[5, 5] = 3e38
    model = fernery.Inspector(n_jobs=1).fit(good)
    assert np.isfinite(model.inspect(last).map).all()
    assert rejected(model, [np.random.default_rng(0).uniform(0, 0.002, last.shape)]).all()


def test_any_number_of_channels_is_inspected_but_must_match():
    generator = np.random.default_rng(0)
    *good, stained = generator.normal(128, 3, (11, 40, 48, 5)).astype(np.uint8)
    stained[10:20, 10:20, 4] += 40
    model = fernery.Inspector(n_jobs=1).fit(good)
    assert rejected(model, [stained]).all()
    with pytest.raises(ValueError, match="3 channels"):
        model.inspect(stained[..., :3])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("false_reject_rate", 2),
        ("false_reject_rate", None),
        ("size", 8),
        ("size", "all"),
        ("align", "x"),
        ("screen", "no"),
        ("preset", "paper"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        fernery.Inspector(**{name: value}).fit(["unread.png"] * 10)


def test_too_few_images_and_unclear_marks_are_refused():
    with pytest.raises(ValueError, match="at least 10 good images are needed, not 9"):
        fernery.Inspector().fit(["unread.png"] * 10, [1] + [0] * 9)
    for marks in (["good"] * 10, [0] * 9, [-1] * 10):
        with pytest.raises(ValueError, match="defective must hold True or False"):
            fernery.Inspector().fit(["unread.png"] * 10, marks)


def test_a_good_part_is_drawn_cold_and_a_defect_hot(turning):
    good, (stained, mask) = keys(1, 1)[0], draw_key(np.random.default_rng(2), "stain", 128)
    change = np.abs(turning.inspect(good).draw(good) - good.astype(int))[20:-4, 4:-4]
    assert (change.max(axis=2) > 30).mean() < 0.02
    red, green, _ = turning.inspect(stained).draw(stained)[mask > 0].mean(axis=0)
    assert red > green + 50


def test_the_stored_model_answers_as_it_did():
    key = keys(1, 1, side=32)[0]
    found = fernery.load(FIXTURE).predict([key, key[..., ::-1]])
    assert [each.score for each in found] == pytest.approx([0.83, 53.4], rel=0.05)


def test_a_native_program_gives_the_same_answer(native, turning, tmp_path):
    image = keys(2, 1, "stain")[0]
    Image.fromarray(image).save(tmp_path / "key.ppm")
    turning.save(tmp_path / "keys.fern")
    score, verdict, *corners = native("inspect", tmp_path / "keys.fern", tmp_path / "key.ppm").stdout.split()
    found = turning.inspect(image)
    assert (float(score), verdict) == (pytest.approx(found.score, rel=1e-4), "defective")
    assert list(map(float, corners)) == found.boxes.ravel().tolist()
