import csv
import re

import numpy as np
import pytest
import tifffile
from PIL import Image

import fernery
from conformance.subjects.segment import scene
from fernery.datasets.segmentation import read_segmentation_folder

PALETTE = [0, 0, 0, 250, 0, 0, 0, 0, 250]


@pytest.fixture
def folder(tmp_path):
    for part in ("images", "masks"):
        (tmp_path / "set" / part).mkdir(parents=True)
    for seed, name in enumerate(["a.png", "b_mask.PNG"]):
        image, mask = scene(seed)
        mask[:2] = 255
        Image.fromarray(image).save(tmp_path / "set/images" / f"{name[0]}.png")
        picture = Image.fromarray(mask)
        picture.putpalette(PALETTE + [9] * 759)
        picture.save(tmp_path / "set/masks" / name)
    (tmp_path / "set/classes.txt").write_text("ground\n<b>red</b>\nblue\n")
    return tmp_path / "set"


def test_train_evaluate_and_info(cli, folder, tmp_path):
    model = tmp_path / "a.fern"
    assert "255 is void" in cli("train", "segment", folder, "-o", model).err
    assert "255 is void" in cli("info", model).out
    assert "IoU of 2 (blue)" in cli("evaluate", model, folder, "--report", tmp_path / "a.html").out
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "&lt;b&gt;red" in page
    assert "Worst images" in page
    cli("train", "segment", folder, "-o", model, "--strokes", "--void", "none")
    assert fernery.load(model).classes_.tolist() == [1, 2, 255]


def test_predict_writes_masks_overlays_and_stacks_and_outlasts_a_bad_file(cli, folder, tmp_path):
    cli("train", "segment", folder, "-o", tmp_path / "a.fern")
    images, out = folder / "images", tmp_path / "out"
    tifffile.imwrite(images / "stack.tif", np.stack([scene(seed)[0] for seed in (5, 6)]), photometric="rgb")
    (images / "bad.png").write_text("no")
    Image.fromarray(scene(7)[0]).save(images / "b-overlay.png")
    maps = "--probabilities", "--uncertainty"
    done = cli("predict", tmp_path / "a.fern", images, "-o", out, "--draw", out, *maps)
    assert (done.status, done.err.count("bad.png")) == (1, 1)

    model = fernery.load(tmp_path / "a.fern")
    labels, stack = model.predict([images / "a.png", images / "stack.tif"])
    written = Image.open(out / "a.png")
    assert written.getpalette()[:9] == PALETTE
    assert np.array_equal(written, labels)
    assert np.array_equal(tifffile.imread(out / "stack.tif"), stack)
    assert np.array_equal(
        np.moveaxis(tifffile.imread(out / "stack-probabilities.tif"), 1, -1),
        model.predict_proba([images / "stack.tif"])[0],
    )
    assert np.array_equal(
        tifffile.imread(out / "a-uncertainty.tif"), model.uncertainty([images / "a.png"])[0]
    )
    assert np.array_equal(fernery.read_image(out / "a-overlay.png"), model.overlay([images / "a.png"])[0])
    rows = list(csv.DictReader(done.out.splitlines()))
    assert (len(rows), int(rows[0]["<b>red</b>"])) == (5, (labels == 1).sum())
    assert Image.open(out / "b-overlay.png").mode == "P"  # a mask, which b.png's overlay must not replace


def test_train_says_what_to_expect_and_when_it_learned_nothing(cli, folder, tmp_path):
    model = tmp_path / "a.fern"
    done = cli("train", "segment", folder, "-o", model, "--no-normalise")
    pixels = (scene(0)[1][2:] == 1).sum()
    assert re.search(rf"class 1 .* {pixels} labelled pixels", done.out)
    assert "absolute levels" in done.out
    assert "learned nothing" not in done.err
    rng = np.random.default_rng(0)
    for path in (folder / "masks").iterdir():
        Image.fromarray(rng.integers(2, size=(256, 256), dtype=np.uint8)).save(path, "PNG")
        Image.fromarray(rng.integers(256, size=(256, 256), dtype=np.uint8)).save(
            folder / f"images/{path.name[0]}.png"
        )
    done = cli("train", "segment", folder, "-o", model)
    assert "learned nothing" in done.err
    assert "held-out IoU" in done.out


def test_predict_takes_class_weights_a_style_and_writes_uncertainty(cli, folder, tmp_path):
    path, image, out = tmp_path / "a.fern", folder / "images/a.png", tmp_path / "out"
    cli("train", "segment", folder, "-o", path, "--class-weight", "blue=0.5")
    cli(
        "predict",
        path,
        image,
        "-o",
        out,
        "--draw",
        out,
        "--style",
        "outline",
        "--uncertainty",
        "--class-weight",
        "1=40",
    )
    model = fernery.load(path)
    (before,) = model.predict([image])
    model.set_params(class_weight={1: 40, 2: 0.5})
    assert (before == 1).sum() < (np.array(Image.open(out / "a.png")) == 1).sum()
    assert np.array_equal(tifffile.imread(out / "a-uncertainty.tif"), model.uncertainty([image])[0])
    assert np.array_equal(
        fernery.read_image(out / "a-overlay.png"), model.overlay([image], style="outline")[0]
    )
    for wrong, named in (("green=2", "green"), ("2", "CLASS=FACTOR"), ("2=-1", "from 0")):
        done = cli("evaluate", path, folder, "--class-weight", wrong)
        assert done.status != 0
        assert named in done.err


def test_images_and_masks_must_pair_up(cli, folder, tmp_path):
    (folder / "images/a.png").rename(folder / "images/c.png")
    done = cli("train", "segment", folder, "-o", tmp_path / "a.fern")
    assert done.status != 0
    assert "c.png: it has no mask" in done.err
    (folder / "images/c.png").unlink()
    with pytest.warns(UserWarning, match=r"no image.*a\.png"):
        assert len(read_segmentation_folder(folder).images) == 1
    (folder / "masks/B-labels.tif").touch()
    with pytest.raises(ValueError, match="could be its mask"):
        read_segmentation_folder(folder)
