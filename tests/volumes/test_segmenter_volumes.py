import csv
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

import fernery
from fernery.io.tiff import geometry
from fernery.io.volumes import Volume, volumes_of
from fernery.parallel import execution
from fernery.segment import estimator
from volumes.solids import rods_and_coins

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = {"max_examples": 5000, "n_jobs": 1}
VOLUME, MASK = rods_and_coins(9)


def save(path, values, axes="ZYX", spacing=0.5):
    path.parent.mkdir(parents=True, exist_ok=True)
    notes = {"axes": axes, "spacing": spacing, "unit": "um"}
    tifffile.imwrite(path, values, imagej=axes != "ZTYX", resolution=(2, 2), metadata=notes)
    return path


@pytest.fixture(scope="module")
def model():
    volumes, masks = zip(*map(rods_and_coins, range(2)), strict=True)
    return fernery.Segmenter(volumes=True, stages=2, **SMALL).fit(volumes, masks)


def test_depth_tells_apart_what_slices_cannot(model):
    volume, mask = rods_and_coins(0)
    flat = fernery.Segmenter(stages=1, **SMALL).fit(list(volume), list(mask))
    assert flat.score(list(VOLUME), list(MASK)) < 0.7
    assert model.score([VOLUME], [MASK]) > 0.85
    (found,) = model.predict([VOLUME])
    assert model.evaluate([VOLUME], [MASK]).accuracy == pytest.approx((found == MASK).mean())
    assert model.overlay([VOLUME])[0].shape == (*MASK.shape, 3)


def test_strokes_on_a_few_slices_do_at_any_thread_count():
    volume, mask = rods_and_coins(0)
    strokes = [own if z in (2, 6, 7, 14, 18) else None for z, own in enumerate(mask)]
    fitted = [fernery.Segmenter(volumes=True, max_examples=5000, n_jobs=n) for n in (1, 2)]
    first, second = (own.fit([volume], strokes=[strokes]).to_archive() for own in fitted)
    assert all(np.array_equal(first[name], second[name]) for name in first.names())
    inside = MASK > 1
    assert (fitted[0].predict([VOLUME])[0] == MASK)[inside].mean() > 0.8


@pytest.mark.parametrize("gap", [0.3, 1, 2.5])
def test_slabs_and_tiles_give_the_whole_volumes_answer(model, gap):
    archive = model.to_archive()
    archive["volume/skips"], archive["volume/blend"] = np.uint8(1), np.float32(0.5)
    archive["volume/blend_passes"] = np.int32(3)
    archive["stage0/coarser"] = np.int32(1)
    core, run = fernery.Segmenter.from_archive(archive)._model, execution(2)
    volume = Volume(rods_and_coins(3, (14, 20, 600))[0], "v", (gap, 1, 1))
    whole = core.predict_slab(volume, (0, 14), [], (True, True, True), run)
    for ends, tile in [((0, 1), 0), ((5, 8), 256), ((13, 14), 0)]:
        part = core.predict_slab(volume, ends, core.meter(volume, run), (True, True, True), run, tile)
        assert all(np.array_equal(a, b[slice(*ends)]) for a, b in zip(part, whole, strict=True))


def test_a_stream_reads_little_ahead_of_what_it_gives(model, monkeypatch):
    monkeypatch.setattr(estimator, "_SLAB_BYTES", 1)
    deep, read = np.tile(VOLUME[:, :16, :16], (12, 1, 1)), []

    class Watched:
        shape = deep.shape

        def __getitem__(self, z):
            read.append(z)
            return deep[z]

    stream = model.stream(Watched(), probabilities=True)
    found = [next(stream)]
    read.clear()  # of the metering
    found += [next(stream) for _ in range(40)]
    assert max(read) < 70
    found += stream
    assert np.array_equal([own.labels for own in found], model.predict([deep])[0])
    assert np.array_equal([own.probabilities for own in found], model.predict_proba([deep])[0])


def test_finer_slices_are_read_at_the_training_distance(model, tmp_path):
    fine, truth = VOLUME.repeat(4, axis=0), MASK.repeat(4, axis=0)
    told = pickle.loads(pickle.dumps(model)).set_params(spacing=(0.25, 1, 1))
    assert told.score([fine], [truth]) > max(0.8, model.score([fine], [truth]) + 0.1)
    path = save(tmp_path / "fine.tif", fine, spacing=0.125)
    assert np.array_equal(model.predict([path])[0], told.predict([fine])[0])


