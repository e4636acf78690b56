import base64
import csv
import io
import re

import numpy as np
import pytest

import fernery
from fernery.cli.app import run
from fernery.detect.demo import write_scenes
from fernery.io.images import write_image
from fernery.io.video import Video, writing_video


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("detect")
    write_scenes(root / "data", 4, np.random.default_rng(0), size=(128, 96), sizes=(24, 30))
    (root / "small.toml").write_text("n_estimators = 32\nrefine = false")
    arguments = ["train", "detect", root / "data", "-o", root / "m.fern", "--config", root / "small.toml"]
    assert run(list(map(str, arguments))) == 0
    return root


def test_predict_writes_what_python_finds_in_images_and_video(cli, folder, tmp_path):
    image = folder / "data/00.jpg"
    with writing_video(tmp_path / "clip.avi", 10) as add:
        for _ in range(2):
            add(fernery.read_image(image))
    done = cli("predict", folder / "m.fern", image, tmp_path / "clip.avi", "--draw", tmp_path / "drawn")
    rows, found = list(csv.DictReader(io.StringIO(done.out))), fernery.load(folder / "m.fern").detect(image)
    assert [row["label"] for row in rows if not row["frame"]] == found.labels.tolist()
    assert float(rows[0]["x1"]) == pytest.approx(found.boxes[0, 2], abs=0.06)
    assert {row["frame"] for row in rows} == {"", "0", "1"}
    assert any((tmp_path / "drawn").rglob("00.jpg"))
    assert len(list(Video(next((tmp_path / "drawn").rglob("clip.mp4"))))) == 2


def test_coco_output_reads_back(cli, folder, tmp_path):
    from pycocotools.coco import COCO

    assert cli("predict", folder / "m.fern", folder / "data", "-o", tmp_path / "found.json").status == 0
    data = fernery.datasets.read_boxes(tmp_path / "found.json")
    np.testing.assert_allclose(
        data.boxes[1], fernery.load(folder / "m.fern").detect(data.images[1]).boxes, atol=0.02
    )
    assert len(COCO(tmp_path / "found.json").anns) == sum(map(len, data.boxes))


def test_evaluate_prints_scores_and_reports_mistakes(cli, folder, tmp_path):
    lines = (folder / "data/boxes.csv").read_text().splitlines()
    (folder / "data/wrong.csv").write_text("\n".join([lines[0], *lines[2:], "01.jpg,snail,0,0,9,9"]))
    done = cli("evaluate", folder / "m.fern", folder / "data/wrong.csv", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "AP at IoU 0.5:" in done.out
    assert re.search(r"class toadstool: +AP \d+\.\d%", done.out)
    plots = [base64.b64decode(data).decode() for data in re.findall(r'svg\+xml;base64,([^"]+)', page)]
    assert len(plots) == 2
    assert ">0.01<" in plots[1]
    assert page.count("image/jpeg") >= 2
    assert "not found" in page


def test_counts_have_a_row_for_every_class(cli, folder, tmp_path):
    image, blank = folder / "data/00.jpg", tmp_path / "blank.png"
    write_image(blank, np.zeros((96, 128, 3), np.uint8))
    rows = list(csv.DictReader(io.StringIO(cli("predict", folder / "m.fern", image, blank, "--count").out)))
    labels = fernery.load(folder / "m.fern").detect(image).labels.tolist()
    assert [row["label"] for row in rows] == ["snail", "toadstool"] * 2
    assert [int(row["count"]) for row in rows] == [labels.count("snail"), labels.count("toadstool"), 0, 0]
    assert "--count" in cli("predict", folder / "m.fern", image, "--count", "--format", "coco").err


def test_info_names_the_method_and_what_to_expect(cli, folder):
    facts = cli("info", folder / "m.fern").out
    assert "boosted" in facts
    assert re.search(r"expected AP at IoU 0.5: +[\d.]+% ± [\d.]+%, from \d+ held-out", facts)


def test_a_model_or_report_never_overwrites_the_boxes(cli, folder):
    for command in (
        ["train", "detect", folder / "data", "-o"],
        ["evaluate", folder / "m.fern", folder / "data", "--report"],
    ):
        done = cli(*command, folder / "data/boxes.csv")
        assert (done.status, "is also an input" in done.err) == (1, True)
