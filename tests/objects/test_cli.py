import csv
import json
import sys
from html import escape

import numpy as np
import pytest
import tifffile
from PIL import Image

import fernery
from fernery.commands.sources import Picture, Source
from fernery.datasets.object_maps import pair_objects
from fernery.datasets.outlines import number_objects
from fernery.io.outputs import Output
from fernery.objects.outputs import GeoJsonFiles, NumberedMaps, RoiSets, outlines_of
from objects.scenes import discs, strokes_on

MARKUP = "=&lt;b.png" if sys.platform == "win32" else "=<b>.png"  # Windows allows no angle bracket


@pytest.fixture
def trained(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["a.png", MARKUP]):
        image, numbers = discs(seed)
        for folder, pixels in (("images", image), ("objects", numbers), ("strokes", strokes_on(numbers, 0))):
            (tmp_path / "set" / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / "set" / folder / name)
    (tmp_path / "quick.toml").write_text("max_examples = 3000")
    assert "±" in cli("train", "objects", "set", "-o", "a.fern", "--config", "quick.toml").out
    return fernery.load("a.fern")


def test_evaluate_report_info_and_strokes(cli, trained, tmp_path):
    numbers = discs(1)[1]
    Image.fromarray(np.where(numbers == 2, 1, numbers) * (numbers != 3)).save(f"set/objects/{MARKUP}")
    facts = dict(
        line.split(":") for line in cli("evaluate", "a.fern", "set", "--report", "a.html").out.splitlines()
    )
    assert [int(facts[f"{name} objects"]) for name in ("merged", "missed", "false")] == [0, 0, 1]
    assert {"score", "F1", "count error", "split objects"} < facts.keys()
    assert escape(MARKUP) in (tmp_path / "a.html").read_text("utf-8")
    cli("train", "objects", "set", "-o", "b.fern", "--strokes", "--min-size", "7")
    assert "7 pixels" in cli("info", "b.fern").out


def test_predict_writes_maps_rows_and_outlines_and_outlasts_a_bad_file(cli, trained, tmp_path):
    pages = np.stack([discs(seed)[0] for seed in (5, 6)])
    tifffile.imwrite("s.tif", pages, imagej=True, resolution=(2, 2), metadata={"unit": "um", "axes": "TYX"})
    (tmp_path / "bad.png").write_text("no")
    Image.fromarray(discs(7)[0]).save("a.png")
    inputs = ["a.png", "s.tif"]
    for _ in range(2):  # the second run replaces the first's files
        done = cli(
            "predict", "a.fern", "bad.png", *inputs, "-o", "out", "--draw", "out", "--rois", "--geojson"
        )
        assert (done.status, done.err.count("bad.png")) == (1, 1), done.err
    rows, table = list(csv.DictReader(done.out.splitlines())), trained.measure(inputs)
    assert (rows[0]["image"], rows[-1]["image"], rows[-1]["unit"]) == (inputs[0], "s.tif (page 2)", "um")
    for name in table.keys() - {"image", "page", "unit"}:
        np.testing.assert_allclose([float(row[name]) for row in rows], table[name], 1e-6)

    still, stack = trained.predict(inputs)
    np.testing.assert_array_equal(tifffile.imread("out/a.tif"), np.uint16(still), strict=True)
    assert np.array_equal(tifffile.imread("out/s.tif"), stack)
    assert np.array_equal([pair.read()[1] for pair in pair_objects(["s.tif"], ["out/s_rois.zip"])], stack)
    features = json.loads((tmp_path / "out/s.geojson").read_text())["features"]
    last = [
        np.array(own["geometry"]["coordinates"]) for own in features if own["geometry"]["plane"]["t"] == 1
    ]
    assert np.array_equal(number_objects(last, still.shape), stack[1])
    assert np.array_equal(Image.open("out/a-outlines.png"), trained.overlay(inputs[:1])[0])

    counts = csv.DictReader(cli("predict", "a.fern", *inputs, "-o", "out", "--count").out.splitlines())
    assert [int(row["count"]) for row in counts] == [still.max(), *stack.max(axis=(1, 2))]


def write(product, path, rendered):
    picture = Picture(Source(str(path.with_name("absent.png"))))
    with product.writing([Output(path, product.kind)], picture) as add:
        add(picture, rendered)


def test_many_objects_get_32_bits(tmp_path):
    numbers = np.arange(70_000, dtype=np.int32).reshape(100, -1)
    write(NumberedMaps(tmp_path, None, "map"), tmp_path / "a.tif", numbers)
    assert np.array_equal(tifffile.imread(tmp_path / "a.tif"), numbers)


def test_a_hole_is_kept_in_both_kinds_of_outline(tmp_path):
    numbers = np.pad(np.pad([[0, 2]], 1, constant_values=1), 2).astype(np.int32)
    write(RoiSets(tmp_path, None), tmp_path / "a.zip", outlines_of(numbers))
    assert np.array_equal(pair_objects([numbers], [tmp_path / "a.zip"])[0].read()[1], numbers)
    write(GeoJsonFiles(tmp_path, None), tmp_path / "a.json", outlines_of(numbers))
    features = json.loads((tmp_path / "a.json").read_text())["features"]
    assert [len(own["geometry"]["coordinates"]) for own in features] == [2, 1]
