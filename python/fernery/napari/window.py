"""napari, with the panels open."""

import gc
import time

import napari
from qtpy.QtWidgets import QApplication

from fernery.datasets import StrokeFolder
from fernery.napari.model_panel import ModelPanel
from fernery.napari.paint_panel import PaintPanel

_PATIENCE = 5  # seconds for which the window waits for its first picture to be read


def open_window(project: StrokeFolder | None = None) -> tuple[napari.Viewer, PaintPanel, ModelPanel]:
    """The first layers are made before it shows, as napari pauses over each."""
    viewer = napari.Viewer(title="fernery", show=False)
    painting, running = PaintPanel(viewer), ModelPanel(viewer)
    viewer.window.add_dock_widget(painting, name="Paint and segment")
    viewer.window.add_dock_widget(running, name="Run a model")
    if project is not None:
        painting.start(project)
    session, end = painting.session, time.monotonic() + _PATIENCE
    while session and painting.is_opening and (session.sheet or time.monotonic() < end):
        QApplication.processEvents()
        time.sleep(0.002)
    # Only now, as the first drawing of its text is slow too.
    viewer.canvas.overlays.scale_bar.visible = bool(session and session.sheet and session.sheet.picture.unit)
    viewer.show()
    QApplication.processEvents()
    viewer.reset_view()
    gc.freeze()  # a full collection of napari's objects would stop every thread for a third of a second
    return viewer, painting, running


def run_window(project: StrokeFolder) -> None:
    _, painting, _ = open_window(project)
    try:
        napari.run()
    finally:
        problem = painting.session.close() if painting.session else ""
    if problem:
        raise ValueError(problem)
