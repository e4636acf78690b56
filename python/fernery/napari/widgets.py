"""Parts that the panels share."""

import math
import time
from collections.abc import Callable, Iterator

from qtpy.QtCore import QObject, Qt, QTimer, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QColorDialog,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QPushButton,
    QRadioButton,
    QSizePolicy,
    QSlider,
    QWidget,
)

from fernery.datasets import StrokeClasses

_TURN = 0.008  # seconds after which no further step begins before the window has answered
_NOTCHES = 4  # of a slider, for each doubling


class Courier(QObject):  # type: ignore[misc]
    """Carries a call from any thread to the interface's. It has no parent, so it outlives a closed panel."""

    _sent = Signal(object, object)

    def __init__(self) -> None:
        super().__init__()
        self.is_open = True
        self._sent.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def send(self, function: Callable[..., object], *arguments: object) -> None:
        if self.is_open:
            self._sent.emit(function, arguments)

    def _deliver(self, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        if self.is_open:
            function(*arguments)


class Stepper(QTimer):  # type: ignore[misc]
    """Runs a long job on the interface's thread, a few steps in each turn of its loop."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, interval=1)
        self._steps: Iterator[object] = iter(())
        self.timeout.connect(self._turn)

    def run(self, steps: Iterator[object]) -> None:
        """In place of any job before. A step that yields True ends the turn."""
        self._steps = steps
        self.start()

    def _turn(self) -> None:
        end = time.perf_counter() + _TURN
        for must_wait in self._steps:
            if must_wait or time.perf_counter() > end:
                return
        self.stop()


def line(colour: str | None = None) -> QLabel:
    """For plain text, which wraps and never widens the panel."""
    label = QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
    if colour:
        label.setStyleSheet(f"color: {colour}")
    return label


def button(text: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    made = QPushButton(text, toolTip=tip)
    made.clicked.connect(lambda: action())
    return made


def row(*widgets: QWidget) -> QHBoxLayout:
    layout = QHBoxLayout()
    for widget in widgets:
        layout.addWidget(widget)
    return layout


class ClassRow(QWidget):  # type: ignore[misc]
    """A class's choice as the brush, its colour, its name and its weight."""

    recoloured, weighed = Signal(str), Signal(float)

    def __init__(self, name: str, colour: str, weight: float) -> None:
        super().__init__()
        self.brush, self.name = QRadioButton(toolTip="Paint this class"), QLineEdit(name)
        self.swatch = button("", self._choose_colour, "Choose its colour")
        self.swatch.setFixedWidth(24)
        self._show_colour(colour)
        self.slider, self._factor = QSlider(Qt.Orientation.Horizontal), QLabel(f"×{weight:.2g}")
        self.slider.setToolTip("Its weight: to the right the class grows, and to the left it shrinks")
        reach = round(_NOTCHES * math.log2(StrokeClasses.max_weight))
        self.slider.setRange(-reach, reach)
        self.slider.setValue(round(_NOTCHES * math.log2(weight)))
        self.slider.valueChanged.connect(self._slid)
        self.slider.setFixedWidth(84)
        self.name.setCursorPosition(0)
        self._factor.setFixedWidth(44)
        self.setLayout(row(self.brush, self.swatch, self.name, self.slider, self._factor))
        self.layout().setContentsMargins(0, 0, 0, 0)

    def _slid(self, notch: int) -> None:
        weight = max(1 / StrokeClasses.max_weight, float(f"{2 ** (notch / _NOTCHES):.2g}"))
        self._factor.setText(f"×{weight:.2g}")
        self.weighed.emit(weight)

    def _choose_colour(self) -> None:
        if (chosen := QColorDialog.getColor(QColor(self._colour), self)).isValid():
            self._show_colour(chosen.name())
            self.recoloured.emit(chosen.name())

    def _show_colour(self, colour: str) -> None:
        self._colour = colour
        self.swatch.setStyleSheet(f"background-color: {colour}")
