"""The classifier from the command line."""

import csv
import io
import os
import shutil
import sys
from html import escape

import numpy as np
import pytest
import tifffile

import fernery
from classify.scenes import draw_plant
from fernery.classify.demo import PLANTS
from fernery.cli.app import run
from fernery.io.images import write_image

# A folder's name cannot hold the slash of a closing tag, nor on Windows any angle bracket.
MARKUP = "9&ltx" if sys.platform == "win32" else "<b>x"
NAMES = dict(zip(["007", MARKUP, "=1+1", "a,b", "猫"], PLANTS, strict=False))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for name, kind in NAMES.items():
        for index in range(4):
            write_image(folder / name / f"{index}.JPG", draw_plant(kind, generator))
    return folder


@pytest.fixture(scope="module")
def model(photos, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "plants.fern"
    assert run(["train", "classify", str(photos), "-o", str(path)]) == 0
    return path


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_training_from_a_csv_gives_the_folders_model_and_an_estimate(cli, photos, model, tmp_path):
    lines = [f"{path};{path.parent.name}" for path in sorted(photos.glob("*/*"))]
    (tmp_path / "set.csv").write_text("\n".join(["Image;Label", *lines]), "utf-8")
    outcome = cli("train", "classify", tmp_path / "set.csv", "-o", tmp_path / "new/m.fern", "-j", 1)
    assert (tmp_path / "new/m.fern").read_bytes() == model.read_bytes()
    assert f"{fernery.load(model).cv_score_:.1%}" in outcome.out


def test_predict_prints_what_python_answers(cli, photos, model):
    rows, loaded = rows_of(cli("predict", model, photos).out), fernery.load(model)
    paths = [str(path) for path in sorted(photos.glob("*/*"))]
    assert list(rows[0]) == ["image", "label", "probability", "familiarity"]
    assert [row["image"] for row in rows] == paths
    assert [row["label"] for row in rows] == [label.replace("=", "'=") for label in loaded.predict(paths)]
    printed = [float(row["probability"]) for row in rows]
    np.testing.assert_allclose(printed, loaded.predict_proba(paths).max(axis=1), atol=1e-4)


def test_predict_withholds_unsure_labels_and_prints_every_class(cli, photos, model, tmp_path):
    write_image(tmp_path / "dark.png", np.zeros((96, 128, 3), np.uint8))
    paths, loaded = [photos / "007/0.JPG", tmp_path / "dark.png"], fernery.load(model)
    rows = rows_of(cli("predict", model, *paths, "--threshold", 0.6, "--probabilities").out)
    assert [row["label"] for row in rows] == ["007", ""]
    columns = ["familiarity", *(f"probability_{name}" for name in loaded.classes_)]
    printed = [[float(row[column]) for column in columns] for row in rows]
    np.testing.assert_allclose(
        printed, np.c_[loaded.familiarity(paths), loaded.predict_proba(paths)], atol=1e-3
    )
    assert "from 0 to 1" in cli("predict", model, *paths, "--threshold", 80).err


def test_training_holds_out_a_specimens_folder_and_says_what_it_found(cli, photos, tmp_path):
    for path in [*photos.glob("007/*"), *photos.glob("猫/*")]:
        folder = tmp_path / "data" / path.parent.name / f"specimen {int(path.stem) // 2}"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder)
    out = cli(
        "train", "classify", tmp_path / "data", "-o", tmp_path / "m.fern", "--any-angle", "--size-cue"
    ).out
    facts, model = dict(line.split(":", 1) for line in out.splitlines()), fernery.load(tmp_path / "m.fern")
    assert (facts["specimens"].strip(), facts["any angle"].strip(), model.size_cue) == ("4", "yes", True)
    assert "{:.1%} to {:.1%}".format(*model.cv_interval_) in out


def test_training_names_the_classes_that_its_estimate_leaves_out(cli, photos, tmp_path):
    def printed(*lone):
        paths = [*photos.glob("007/*"), *photos.glob("猫/*")]
        rows = [f"{p},{p.parent.name},{p.parent if p.parent.name in lone else p}" for p in sorted(paths)]
        (tmp_path / "set.csv").write_text("\n".join(["image,label,group", *rows]), "utf-8")
        out = cli("train", "classify", tmp_path / "set.csv", "-o", tmp_path / f"{len(lone)}.fern").out
        return " ".join(out.split())

    assert "not tested" not in printed()
    assert "not tested, having one specimen: 007 model:" in printed("007")
    assert "any angle: no cross-validated accuracy (mean per class): unknown" in printed("007", "猫")


