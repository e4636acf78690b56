"""What fitting again and again needs: kept features, cancelling, and predicting a part."""

import threading

import numpy as np
import pytest

import fernery
from fernery import progress
from painting.scenes import discs, strokes


def saved(model, path):
    model.save(path)
    return path.read_bytes()


@pytest.fixture(scope="module")
def model():
    return fernery.Segmenter(n_jobs=1).fit([discs()], strokes=[strokes()])


@pytest.mark.parametrize(("max_bytes", "is_kept"), [(10**8, True), (0, False)])
def test_a_cache_saves_work_and_changes_no_model(max_bytes, is_kept, tmp_path):
    cache, picture, painted = fernery.FeatureCache(max_bytes), discs(), strokes()

    def computed_by_a_fit():
        before = cache.computed
        with cache.in_use():
            kept = fernery.Segmenter().fit([picture], strokes=[painted])
        plain = fernery.Segmenter().fit([picture], strokes=[painted])
        assert saved(kept, tmp_path / "a") == saved(plain, tmp_path / "b")
        return cache.computed - before

    assert computed_by_a_fit()
    painted[2:5, 50:70] = 1
    assert (computed_by_a_fit() == 0) == is_kept
    picture[44, 30] += 1
    assert computed_by_a_fit()


@pytest.mark.parametrize("volumes", [False, True])
def test_a_cache_serves_the_predictions_of_later_models(volumes):
    cache, picture, painted = fernery.FeatureCache(), np.dstack([discs(c) for c in range(3)]), strokes()
    if volumes:
        picture, painted = np.stack([picture, picture[::-1], picture]), np.stack([painted] * 3)
    other, computed = picture[..., ::-1, :], []
    for row in (2, 6):
        painted[..., row : row + 3, 50:70] = 1
        model = fernery.Segmenter(volumes=volumes).fit([picture], strokes=[painted])
        counter = fernery.ObjectSegmenter(volumes=volumes).fit([picture], strokes=[painted])
        with cache.in_use():
            part, (numbers,) = model.predict_part(other, uncertainty=True), counter.predict([other])
        computed.append(cache.computed)
        np.testing.assert_array_equal(part.uncertainty, model.uncertainty([other])[0])
        np.testing.assert_array_equal(numbers, counter.predict([other])[0])
    assert computed[0] == computed[1] > 0


def test_a_full_cache_keeps_part_of_a_pass_and_then_makes_way(model):
    cache = fernery.FeatureCache(5_000_000)  # three of these

    def computed_for(seeds):
        before = cache.computed
        with cache.in_use():
            for seed in seeds:
                model.predict_part(discs(seed))
        return cache.computed - before

    assert [computed_for(range(5)) for _ in range(3)] == [5, 2, 2]
    assert [computed_for([8, 9]) for _ in range(3)] == [2, 2, 0]


def test_a_copy_under_another_light_is_not_mistaken(tmp_path):
    cache, picture, painted = fernery.FeatureCache(), discs() // 2 + 100, strokes()
    for row in (2, 6):  # the classes are so alike that their levels limit the change of light
        painted[row : row + 3, 50:70] = 1
        with cache.in_use():
            kept = fernery.Segmenter(normalise=False).fit([picture], strokes=[painted])
        plain = fernery.Segmenter(normalise=False).fit([picture], strokes=[painted])
        assert saved(kept, tmp_path / "a") == saved(plain, tmp_path / "b")
    assert cache.computed == 5


def test_a_cancelled_fit_leaves_the_model_as_it_was(model, tmp_path):
    before, event = saved(model, tmp_path / "a"), threading.Event()
    listening = progress.listening(lambda stage, *_: stage == "measuring boxes" and event.set())
    with fernery.cancelled_by(event), listening, pytest.raises(fernery.Cancelled):
        model.fit([discs(1)], strokes=[strokes()])
    assert saved(model, tmp_path / "a") == before


def test_the_core_hears_a_cancel(model):
    event, outcome = threading.Event(), []
    event.set()

    def predict():  # on a new thread, where the core's first look is due at once
        with fernery.cancelled_by(event), pytest.raises(fernery.Cancelled):
            model.predict_part(discs())
        outcome.append("cancelled")

    thread = threading.Thread(target=predict)
    thread.start()
    thread.join()
    assert outcome == ["cancelled"]


def test_a_part_is_labelled_as_in_the_whole(model):
    picture = np.tile(discs(), (6, 5))
    picture[:, 200:] //= 2  # so that the part alone would be metered otherwise
    (labels,), (doubts,) = model.predict([picture]), model.uncertainty([picture])
    for x0, y0, x1, y1 in [(481, 301, 530, 411), (0, 0, 1, 1), (800, 700, 840, 768)]:
        part = model.predict_part(picture, (x0, y0, x1, y1), uncertainty=True)
        np.testing.assert_array_equal(part.labels, labels[y0:y1, x0:x1])
        np.testing.assert_array_equal(part.uncertainty, doubts[y0:y1, x0:x1])
    assert 0.9 < (model.predict_part(picture, step=8).labels == labels).mean() < 1


def test_a_part_of_a_volume():
    volume, painted = np.stack([discs(z) for z in range(5)]), np.zeros((5, *discs().shape), np.uint8)
    painted[2] = strokes()
    model = fernery.Segmenter(volumes=True).fit([volume], strokes=[painted])
    part = model.predict_part(volume, (5, 9, 70, 50), range(3, 5))
    np.testing.assert_array_equal(part.labels, model.predict([volume])[0][3:5, 9:50, 5:70])


@pytest.mark.parametrize(
    "given", [{"box": (0, 0, 999, 9)}, {"box": (5, 5, 5, 9)}, {"box": 3}, {"step": 3}, {"slices": range(2)}]
)
def test_a_bad_part_is_refused(model, given):
    with pytest.raises(ValueError, match=next(iter(given))):
        model.predict_part(discs(), **given)
