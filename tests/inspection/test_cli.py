import csv
import io
import shutil

import numpy as np
import pytest

import fernery
from fernery.cli.app import run
from fernery.inspection.demo import write_keys


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("inspect")
    write_keys(root / "keys", np.random.default_rng(0), 96)
    assert run(["train", "inspect", str(root / "keys"), "-o", str(root / "m.fern")]) == 0
    return root


def test_training_gives_the_rate_to_expect_and_names_what_looks_defective(cli, folder, tmp_path):
    data = shutil.copytree(folder / "keys/train/good", tmp_path / "parts")
    shutil.copy(folder / "keys/test/stain/00.png", data / "slipped in.png")
    options = ["--false-reject-rate", 0.05, "--size", 80, "--report", tmp_path / "r.html"]
    done = cli("train", "inspect", data, "-o", tmp_path / "m.fern", *options)
    assert done.status == 0
    assert "5% (90% interval" in done.out
    assert "80 x 80" in done.out
    assert "slipped in.png: it looks defective" in done.err
    assert "slipped in.png" in (tmp_path / "r.html").read_text("utf-8")


def test_predict_writes_what_python_finds(cli, folder, tmp_path):
    images = [folder / "keys/test/good/01.png", folder / "keys/test/stain/00.png"]
    done = cli(
        "predict", folder / "m.fern", *images, "--draw", tmp_path / "drawn", "--maps", tmp_path / "maps"
    )
    good, bad = csv.DictReader(io.StringIO(done.out))
    found = fernery.load(folder / "m.fern").inspect(images[1])
    assert (good["defective"], good["boxes"], bad["defective"]) == ("0", "", "1")
    assert float(bad["score"]) == pytest.approx(found.score, abs=1e-4)
    assert [list(map(float, box.split())) for box in bad["boxes"].split("|")] == found.boxes.tolist()
    np.testing.assert_array_equal(fernery.read_image(next((tmp_path / "maps").rglob("00.tif"))), found.map)
    assert len(list((tmp_path / "drawn").rglob("*.jpg"))) == 2


def test_evaluate_scores_images_and_pixels_at_any_rate(cli, folder, tmp_path):
    done = cli("evaluate", folder / "m.fern", folder / "keys", "--report", tmp_path / "r.html")
    assert all(text in done.out for text in ("image AUROC", "pixel AUROC", "100.0% (9 of 9)"))
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(
        text in page
        for text in ("Escapes against false rejects", "Defects that score lowest", "tooth/00.png")
    )
    strict = cli("evaluate", folder / "m.fern", folder / "keys/test/good", "--false-reject-rate", 0.5)
    assert "AUROC" not in strict.out
    assert "(0 of 9)" not in strict.out


def test_mistakes_get_one_line(cli, folder, tmp_path):
    for arguments, cause in (
        (["train", "inspect", folder / "keys/test/good", "-o", tmp_path / "m.fern"], "it has 9"),
        (["train", "inspect", folder / "keys", "-o", tmp_path / "m.fern", "--size", "big"], "size"),
        (
            ["predict", folder / "m.fern", folder / "keys/test/good", "--false-reject-rate", 2],
            "--false-reject-rate",
        ),
    ):
        done = cli(*arguments)
        assert (done.status, done.err.count("\n")) == (1, 1)
        assert cause in done.err