def test_bad_files_are_named_and_the_rest_are_finished(cli, photos, model, tmp_path):
    good = photos / "007/0.JPG"
    (tmp_path / "cut.jpg").write_bytes(good.read_bytes()[:900])
    pages = np.full((3, 40, 50), 0.5, np.float32)
    pages[1] = np.nan
    tifffile.imwrite(tmp_path / "stack.tif", pages, photometric="minisblack")
    outcome = cli("predict", model, tmp_path, tmp_path / "absent.jpg", good)
    stack = str(tmp_path / "stack.tif")
    assert outcome.status == 1
    assert [row["image"] for row in rows_of(outcome.out)] == [
        f"{stack} (page 1)",
        f"{stack} (page 3)",
        str(good),
    ]
    cut, page, absent = outcome.err.splitlines()
    assert f"{tmp_path / 'cut.jpg'}: cannot read" in cut
    assert f"error: {stack} (page 2): the image has NaN" in page
    assert f"{tmp_path / 'absent.jpg'}: No such file" in absent


def test_evaluate_prints_scores_and_keeps_names_as_text(cli, photos, model, tmp_path):
    data = shutil.copytree(photos, tmp_path / "data")
    shutil.copy(data / "007/0.JPG", data / f"猫/{MARKUP}.jpg")
    outcome = cli("evaluate", model, data, "--report", tmp_path / "r.html")
    html = (tmp_path / "r.html").read_text("utf-8")
    assert f"{fernery.load(model).score(*fernery.datasets.read_labelled(data)[:2]):.1%}" in outcome.out
    assert all(text in html for text in [f"{escape(MARKUP)}<", "猫 → 007", f"{escape(MARKUP)}.jpg"])
    assert MARKUP not in html


def test_classes_that_the_model_never_saw_are_named(cli, photos, model, tmp_path):
    shutil.copytree(photos / "007", tmp_path / "oak")
    assert "knows none of its classes" in cli("evaluate", model, tmp_path).err
    shutil.copytree(photos / "007", tmp_path / "007")
    assert "never saw: oak" in cli("evaluate", model, tmp_path).err


def test_info_lists_the_classes(cli, model):
    assert f"5 (007, {MARKUP}, =1+1, a,b, 猫)" in cli("info", model).out


def test_a_model_with_regions_prints_draws_and_reports_boxes(cli, photos, tmp_path):
    (tmp_path / "roi.toml").write_text("roi = true")
    model, report = tmp_path / "roi.fern", tmp_path / "r.html"
    cli("train", "classify", photos, "-o", model, "--config", tmp_path / "roi.toml", "--report", report)
    assert "Learned regions" in report.read_text("utf-8")
    paths = [photos / "007/0.JPG", photos / "猫/0.JPG"]
    cli("predict", model, *paths, "--draw", tmp_path / "drawn", "-o", tmp_path / "out.csv")
    boxes = [
        [float(row[k]) for k in ("x0", "y0", "x1", "y1")]
        for row in rows_of((tmp_path / "out.csv").read_text("utf-8"))
    ]
    np.testing.assert_allclose(boxes, fernery.load(model).locate(paths), atol=0.06)
    assert sorted((tmp_path / "drawn").glob("*/*")) == [
        tmp_path / "drawn" / name / "0.jpg" for name in ("007", "猫")
    ]
    cli("evaluate", model, photos, "--report", report)
    assert "Regions found" in report.read_text("utf-8")


def test_splits_prints_the_protocols_result(cli, photos):
    examples = fernery.datasets.read_labelled(photos)
    scores = fernery.evaluation.repeated_splits(fernery.Classifier(), *examples, per_class=3, splits=[4])
    assert (
        f"split 4:             {scores}"
        in cli("splits", photos, "--per-class", 3, "--repeats", 1, "--first", 4).out
    )


def test_outputs_never_replace_inputs(cli, photos, model):
    image, other = photos / "007/0.JPG", photos / "007/1.JPG"
    before = [path.read_bytes() for path in (image, other, model)]
    for line in (
        ["predict", model, photos, "-o", image],
        ["predict", model, "-o", other, image],
        ["predict", model, image, "-o", model],
        ["evaluate", model, photos, "--report", image],
        ["evaluate", model, photos, "--report", model],
        ["train", "classify", photos, "-o", image],
    ):
        assert cli(*line).status == 1
    assert [path.read_bytes() for path in (image, other, model)] == before


def test_a_failed_training_names_the_cause_and_keeps_the_old_model(cli, photos, model, tmp_path):
    def complaint(*options):
        outcome = cli("train", "classify", tmp_path, "-o", model, *options)
        assert (outcome.status, outcome.err.count("\n")) == (1, 1)
        return outcome.err

    before = model.read_bytes()
    assert f"{tmp_path}: it holds no images" in complaint()
    shutil.copytree(photos / "007", tmp_path / "007")
    assert f"{tmp_path}: it has only the class '007'" in complaint()
    shutil.copytree(photos / "猫", tmp_path / "猫")
    assert "did you mean 'best'" in complaint("--preset", "bset")
    (tmp_path / "猫/2.JPG").write_bytes(b"")
    assert f"猫{os.sep}2.JPG: cannot read" in complaint()
    assert model.read_bytes() == before


def test_an_option_of_another_task_is_refused(cli, photos, model):
    assert "--format does not apply to classifier" in cli("predict", model, photos, "--format", "csv").err
