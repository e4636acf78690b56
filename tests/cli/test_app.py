"""What every command shares."""

import io
import os
import re
import subprocess
import sys
from typing import Annotated

import pytest
import typer

import fernery
from fernery.cli import app
from fernery.cli.signatures import merged_options
from fernery.commands import terminal
from fernery.tasks import TASKS

COMMANDS = [[name] for name in app._COMMANDS] + [["train", name] for name in app._TRAIN_COMMANDS]


def modules_after(*arguments):
    code = "import sys; from fernery.cli.app import run; assert run(sys.argv[1:]) == 0; print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True)
    return set(out.splitlines()[-1].split())


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_every_command_has_help(cli, command):
    outcome = cli(*command, "--help")
    assert outcome.status == 0
    assert f"fernery {' '.join(command)} [OPTIONS]" in outcome.out


def test_the_list_of_commands_imports_nothing_heavy():
    assert not modules_after("--help") & {"numpy", "rich", "cv2", "fernery._core"}


@pytest.mark.parametrize("task", ["classify", "segment", "detect", "planar"])
def test_prediction_imports_no_training_library(demo_folder, tmp_path, task):
    model, image = next((demo_folder / task).glob("*.fern")), next((demo_folder / "classify").rglob("*.jpg"))
    modules = modules_after("predict", model, image, "-o", tmp_path / "out")
    assert not modules & {"sklearn", "scipy", "matplotlib", "joblib", "pandas"}


def test_the_help_of_predict_has_every_tasks_options(cli):
    words = cli("predict", "--help").out.split()
    assert {"--probabilities", "[segmenter]", "--format", "[detector]"} <= set(words)


def test_evaluate_names_its_split(cli, demo_folder):
    model, data = demo_folder / "segment/model.fern", demo_folder / "segment"
    assert cli("evaluate", model, data).out.split()[:2] == ["split:", "test"]
    assert cli("evaluate", model, data, "--split", "train").out.split()[:4] == [
        "split:",
        "train",
        "images:",
        "2",
    ]
    assert cli("evaluate", model, data, "--split", "val").status == 1


def test_info_and_version_describe_the_installation(cli):
    assert cli("--version").out == f"fernery {fernery.__version__}\n"
    assert fernery._core.simd_level() in cli("info").out


def test_a_wrong_command_line_has_status_2(cli):
    assert [cli(*line).status for line in (["trian"], ["train", "classify"], ["info", "--nope"])] == [2, 2, 2]


def test_a_mistake_is_one_line_even_with_control_characters_in_a_name(cli, tmp_path):
    # Windows allows no name the characters of ASCII's first two rows.
    spelt = r"a\x85\x9b2J.fern" if sys.platform == "win32" else r"a\n\x1b[2J.fern"
    (path := tmp_path / spelt.encode().decode("unicode_escape")).write_text("not a model")
    outcome = cli("info", path)
    assert (outcome.status, outcome.out) == (1, "")
    assert outcome.err == f"fernery: error: {tmp_path}{os.sep}{spelt}: not a fernery model\n"


@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_long_stage_shows_its_progress(monkeypatch, on_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: on_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(terminal, "_SECONDS_BEFORE_BAR", 0)
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", 0)
    with terminal.progress_bars() as bars:
        bars("describing [b]", 3, 70)
    assert "describing [b]" in screen.getvalue()
    assert ("3/70" if on_terminal else "3 of 70") in screen.getvalue()


def test_the_demo_writes_its_report_and_picture(demo_folder):
    html = (demo_folder / "report.html").read_text("utf-8")
    assert html.count('<h2 class="major">') == len(TASKS)
    titles = ["Sort specimens", "Segment", "Count and measure", "Inspect", "Locate parts"]
    assert re.findall('<h2 class="major">(.*)</h2>', html)[:5] == titles
    assert fernery.read_image(demo_folder / "overview.png").shape[:2] == (2 * 464, 3 * 496 - 16)


def test_the_demo_overwrites_nothing_of_the_users(cli, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert cli("demo", "-o", tmp_path).status == 1
    assert (tmp_path / "report.html").read_text() == "mine"


def test_every_public_name_resolves():
    for package in (fernery, fernery.datasets, fernery.evaluation, fernery.features, fernery.kernels):
        assert all(getattr(package, name) is not None for name in package.__all__)


def test_one_tasks_default_is_not_given_to_another():
    def predict(*, style: Annotated[str, typer.Option(help="")] = "fill"): ...

    assert [option.default for option in merged_options({"segmenter": predict})] == [None]
