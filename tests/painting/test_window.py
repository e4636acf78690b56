"""The panels in a real window, with the X server's own mouse and keys."""

import gc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

import fernery
from fernery.datasets import StrokeFolder
from fernery.io.images import write_image
from painting.scenes import CENTRES, DISC_LINES, GROUND_LINES, TRUTH, discs, strokes

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def images(tmp_path):
    for seed, name in enumerate(["a.png", "b.png"]):
        write_image(tmp_path / "images" / name, discs(seed))
    return tmp_path / "images"


def answer_dialog(monkeypatch, name, answer):
    monkeypatch.setattr(f"qtpy.QtWidgets.QFileDialog.{name}", lambda *_: answer)


def test_painting_with_the_mouse(desk, images, tmp_path):
    desk.open(images)
    panel, layers = desk.panel, desk.panel.layers
    for points in GROUND_LINES:
        desk.stroke(1, *points)
    assert panel.status.text().startswith("Only class 1 is painted.")
    for points in DISC_LINES:
        desk.stroke(2, *points)
    assert (layers.result.data == TRUTH).mean() > 0.9
    np.testing.assert_array_equal(fernery.read_image(tmp_path / "strokes/a.png"), layers.strokes.data)
    shown = desk.app.primaryScreen().grabWindow(0).toImage()
    disc, ground = (shown.pixelColor(*desk.on_screen(*point)) for point in (CENTRES[1], (4, 44)))
    assert disc.red() > disc.green() + 30
    assert ground.green() > ground.red() + 30

    desk.key("ctrl+z")
    desk.settle()
    assert fernery.read_image(tmp_path / "strokes/a.png")[CENTRES[10]] == 0

    area = (layers.result.data == 2).sum()
    panel.rows[1].slider.setValue(panel.rows[1].slider.maximum())
    desk.settle()
    assert (layers.result.data == 2).sum() > area

    centre = desk.viewer.scene.camera.center
    desk.click(panel.uncertainty)
    desk.key("n")
    desk.until(lambda: desk.viewer.scene.camera.center != centre)
    y, x = np.int64(desk.viewer.scene.camera.center[-2:])
    assert layers.uncertainty.visible
    assert (
        layers.uncertainty.data[max(0, y - 8) : y + 8, max(0, x - 8) : x + 8].mean()
        > layers.uncertainty.data.mean()
    )
    assert panel.problem.text() == ""


def test_resuming_naming_counting_and_saving(desk, images, tmp_path, monkeypatch):
    write_image(tmp_path / "strokes/a.png", strokes())
    desk.open(images)
    panel = desk.panel
    desk.click(panel.rows[1].name)
    panel.rows[1].name.selectAll()
    desk.xdo("key", *"disc", "Return")
    desk.until(lambda: panel.object_class.currentText() == "disc")
    monkeypatch.setattr("qtpy.QtWidgets.QColorDialog.getColor", lambda colour, _: type(colour)("#0000ff"))
    desk.click(panel.rows[1].swatch)
    desk.until(lambda: tuple(panel.layers.result.get_color(2)) == (0, 0, 1, 1))

    desk.stroke(1, (4, 10), (4, 60))
    panel.layers.strokes.visible = False
    panel.layers.strokes.undo()
    panel.pictures.activated.emit(1)
    desk.settle()
    np.testing.assert_array_equal(fernery.read_image(tmp_path / "strokes/a.png"), strokes())
    panel.layers.strokes.undo()
    panel.layers.strokes.redo()
    assert not panel.layers.strokes.data.any()
    assert [layer.name for layer in desk.viewer.layers][:2] == ["b.png", "result"]
    assert (panel.layers.result.data == TRUTH).mean() > 0.9
    answer_dialog(monkeypatch, "getSaveFileName", (str(tmp_path / "discs"), ""))
    desk.click(panel.save_model)
    desk.until(lambda: panel.notice.text().startswith("Saved"))
    assert fernery.load(tmp_path / "discs.fern").class_names_[2] == "disc"
    desk.click(panel.copy)
    desk.until(lambda: desk.app.clipboard().text().startswith("fernery train segment"))

    desk.click(panel.objects)
    desk.until(lambda: panel.status.text() == f"{len(CENTRES)} objects.")
    assert panel.layers.objects.visible
    desk.click(panel.save_table)
    desk.until(lambda: panel.notice.text().startswith(f"Saved {len(CENTRES)} objects"))
    answer_dialog(monkeypatch, "getExistingDirectory", str(images))
    desk.click(panel.run)
    desk.until(lambda: panel.notice.text().startswith("The results"))
    assert fernery.read_image(tmp_path / "counted/images/a.tif").max() == len(CENTRES)


