"""The painting panel. It shows what a Session tells it, and passes on what the user does."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import (
    QApplication,
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QLabel,
    QProgressBar,
    QVBoxLayout,
    QWidget,
)

from fernery.datasets import StrokeClasses, StrokeFolder
from fernery.napari.layers import Layers, warm_up
from fernery.napari.lines import in_a_line
from fernery.napari.session import News, Roles, Session
from fernery.napari.sheet import Sheet
from fernery.napari.widgets import ClassRow, Courier, Stepper, button, line, row
from fernery.napari.worker import Worker

_NEXT_PLACE = "N"
_SETTLING = 60  # milliseconds for which the view must stand still


class PaintPanel(QWidget):  # type: ignore[misc]
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.session: Session | None = None
        self.layers: Layers | None = None
        """Once they show the session's picture."""
        self.rows: list[ClassRow] = []
        self._is_reading = False
        self._token: object = None  # of the session, since an earlier one may still have news
        self._viewer, self._courier, self._brushes = napari_viewer, Courier(), QButtonGroup(self)
        self._make_controls()
        self._lay_out()
        self._layers, self._stepper = Layers(napari_viewer, self, self._watch), Stepper(self)
        self._warmer, self._clerk = (
            Worker(name, partial(self._courier.send, self.problem.setText)) for name in ("warm-up", "clerk")
        )
        self._warmer.submit(warm_up)
        self._settled = QTimer(self, singleShot=True, interval=_SETTLING, timeout=self._look)
        for events in (napari_viewer.scene.camera.events, napari_viewer.dims.events.point):
            events.connect(self._on_view)
        napari_viewer.bind_key(_NEXT_PLACE, lambda _: self._suggest(), overwrite=True)
        self.destroyed.connect(partial(setattr, self._courier, "is_open", False))
        self.status.setText("Open some pictures to begin.")

    def _make_controls(self) -> None:
        self.pictures, self.status, self.problem, self.notice = QComboBox(), line(), line("#e8833a"), line()
        self.pictures.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.pictures.activated.connect(self._open_picture)
        self.open_folder = button("Open folder…", self._open_folder)
        self.add_class = button("Add a class", self._add_class)
        self.volumes = QCheckBox("Slices form a volume", toolTip="Look across slices, and join objects in 3D")
        self.volumes.clicked.connect(lambda on: self._active.use_volumes(on))
        self.uncertainty = QCheckBox("Uncertainty")
        self.uncertainty.toggled.connect(self._show_layers)
        self.objects, self.object_class, self.border_class = QCheckBox("Objects of"), QComboBox(), QComboBox()
        for signal in (self.objects.toggled, self.object_class.activated, self.border_class.activated):
            signal.connect(self._switch_objects)
        self.save_table = button("Save table…", self._save_table, "A row for each object of this picture")
        self.progress, self.stop = QProgressBar(), button("Stop", lambda: self._active.stop_errand())
        self.save_model = button("Save model…", self._save_model)
        self.run = button("Run on a folder…", self._run)
        self.copy = button("Copy command", self._copy, "The command that trains the same segmenter")

    def _lay_out(self) -> None:
        self._body, self._class_list = QWidget(enabled=False), QVBoxLayout()
        body = QVBoxLayout(self._body)
        body.setContentsMargins(0, 0, 0, 0)
        body.addWidget(self.pictures)
        body.addWidget(self.volumes)
        body.addLayout(self._class_list)
        body.addWidget(self.add_class)
        next_place = button(f"Next place ({_NEXT_PLACE})", self._suggest, "Where a stroke would teach most")
        body.addLayout(row(self.uncertainty, next_place))
        body.addLayout(row(self.objects, self.object_class))
        body.addLayout(row(QLabel("parted by"), self.border_class))
        body.addLayout(row(self.save_model, self.save_table))
        body.addLayout(row(self.run, self.copy))
        body.addLayout(row(self.progress, self.stop))
        whole = QVBoxLayout(self)
        whole.addLayout(row(self.open_folder, button("Open files…", self._open_files)))
        for widget in (self._body, self.status, self.problem, self.notice):
            whole.addWidget(widget)
        whole.addStretch()
        self.setMinimumWidth(340)
        self.volumes.hide()
        self._show_errand(False)

    @property
    def _active(self) -> Session:
        assert self.session is not None  # or the controls are disabled
        return self.session

    @property
    def is_opening(self) -> bool:
        """Whether a picture is on its way to the screen."""
        return self._is_reading or bool(self._stepper.isActive())

    def start(self, project: StrokeFolder, n_jobs: int | None = None) -> None:
        """Opens a project, in place of any other."""
        self._end_session()
        self.objects.setChecked(False)
        for own in self.rows:
            self._brushes.removeButton(own.brush)
            own.hide()
            own.deleteLater()
        self.rows, self._token, self._is_reading = [], object(), True
        self.session = Session(project, partial(self._courier.send, self._hear, self._token), n_jobs)
        self.pictures.clear()
        self.pictures.addItems([str(name) for name in project.pictures])
        self.volumes.setChecked(self.session.classes.volumes)
        self._body.setEnabled(True)
        self._show_errand(False)
        self.object_class.clear()
        self.border_class.clear()
        self.notice.setText(f"Strokes are saved in {project.root}.")

    def finish(self) -> None:
        """Saves any last stroke, and takes the project's layers away."""
        self._end_session()
        self._layers.remove()

    def _end_session(self) -> None:
        self._stepper.stop()
        self._layers.let_go()
        self.problem.setText(self.session.close() if self.session else "")
        self.session = self.layers = self._token = None
        self._is_reading = False
        self._body.setEnabled(False)

    def _hear(self, token: object, news: News, value: Any) -> None:
        if token is not self._token:
            return
        if news == "opened":
            self._is_reading = False
            self._show_sheet(value)
        elif news == "result" and self.layers and self.layers.sheet is value[0]:
            self.layers.refresh(value[1])
        elif news == "place" and self.layers:
            self.layers.move_to(value)
        elif news == "progress":
            self.progress.setMaximum(value[1])
            self.progress.setValue(value[0])
        elif news == "errand":
            self._show_errand(False)
            self.notice.setText(value)
        elif news in ("status", "problem"):
            getattr(self, news).setText(value)

    def _show_sheet(self, sheet: Sheet | None) -> None:
        if sheet is None:  # the first picture could not be read
            self._layers.remove()
            return
        self.pictures.setCurrentIndex(list(self._active.project.pictures).index(sheet.name))
        if self.layers is None or not self.layers.are_showing(sheet):
            self.layers = None
            self._stepper.run(self._turn_to(sheet))

    def _turn_to(self, sheet: Sheet) -> Iterator[bool]:
        session, layers = self._active, self._layers
        while not self._warmer.wait(0):
            yield True
        self.volumes.setVisible(len(sheet.labels) > 1 or session.classes.volumes)
        self._show_classes()
        yield True
        yield from layers.show(sheet, session.classes, session.strokes_changed)
        self.layers = layers
        self._look()
        yield True
        self._show_layers()
        layers.refresh(list(range(len(sheet.labels))))  # for what came meanwhile
        yield True
        layers.paint_with(max(1, self._brushes.checkedId()))
        self._on_label()

    def _watch(self, strokes: Any) -> None:
        strokes.events.selected_label.connect(self._on_label)
        strokes.events.paint.connect(lambda _: self._courier.send(self.problem.clear), position="first")

    def _show_classes(self) -> None:
        session = self._active
        classes = session.classes
        for value in classes.values[len(self.rows) :]:
            own = ClassRow(classes.name(value), classes.colour(value), classes.weights.get(value, 1))
            own.brush.clicked.connect(partial(self._choose, value))
            own.name.editingFinished.connect(partial(self._rename, value))
            own.recoloured.connect(partial(self._recolour, value))
            own.weighed.connect(partial(session.weigh, value))
            self._brushes.addButton(own.brush, value)
            self._class_list.addWidget(own)
            self.rows.append(own)
        names = list(map(classes.name, classes.values))
        for box, items, usual in (
            (self.object_class, names, 1),
            (self.border_class, ["shape alone", *names], 0),
        ):
            chosen = box.currentIndex()
            box.clear()
            box.addItems(items)
            box.setCurrentIndex(chosen if 0 <= chosen < len(items) else usual)
        self.add_class.setEnabled(classes.count < StrokeClasses.max_count)

    def _show_layers(self) -> None:
        counting = self.objects.isChecked()
        for widget in (self.uncertainty, self.copy, *(own.slider for own in self.rows)):
            widget.setEnabled(not counting)
        self.save_table.setEnabled(counting)
        if self.layers is not None:
            self.layers.objects.visible, self.layers.result.visible = counting, not counting
            self.layers.uncertainty.visible = self.uncertainty.isChecked() and not counting

    def _show_errand(self, is_running: bool) -> None:
        self.progress.setRange(0, 0)
        self.progress.setVisible(is_running)
        self.stop.setVisible(is_running)
        self.run.setEnabled(not is_running)

    def _choose(self, value: int, _: object = None) -> None:
        if self.layers is None:
            return
        if self.layers.strokes in self._viewer.layers:
            self.layers.paint_with(value)
        else:
            self._show_sheet(self.layers.sheet)

    def _on_label(self, _: object = None) -> None:
        """napari's own controls and keys choose the brush too, and may go past the last class."""
        if (
            not self._courier.is_open
            or self.layers is None
            or not (value := self.layers.strokes.selected_label)
        ):
            return
        if value > min(len(self.rows) + 1, StrokeClasses.max_count):
            self.layers.strokes.selected_label = len(self.rows)
        elif value > len(self.rows):
            self._add_class()
        else:
            self.rows[value - 1].brush.setChecked(True)

    def _add_class(self) -> None:
        self._active.add_class()
        self._show_classes()
        self._show_layers()
        self.rows[-1].brush.click()

    def _rename(self, value: int) -> None:
        if self.session is None:
            return
        field = self.rows[value - 1].name
        try:
            self.session.rename(value, field.text())
        except (ValueError, OSError) as error:
            self.problem.setText(in_a_line(error))
        field.setText(self.session.classes.name(value))
        field.setCursorPosition(0)
        self._show_classes()

    def _recolour(self, value: int, colour: str) -> None:
        self._active.recolour(value, colour)
        self._layers.recolour(self._active.classes)

    def _switch_objects(self) -> None:
        if self.session is not None:
            roles = Roles(self.object_class.currentIndex() + 1, self.border_class.currentIndex() or None)
            self.session.count_objects(roles if self.objects.isChecked() else None)
        self._show_layers()

    def _on_view(self, _: object = None) -> None:
        if self._courier.is_open:
            self._settled.start()

    def _look(self) -> None:
        layers = self.layers
        if layers and layers.sheet is self._active.sheet and layers.strokes in self._viewer.layers:
            self._active.look_at(layers.view())

    def _suggest(self) -> None:
        if self.session is not None and self._courier.is_open:
            self.problem.clear()
            self.session.suggest_place()

    def _open_picture(self, index: int) -> None:
        self.problem.clear()
        self._is_reading = True
        self._active.open(list(self._active.project.pictures)[index])

    def _open_folder(self) -> None:
        self._open([QFileDialog.getExistingDirectory(self, "A folder of pictures")])

    def _open_files(self) -> None:
        self._open(QFileDialog.getOpenFileNames(self, "Pictures or stacks")[0])

    def _open(self, chosen: Sequence[str]) -> None:
        if any(chosen):  # a large folder takes a while to list
            self._clerk.submit(lambda: self._courier.send(self.start, StrokeFolder(chosen)), "open")

    def _ask_for_file(self, name: str) -> Path | None:
        self.problem.clear()
        usual = self._active.project.root / name
        chosen, _ = QFileDialog.getSaveFileName(self, "Save", str(usual), f"*{usual.suffix}")
        return Path(chosen if Path(chosen).suffix else chosen + usual.suffix) if chosen else None

    def _save_model(self) -> None:
        if path := self._ask_for_file("objects.fern" if self.objects.isChecked() else "model.fern"):
            self._active.save_model(path)

    def _save_table(self) -> None:
        if path := self._ask_for_file("objects.csv"):
            self._active.save_table(path)

    def _run(self) -> None:
        self.problem.clear()
        root = self._active.project.root
        if folder := QFileDialog.getExistingDirectory(self, "The pictures to run on", str(root)):
            self._show_errand(True)
            self._active.run_over(Path(folder))

    def _copy(self) -> None:
        session = self._active
        self._clerk.submit(lambda: self._courier.send(self._show_command, session.command()))

    def _show_command(self, command: str) -> None:
        QApplication.clipboard().setText(command)
        self.notice.setText(command)
