import copy
import csv
import json

import numpy as np
import pytest
import tifffile
from scipy import ndimage

import fernery
from fernery.objects import estimator
from volumes.solids import balls

SMALL = {"volumes": True, "spacing": (2, 1, 1), "max_examples": 5000, "n_jobs": 1}
VOLUME, TRUTH = balls(9)


@pytest.fixture(scope="module")
def model():
    return fernery.ObjectSegmenter(**SMALL).fit(*zip(*map(balls, range(3)), strict=True))


def test_balls_that_touch_are_counted_and_measured(model):
    assert model.score([VOLUME], [TRUTH]) > 0.9
    (found,), table = model.predict([VOLUME]), model.measure([VOLUME])
    assert np.array_equal(table["volume"], 2 * np.bincount(found.ravel())[1:])
    centres = np.array(ndimage.center_of_mass(found > 0, found, table["object"])) * (2, 1, 1)
    assert np.allclose(np.c_[table["z"], table["y"], table["x"]], centres)
    assert np.median(table["volume"]) == pytest.approx(4 / 3 * np.pi * 6.2**3, rel=0.2)
    assert len(model.measure([VOLUME], [TRUTH])["object"]) == TRUTH.max()


def test_strokes_on_a_few_slices_do():
    volume, truth = balls(0)
    strokes = np.zeros_like(truth)
    strokes[4:11:3, 1::4] = 1 + (truth[4:11:3, 1::4] > 0)
    assert fernery.ObjectSegmenter(**SMALL).fit([volume], strokes=[strokes]).score([VOLUME], [TRUTH]) > 0.7


@pytest.mark.parametrize("slab", [2, 7])
def test_a_stream_has_the_whole_volumes_numbers_and_measures(model, monkeypatch, slab):
    deep = balls(5, (56, 20, 64))[0][3:]
    deep[:, :, 32:] = np.roll(deep[:, :, 32:], 5, axis=0)
    (whole,) = model.predict([deep])
    expected = model.measure([deep], [whole])
    monkeypatch.setattr(estimator, "_SLAB_VOXELS", 1)
    monkeypatch.setattr(estimator, "_LEAST_SLAB", slab)
    slabs, table = list(model.stream(deep)), model.measure([deep])
    assert len(slabs) > 2
    assert np.array_equal(np.concatenate([own.numbers for own in slabs]), whole)
    for name in expected.keys() - {"unit", "angle"}:
        assert np.allclose(table[name], expected[name]), name


def test_a_stack_from_imagej_that_states_no_spacing_has_one_of_a_micron(model, tmp_path):
    path, notes = (
        tmp_path / "a.tif",
        f"ImageJ=1.54f\nimages={len(VOLUME)}\nslices={len(VOLUME)}\nunit=micron\n",
    )
    tifffile.imwrite(path, VOLUME, resolution=(2, 2), description=notes, metadata=None)
    voxels, table = np.bincount(TRUTH.ravel())[1:], model.measure([path], [TRUTH])
    assert set(table["unit"]) == {"micron"}
    assert np.allclose(table["volume"], voxels / 4)
    told = copy.copy(model).set_params(spacing=(6, 1, 1))
    assert np.allclose(told.measure([path], [TRUTH])["volume"], 3 * voxels / 4)


def test_the_commands_write_a_row_for_each_solid(cli, model, tmp_path):
    path, out, notes = tmp_path / "a.fern", tmp_path / "out", {"axes": "ZYX", "spacing": 1, "unit": "um"}
    model.save(path)
    for part, values in (("images", VOLUME), ("objects", TRUTH.astype(np.uint16))):
        (tmp_path / "set" / part).mkdir(parents=True)
        tifffile.imwrite(
            tmp_path / "set" / part / "a.tif", values, imagej=True, resolution=(2, 2), metadata=notes
        )
    stack, (found,) = tmp_path / "set/images/a.tif", model.predict([VOLUME])
    rows = list(
        csv.DictReader(cli("predict", path, stack, "-o", out, "--rois", "--geojson").out.splitlines())
    )
    assert np.array_equal(tifffile.imread(out / "a.tif"), found)
    assert [float(row["volume"]) for row in rows] == (np.bincount(found.ravel())[1:] / 4).tolist()
    assert {row["unit"] for row in rows} == {"um"}
    features = json.loads((out / "a.geojson").read_text())["features"]
    drawn = {(own["geometry"]["plane"]["z"], int(own["properties"]["name"])) for own in features}
    assert drawn == {(z, number) for z, own in enumerate(found) for number in np.unique(own)[1:]}
    assert cli("predict", path, stack, "-o", out, "--counts").out.split()[1].endswith(f",0,{found.max()}")
    tifffile.imwrite(tmp_path / "flat.tif", VOLUME[0])
    assert (
        "flat.tif: it has one slice" in cli("predict", path, tmp_path / "flat.tif", "-o", out, "--counts").err
    )
    assert "score" in cli("evaluate", path, tmp_path / "set", "--report", tmp_path / "a.html").out
