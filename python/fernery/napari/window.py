"""napari, with the panels open."""

import gc

import napari

from fernery.datasets import StrokeFolder
from fernery.napari.model_panel import ModelPanel
from fernery.napari.paint_panel import PaintPanel


def open_window() -> tuple[napari.Viewer, PaintPanel, ModelPanel]:
    viewer = napari.Viewer(title="fernery")
    painting, running = PaintPanel(viewer), ModelPanel(viewer)
    viewer.window.add_dock_widget(painting, name="Paint and segment")
    viewer.window.add_dock_widget(running, name="Run a model")
    return viewer, painting, running


def run_window(project: StrokeFolder) -> None:
    _, painting, _ = open_window()
    gc.freeze()  # a full collection of napari's objects would stop every thread for a third of a second
    painting.start(project)
    try:
        napari.run()
    finally:
        problem = painting.session.close() if painting.session else ""
    if problem:
        raise ValueError(problem)
