"""The panel that runs any model file on the selected layer."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from qtpy.QtWidgets import QFileDialog, QLineEdit, QVBoxLayout, QWidget

import fernery
from fernery.napari.answers import Answer, answer
from fernery.napari.layers import ALL_CHANNELS
from fernery.napari.lines import about
from fernery.napari.widgets import Courier, Stepper, button, line, row
from fernery.napari.worker import Worker


class ModelPanel(QWidget):  # type: ignore[misc]
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self._viewer, self._courier, self._stepper = napari_viewer, Courier(), Stepper(self)
        self.file, self.status = QLineEdit(placeholderText="a .fern file"), line()
        self.run = button("Run on the selected layer", self._run, "Select several layers to give channels")
        self._worker = Worker("model", partial(self._courier.send, self.status.setText))
        self.destroyed.connect(partial(setattr, self._courier, "is_open", False))
        layout = QVBoxLayout(self)
        layout.addLayout(row(self.file, button("Choose…", self._choose)))
        layout.addWidget(self.run)
        layout.addWidget(self.status)
        layout.addStretch()

    def _choose(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self, "A model", self.file.text(), "*.fern")[0]:
            self.file.setText(chosen)

    def _run(self) -> None:
        images = [layer for layer in self._viewer.layers if isinstance(layer, napari.layers.Image)]
        # While painting it is the strokes that are selected, and the picture lies lowest.
        chosen = [layer for layer in images if layer in self._viewer.layers.selection] or images[:1]
        if not self.file.text() or not chosen:
            self.status.setText("Open a picture first." if self.file.text() else "Choose a model first.")
            return
        self.status.setText("Running…")
        self._worker.cancel()
        self._worker.submit(partial(self._work, Path(self.file.text()).expanduser(), chosen), "run")

    def _work(self, file: Path, layers: list[Any]) -> None:
        model, first = fernery.load(file), layers[0]
        arrays = [np.asarray(layer.data[0] if layer.multiscale else layer.data) for layer in layers]
        if len({own.shape for own in arrays}) > 1 or (first.rgb and len(layers) > 1):
            raise ValueError("Layers that are selected as channels must be grey, and of one size.")
        pixels = np.stack(arrays, axis=-1) if len(arrays) > 1 else arrays[0]
        if len(layers) == 1 and getattr(model, "n_channels_", None) != 1:
            pixels = first.metadata.get(ALL_CHANNELS, pixels)
        if first.rgb:
            pixels = pixels[..., :3]
        with about(first.name):
            found = answer(model, pixels, arrays[0].shape[: first.ndim], first.scale.tolist())
        self._courier.send(self._stepper.run, self._show(found, first, file.stem))

    def _show(self, found: Answer, like: Any, prefix: str) -> Iterator[None]:
        place = {name: getattr(like, name) for name in ("scale", "translate", "rotate", "affine", "units")}
        for data, look, kind in found.layers:
            getattr(self._viewer, f"add_{kind}")(data, **look | place | {"name": f"{prefix} {look['name']}"})
            yield
        self.status.setText(found.line)
