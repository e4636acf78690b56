"""The plugin keeps to the public API, and what it needs of that serves scripts."""

import ast
import csv
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import fernery
from fernery.datasets import StrokeFolder
from fernery.io.images import write_image
from painting.scenes import discs, strokes

FIXTURES = Path(__file__).parents[1] / "fixtures"
PUBLIC_MODULES = {"fernery", *(f"fernery.{name}" for name in fernery.__all__ if name.islower())}


def private_uses(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (own.name for own in node.names if own.name.startswith("fernery."))
        elif isinstance(node, ast.ImportFrom) and (node.level or node.module.split(".")[0] == "fernery"):
            if node.level or not node.module.startswith("fernery.napari"):
                public = import_module(node.module).__all__ if node.module in PUBLIC_MODULES else ()
                yield from (own.name for own in node.names if own.name not in public)
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            is_private = re.match("_(?!_|replace$)", node.attr) and owner != "self"
            if is_private or (owner in PUBLIC_MODULES and node.attr not in import_module(owner).__all__):
                yield node.attr


def test_the_plugin_calls_only_the_public_api():
    files = list((Path(fernery.__file__).parent / "napari").glob("*.py"))
    assert len(files) > 5
    assert [(file.name, use) for file in files for use in private_uses(file.read_text("utf-8"))] == []
    breaches = "import fernery.io; from fernery.errors import naming; fernery.tasks; model._model"
    assert len(list(private_uses(breaches))) == 4


def test_a_script_keeps_strokes_where_training_reads_them(tmp_path):
    write_image(tmp_path / "a.jpg", discs())
    folder = StrokeFolder([str(tmp_path)])
    folder.write_strokes("a.jpg", strokes()[None])
    folder.classes.rename(2, "disc")
    folder.classes.save()
    found = fernery.datasets.read_segmentation_folder(folder.root, strokes=True)
    np.testing.assert_array_equal(fernery.read_image(found.masks[0]), strokes())
    assert found.names[2] == "disc"
    with pytest.raises(ValueError, match=r"did you mean 'a\.jpg'"):
        folder.read_strokes("a.png", fernery.read_stack(tmp_path / "a.jpg"))
    with pytest.raises(ValueError, match="pages × H × W"):
        folder.write_strokes("a.jpg", strokes())


@pytest.mark.parametrize(
    ("opened", "made", "root"),
    [
        ("set/images/sub", "set", "set"),
        ("set/images/sub/deep", "set/strokes", "set"),
        ("images/of/holidays", "images", "images/of/holidays/painted"),
        ("set/images/sub", "set/images/sub/painted/strokes", "set/images/sub/painted"),
    ],
)
def test_a_folder_inside_images_belongs_to_the_set(opened, made, root, tmp_path):
    write_image(tmp_path / opened / "a.png", discs())
    (tmp_path / made).mkdir(parents=True, exist_ok=True)
    folder = StrokeFolder([tmp_path / opened])
    folder.write_strokes(folder.first, strokes()[None])
    assert folder.root == tmp_path / root
    assert StrokeFolder([folder.root]).painted == [folder.first]


@pytest.mark.parametrize("kind", ["classifier", "segmenter", "object_segmenter"])
def test_predicting_files_gives_the_commands_results(kind, cli, tmp_path):
    write_image(tmp_path / "in/a.png", discs())
    (tmp_path / "in/b.png").write_text("no picture")
    model, out, counts = FIXTURES / f"{kind}.fern", tmp_path / "out", []
    (error,) = fernery.predict_files(
        fernery.load(model), [tmp_path / "in"], out, progress=lambda *own: counts.append(own)
    )
    assert ("b.png" in str(error), counts[-1]) == (True, (2, 2))
    printed = cli("predict", model, tmp_path / "in", *["-o", out] * (kind != "classifier")).out
    assert (out / "results.csv").read_text("utf-8").splitlines() == printed.splitlines()


def test_a_table_replaces_only_its_own_kind(tmp_path):
    path = tmp_path / "a.csv"
    for columns in ({"name": ["=1+1"], "area": [1 / 3]}, {"name": [], "area": []}):
        fernery.write_table(path, columns)
        header, *rows = csv.reader(path.read_text().splitlines())
        assert (header, rows) == (["name", "area"], [["'=1+1", "0.3333333"]] * len(columns["name"]))
    path.write_text("mine")
    with pytest.raises(ValueError, match=r"so it is kept; choose another output$"):
        fernery.write_table(path, {"area": [1]})
    assert path.read_text() == "mine"
