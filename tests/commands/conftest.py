import shutil

import pytest


@pytest.fixture
def demo(demo_folder, tmp_path, monkeypatch):
    """The working folder is a copy of the demo's."""
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "demo"))
