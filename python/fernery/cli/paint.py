"""`fernery paint`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer


def paint(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[INPUT]...", help="Pictures, stacks or folders. [default: a sample]"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="DIR", help="Where the strokes go. [default: by the pictures]"),
    ] = None,
) -> None:
    """Open napari with the painting panel. Strokes are saved as they are made."""
    if not find_spec("napari") or not any(map(find_spec, ("PyQt6", "PySide6", "PyQt5"))):
        raise ValueError('painting needs napari and Qt; install them with: pip install "fernery[napari]"')
    from fernery.datasets import StrokeFolder
    from fernery.demo.sample import write_sample

    # Without one, Qt aborts the process.
    if sys.platform == "linux" and not any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise ValueError("painting needs a screen, but DISPLAY is not set")
    project = StrokeFolder(inputs or [write_sample()], out)
    from fernery.napari.window import run_window

    run_window(project)
