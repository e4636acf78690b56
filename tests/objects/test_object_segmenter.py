from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import fernery
from fernery._core import objects
from fernery.objects.demo import draw_nuclei
from fernery.parallel import execution
from objects.scenes import discs, strokes_on, worms

FIXTURES = Path(__file__).parents[1] / "fixtures"


def several(make, seeds):
    return list(zip(*map(make, seeds), strict=True))


@pytest.fixture(scope="module")
def model():
    return fernery.ObjectSegmenter(max_examples=5000).fit(*several(discs, range(4)))


def test_touching_discs_are_told_apart_as_training_foretold(model):
    assert model.score(*several(discs, range(10, 14))) > 0.95
    assert model.held_out_score_ > 0.9
    assert 0 < model.held_out_error_ < 0.1


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: worms(seed, (128, 128), 12),
        lambda seed: draw_nuclei(np.random.default_rng(seed), (96, 128), 20),
    ],
)
def test_long_bent_objects_and_stained_ones(make):
    model = fernery.ObjectSegmenter(max_examples=12_000).fit(*several(make, range(3)))
    assert model.score(*several(make, range(10, 14))) > 0.85


@pytest.mark.parametrize("border", [False, True])
def test_strokes_suffice(border):
    images, maps = several(discs, range(3))
    model = fernery.ObjectSegmenter(max_examples=5000).fit(
        images, strokes=[strokes_on(own, 0, border) for own in maps]
    )
    assert model.score(*several(discs, range(10, 14))) > 0.8
    assert model.held_out_score_ is None


def test_gain_and_offset_change_nothing(model):
    image = discs(10)[0]
    expected, dimmed = model.predict([image, np.uint8(0.4 * image + 60)])
    assert fernery.evaluation.object_scores([expected], [dimmed]).score == 1


def test_a_picture_of_nothing_has_no_object_and_an_empty_table(model):
    noise = np.uint8(np.random.default_rng(0).normal(25, 8, (64, 80)).clip(0))
    assert not model.predict([noise])[0].any()
    assert list(model.measure([noise])) == list(model.measure([])) == list(model.measure([discs(1)[0]]))


def test_an_object_that_crosses_tiles_stays_one(model):
    image, core = np.tile(discs(10)[0], (3, 3)), objects.ObjectSegmenter(model.to_archive())
    tiled = core.predict(image, execution(2), 32)
    assert np.intersect1d(tiled[:, 95], tiled[:, 96]).any()
    assert np.array_equal(tiled, core.predict(image, execution(1)))


def test_no_object_is_smaller_than_min_size():
    images, maps = several(discs, range(2))
    model = fernery.ObjectSegmenter(max_examples=2000, min_size=500).fit(images, maps)
    assert model.min_size_ == 500
    assert not model.predict(images)[0].any()


def test_measure_gives_a_row_for_each_object_of_each_page_in_the_files_units(model, tmp_path):
    images, maps = several(discs, (10, 11))
    tifffile.imwrite(
        tmp_path / "a.tif",
        np.stack(images),
        imagej=True,
        resolution=(2, 2),
        metadata={"unit": "um", "axes": "TYX"},
    )
    table, (stack,) = model.measure([images[0], tmp_path / "a.tif"]), model.predict([tmp_path / "a.tif"])
    plain, second = table["image"] == 0, (table["image"] == 1) & (table["page"] == 1)
    assert np.array_equal(table["area"][plain], np.bincount(stack[0].ravel())[1:])
    assert np.array_equal(table["area"][second], np.bincount(stack[1].ravel())[1:] / 4)
    assert (table["unit"][0], table["unit"][-1]) == ("pixel", "um")
    given = model.measure(images[:1], [7 * maps[0]])
    assert np.array_equal(given["area"], np.bincount(maps[0].ravel())[1:])
    assert np.array_equal(given["object"], 7 * np.arange(1, maps[0].max() + 1))


def test_maps_that_cannot_serve_are_named(model, tmp_path):
    image, numbers = discs(0)
    for pixels, message in ((numbers[1:], "the mask is 80 x 63"), (0 * numbers, "it has no object")):
        Image.fromarray(pixels).save(tmp_path / "a.png")
        for work in (fernery.ObjectSegmenter().fit, model.evaluate):
            with pytest.raises(ValueError, match=rf"a\.png: {message}"):
                work([image], [tmp_path / "a.png"])
    with pytest.raises(ValueError, match=r"objects\[0\]: the mask is"):
        model.evaluate([image], [numbers[1:]])
    with pytest.raises(ValueError, match=r"objects\[0\]: .*fills"):
        fernery.ObjectSegmenter().fit([image], [np.ones_like(numbers)])
    for strokes, message in ((numbers, "the value 4"), (np.sign(numbers), "has the value 2")):
        with pytest.raises(ValueError, match=rf"strokes\[0\]: .*{message}"):
            fernery.ObjectSegmenter().fit([image], strokes=[strokes])


@pytest.mark.parametrize("wrong", [{"min_size": 0}, {"step": 3}, {"preset": "paper"}, {"normalise": "yes"}])
def test_a_bad_setting_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        fernery.ObjectSegmenter(**wrong).fit(*several(discs, [0]))


def test_a_saved_model_keeps_its_answers():
    image, expected = np.split(fernery.read_image(FIXTURES / "object_segmenter.png"), 2)
    assert (fernery.load(FIXTURES / "object_segmenter.fern").predict([image])[0] == expected).mean() > 0.998


def test_the_example_prints_pythons_measures(model, native, tmp_path):
    model.save(tmp_path / "a.fern")
    Image.fromarray(image := discs(10)[0]).save(tmp_path / "a.pgm")
    header, *rows = native("objects", tmp_path / "a.fern", tmp_path / "a.pgm").stdout.splitlines()
    table = model.measure([image])
    np.testing.assert_allclose(
        np.loadtxt(rows, delimiter=",").T, [table[name] for name in header.split(",")], 1e-5
    )