def test_every_form_of_a_volume_gives_one_answer(model, tmp_path):
    other = rods_and_coins(8)[0]
    both, expected = np.stack([VOLUME, other]), np.stack(model.predict([VOLUME, other]))
    plain, few = tmp_path / "plain.tif", tmp_path / "few.tif"
    tifffile.imwrite(plain, VOLUME)
    tifffile.imwrite(few, VOLUME[:3], photometric="rgb", planarconfig="separate")
    for form in (plain, list(VOLUME), VOLUME[..., None], np.asfortranarray(VOLUME)):
        assert np.array_equal(model.predict([form])[0], expected[0])
    for form in (both, both[..., None], save(tmp_path / "t.tif", both, "TZYX")):
        assert np.array_equal(model.predict([form])[0], expected)
    assert np.array_equal(*model.predict([few, VOLUME[:3]]))
    assert np.array_equal(model.predict(both), expected)
    assert [own.shape for own in model.predict([VOLUME[0], VOLUME[:1, :1, :1]])] == [(48, 56), (1, 1, 1)]


def test_a_files_own_spacing_comes_first(tmp_path):
    (volume,) = volumes_of(save(tmp_path / "a.tif", VOLUME, spacing=2), "a", (9, 1, 1))
    assert (volume.spacing, volume.unit, volume.gap) == ((2, 0.5, 0.5), "um", 4)
    assert replace(volume, spacing=None).gap == 0


def test_mistakes_are_named(model, tmp_path):
    flat, spoilt = fernery.load(FIXTURES / "segmenter.fern"), VOLUME.astype(np.float32)
    spoilt[7, 3, 3] = np.nan
    for message, call in [
        (r"masks\[0\].*volumes=True", lambda: fernery.Segmenter().fit([VOLUME], [MASK])),
        (r"objects\[0\].*volumes=True", lambda: fernery.ObjectSegmenter().fit([VOLUME], [MASK])),
        (r"images\[0\].*volumes=True", lambda: flat.predict([VOLUME])),
        ("trained on pictures", lambda: next(flat.stream(VOLUME))),
        ("only to volumes", lambda: fernery.Segmenter(spacing=(2, 1, 1)).fit([VOLUME], [MASK])),
        ("z, y and x", lambda: fernery.Segmenter(volumes=True, spacing=(2, 1)).fit([VOLUME], [MASK])),
        ("paper", lambda: fernery.Segmenter("paper", volumes=True).fit([VOLUME], [MASK])),
        ("23 slice", lambda: fernery.Segmenter(volumes=True).fit([VOLUME], [MASK[1:]])),
        (r"pass \[volume\]", lambda: model.predict(VOLUME)),
        ("slice 8.*NaN", lambda: model.predict([spoilt])),
        ("slice 2 is 55 x 48", lambda: model.predict([[VOLUME[0], VOLUME[1, :, 1:]]])),
        ("t.tif: its axes are TYX", lambda: model.predict([save(tmp_path / "t.tif", VOLUME, "TYX")])),
        ("slices must be a range", lambda: next(model.stream(VOLUME, range(30)))),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_the_commands_keep_a_stacks_axes_and_scale(cli, tmp_path):
    volume, mask = rods_and_coins(0)
    save(tmp_path / "set/images/a.tif", volume, spacing=1)
    save(tmp_path / "set/masks/a.tif", mask)
    (tmp_path / "small.toml").write_text("max_examples = 3000\n")
    path, out = tmp_path / "a.fern", tmp_path / "out"
    cli("train", "segment", tmp_path / "set", "-o", path, "--volumes", "--config", tmp_path / "small.toml")
    assert "slices 2 pixels apart" in cli("info", path).out
    assert "mean IoU" in cli("evaluate", path, tmp_path / "set", "--report", tmp_path / "a.html").out

    both = np.stack([VOLUME, volume])
    files = (
        save(tmp_path / "tz.tif", both, "TZYX", 1),
        save(tmp_path / "zt.tif", both.swapaxes(0, 1), "ZTYX", 1),
    )
    rows = list(csv.DictReader(cli("predict", path, *files, "-o", out, "--probabilities").out.splitlines()))
    expected = np.stack(fernery.load(path).predict(both))
    assert [(row["frame"], int(row["2"])) for row in rows] == 2 * [
        (str(time), (own == 2).sum()) for time, own in enumerate(expected)
    ]
    for name in ("tz", "zt"):
        assert np.array_equal(tifffile.imread(out / f"{name}.tif"), expected)
        found = geometry(out / f"{name}-probabilities.tif")
        assert (found.axes, found.channels, found.spacing, found.pixel_size) == ("TZYX", 3, 1, (0.5, 0.5))


def test_a_saved_model_keeps_its_answers():
    (found,) = fernery.load(FIXTURES / "segmenter_volumes.fern").predict([VOLUME])
    assert (found == tifffile.imread(FIXTURES / "segmenter_volumes.tif")).mean() > 0.995
