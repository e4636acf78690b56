"""napari under Xvfb, driven through the X server by xdotool. bench/paint.py uses it too."""

import os
import subprocess
import time
from contextlib import contextmanager
from unittest import mock

import numpy as np


@contextmanager
def virtual_screen(home):
    """napari's settings and caches go to `home`."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        settings = {"DISPLAY": f":{server.stdout.readline().strip()}", "QT_QPA_PLATFORM": "xcb"}
        settings |= dict.fromkeys(["XDG_CONFIG_HOME", "XDG_CACHE_HOME"], str(home))
        try:
            with mock.patch.dict(os.environ, settings):
                yield
        finally:
            server.terminate()


class Desk:
    def __init__(self, project=None):
        from qtpy.QtWidgets import QApplication

        from fernery.napari.window import open_window

        self.viewer, self.panel, self.runner = open_window(project)
        self.app, self.window = QApplication.instance(), self.panel.window()
        self.window.setGeometry(0, 0, 1280, 900)
        self.canvas = self.viewer.window._qt_viewer.canvas.native
        self.pause(0.3)
        self.xdo("windowfocus", int(self.window.winId()))

    def close(self):
        self.viewer.close()
        self.pause(0.1)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def until(self, condition, seconds=60):
        end = time.monotonic() + seconds
        while self.app.processEvents() or not condition():
            assert time.monotonic() < end, f"{self.panel.status.text()} {self.panel.problem.text()}"
            time.sleep(0.002)

    def settle(self):
        for _ in range(2):
            self.until(lambda: self.panel.session.wait(0) and not self.panel.is_opening)
            self.pause(0.08)

    def open(self, *inputs):
        from fernery.datasets import StrokeFolder

        self.panel.start(StrokeFolder(inputs))
        self.settle()

    def xdo(self, *words):
        subprocess.run(["xdotool", *map(str, words)], check=True)
        self.pause(0.03)

    def click(self, widget):
        point = widget.mapToGlobal(widget.rect().center())
        x = (
            point.x() - widget.width() // 2 + 8
            if hasattr(widget, "isCheckable") and widget.isCheckable()
            else point.x()
        )
        self.xdo("mousemove", x, point.y(), "click", 1)

    def on_screen(self, y, x):
        camera, middle = self.viewer.scene.camera, self.canvas.mapToGlobal(self.canvas.rect().center())
        down, across = (
            np.multiply((y, x), self.panel.layers.strokes.scale[-2:]) - camera.center[-2:]
        ) * camera.zoom
        return round(middle.x() + 1 + across), round(middle.y() + 1 + down)

    def drag(self, value, *points):
        """Presses the mouse at the first (y, x) of the picture, with a class chosen, and moves it on."""
        self.click(self.panel.rows[value - 1].brush)
        self.xdo("mousemove", *self.on_screen(*points[0]), "mousedown", 1)
        for point in points[1:]:
            self.xdo("mousemove", *self.on_screen(*point))

    def stroke(self, value, *points):
        self.drag(value, *points)
        self.xdo("mouseup", 1)
        self.settle()

    def key(self, name):
        self.canvas.setFocus()
        self.xdo("key", name)

    def photograph(self, path):
        self.pause(0.2)
        self.app.primaryScreen().grabWindow(0).save(str(path))
