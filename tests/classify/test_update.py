import numpy as np
import pytest

import fernery
from classify.scenes import KINDS, plants
from fernery import Classifier
from fernery.classify.sketches import check_room

OLD = ["fern", "grass"] * 8


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("update") / "model.fern"
    Classifier(updatable=True).fit(plants(OLD, 0), OLD).save(path)
    return path


def test_a_reloaded_model_learns_a_new_class_in_steps(saved, tmp_path):
    fernery.load(saved).partial_fit(plants(["flower"], 1), ["flower"]).save(tmp_path / "more.fern")
    model = fernery.load(tmp_path / "more.fern").partial_fit(
        plants(["flower"] * 7 + ["fern"], 2), ["flower"] * 7 + ["fern"]
    )
    assert list(model.classes_) == KINDS
    assert model.score(plants(KINDS * 10, 3), KINDS * 10) >= 0.9


def test_the_same_images_again_do_no_harm(saved):
    model = fernery.load(saved)
    before = model.score(plants(OLD * 2, 3), OLD * 2)
    for _ in range(3):
        model.partial_fit(plants(OLD, 0), OLD)
    assert model.score(plants(OLD * 2, 3), OLD * 2) >= before - 0.05


@pytest.mark.parametrize("count", [6, 16])
def test_memory_keeps_to_its_allowance(count):
    sizes = [
        len(Classifier(updatable=flag).fit(plants(OLD[:count], 0), OLD[:count]).to_archive().to_bytes())
        for flag in (False, True)
    ]
    assert 0 < sizes[1] - sizes[0] <= 50_000 * count


def test_too_many_images_for_the_allowance_are_refused():
    check_room(10_000, 100, [194_560])
    with pytest.raises(ValueError, match="at most"):
        check_room(12_000, 100, [194_560])


def test_a_failed_update_changes_nothing(saved):
    model = fernery.load(saved)
    with pytest.raises(ValueError, match=r"images\[0\].*NaN"):
        model.partial_fit([np.full((8, 8), np.nan)], ["moss"])
    with pytest.raises(ValueError, match="all texts or all numbers"):
        model.partial_fit(plants(["fern"], 0), [3])
    assert model.to_archive().to_bytes() == saved.read_bytes()


def test_partial_fit_needs_updatable():
    for model in Classifier(), Classifier().fit(plants(OLD[:4], 0), OLD[:4]):
        with pytest.raises(ValueError, match="updatable=True"):
            model.partial_fit(plants(OLD[:4], 0), OLD[:4])
    assert list(Classifier(updatable=True).partial_fit(plants(OLD[:4], 0), OLD[:4]).classes_) == OLD[:2]


def test_colour_cannot_be_added_to_a_grey_model():
    model = Classifier(updatable=True).fit([image[..., 1] for image in plants(OLD[:4], 0)], OLD[:4])
    with pytest.raises(ValueError, match=r"images\[0\].*colour"):
        model.partial_fit(plants(["flower"], 1), ["flower"])
    assert len(model.partial_fit([plants(["flower"], 1)[0][..., [1, 1, 1]]], ["flower"]).classes_) == 3