def test_a_deep_stack_with_channels_and_a_pixel_size(desk, tmp_path):
    pages = np.array([[[discs(z), discs(t)] for z in range(5)] for t in range(2)], np.uint16) * 16
    notes = {"axes": "TZCYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(tmp_path / "a.tif", pages, imagej=True, resolution=(2, 2), metadata=notes)
    desk.open(tmp_path / "a.tif")
    layers = desk.panel.layers
    assert (len(layers.images), tuple(layers.result.scale)) == (2, (1, 2, 0.5, 0.5))
    desk.viewer.dims.current_step = (1, 3, 0, 0)
    desk.click(desk.panel.volumes)
    desk.stroke(1, *GROUND_LINES[0])
    desk.stroke(2, *DISC_LINES[0])
    assert np.argwhere(layers.strokes.data.any(axis=(2, 3))).tolist() == [[1, 3]]
    assert layers.view().page == 8
    assert desk.panel.session.model().volumes
    assert (layers.result.data == TRUTH).mean() > 0.8


def test_layers_serve_picture_after_picture_and_return_when_deleted(desk, images, tmp_path, monkeypatch):
    write_image(tmp_path / "strokes/a.png", strokes())
    write_image(images / "c.png", np.dstack([discs()] * 3)[:99])
    notes = {"imagej": True, "resolution": (2, 2), "metadata": {"axes": "CYX", "unit": "um"}}
    tifffile.imwrite(images / "d.tif", np.stack([discs()] * 2), **notes)
    (images / "e.png").write_text("no picture")
    answer_dialog(monkeypatch, "getExistingDirectory", str(images))
    desk.click(desk.panel.open_folder)
    desk.until(lambda: desk.panel.layers)
    panel, layers, maps = desk.panel, desk.viewer.layers, ["result", "objects", "uncertainty", "strokes"]
    first = layers["strokes"]

    def names_after_choosing(*numbers):
        for number in numbers:
            panel.pictures.setCurrentIndex(number)
            panel.pictures.activated.emit(number)
            desk.pause(0.02)
        desk.settle()
        return [layer.name for layer in layers]

    assert names_after_choosing(2) == ["c.png", *maps]
    assert (layers[0].rgb, first.data.shape) == (True, (99, 168))
    assert names_after_choosing(3) == ["d.tif [0]", "d.tif [1]", *maps]
    assert {(str(layer.units[0]), layer.scale[0]) for layer in layers} == {("micrometer", 0.5)}
    assert names_after_choosing(2, 0) == names_after_choosing(4) == ["a.png", *maps]
    assert (panel.pictures.currentText(), layers[0].colormap.name) == ("a.png", "gray")
    assert "e.png" in panel.problem.text()
    assert layers["strokes"] is first

    for deleted, chosen in ((["a.png", "objects"], [0]), (maps, [])):
        for name in deleted:
            desk.canvas.makeCurrent()
            layers.remove(name)
        if not chosen:
            desk.click(panel.rows[0].brush)
        assert names_after_choosing(*chosen) == ["a.png", *maps]
    assert (layers["result"].data == TRUTH).mean() > 0.9
    desk.stroke(1, (4, 10), (4, 60))
    saved = fernery.read_image(tmp_path / "strokes/a.png")
    assert saved[4, 30] == 1
    np.testing.assert_array_equal(saved[20:], strokes()[20:])


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("segmenter", ["Labels"]),
        ("object_segmenter", ["Labels"]),
        ("classifier", ["Shapes"]),
        ("inspector", ["Image", "Shapes"]),
        ("detector", ["Shapes"]),
        ("planar_target", []),
    ],
)
def test_running_a_model_file(desk, name, made):
    desk.viewer.add_image(discs(), scale=(3, 3))
    desk.runner.file.setText(str(FIXTURES / f"{name}.fern"))
    desk.runner.run.click()
    desk.until(lambda: desk.runner.status.text() != "Running…")
    added = desk.viewer.layers[1:]
    assert [type(layer).__name__ for layer in added] == made, desk.runner.status.text()
    assert all(tuple(layer.scale) == (3, 3) for layer in added)
    assert made or desk.runner.status.text() == "0 found."


def test_a_bad_model_file_is_a_line(desk, images):
    desk.viewer.add_image(discs())
    desk.runner.file.setText(str(images / "a.png"))
    desk.runner.run.click()
    desk.until(lambda: "a.png" in desk.runner.status.text())


def test_the_plugins_menu_gives_a_panel_whose_strokes_outlast_it(desk, images, tmp_path):
    from npe2 import PluginManager, PluginManifest

    if "fernery" not in PluginManager.instance():  # as in a source tree
        PluginManager.instance().register(
            PluginManifest.from_file(Path(fernery.__file__).parent / "napari/napari.yaml")
        )
    window = desk.viewer.window
    window.remove_dock_widget(window.add_plugin_dock_widget("fernery", "Run a model")[0])
    dock, panel = window.add_plugin_dock_widget("fernery", "Paint and segment")
    panel.start(StrokeFolder([images]))
    desk.until(lambda: panel.layers)
    desk.viewer.layers["strokes"].data = strokes()
    desk.until(lambda: panel.status.text() == "Up to date.")
    assert (desk.viewer.layers["result"].data == TRUTH).mean() > 0.9

    session = panel.session
    window.remove_dock_widget(dock)
    dock = panel = None
    gc.collect()
    desk.pause(0.1)
    desk.viewer.layers["strokes"].paint((4, 4), 1)
    desk.until(lambda: session.wait(0))
    assert fernery.read_image(tmp_path / "strokes/a.png")[4, 4] == 1


def test_the_command_opens_a_sample_and_ends_cleanly(screen, tmp_path, monkeypatch):
    script = """if True:
        import napari
        from qtpy.QtCore import QTimer
        from fernery.cli import main

        def look():
            viewer = napari.current_viewer()
            if "strokes" not in viewer.layers or viewer.layers["strokes"].mode != "paint":
                return QTimer.singleShot(50, look)
            print(viewer.layers[0].name, viewer.layers["strokes"].mode)
            viewer.close()

        run, napari.run = napari.run, lambda: (look(), run())
        main()
    """
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = subprocess.run(
        [sys.executable, "-c", script, "paint"], capture_output=True, text=True, timeout=100
    )
    assert (done.returncode, done.stdout) == (0, "tissue-1.png paint\n")
    assert "Traceback" not in done.stderr
