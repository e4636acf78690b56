"""A real window on a screen of its own, and a mouse for it."""

import shutil
import sys
from importlib.util import find_spec

import pytest

from painting.desk import Desk, virtual_screen


@pytest.fixture(scope="session")
def screen(tmp_path_factory):
    if not find_spec("napari"):
        pytest.skip("needs the extra: pip install '.[napari]'")
    if sys.platform != "linux" or not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    with virtual_screen(tmp_path_factory.mktemp("napari")):
        yield


@pytest.fixture(scope="session")
def shared_desk(screen):
    desk = Desk()
    yield desk
    desk.close()


@pytest.fixture
def desk(shared_desk, monkeypatch):
    """Any exception that reaches Qt's loop fails the test."""
    raised = []
    monkeypatch.setattr(sys, "excepthook", lambda *about: raised.append(about[1]))
    yield shared_desk
    shared_desk.panel.finish()
    shared_desk.canvas.makeCurrent()
    shared_desk.viewer.layers.clear()
    if raised:
        raise raised[0]
