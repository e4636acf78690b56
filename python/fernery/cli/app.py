"""The table of commands, and the one place where an error becomes a line of text and an exit status."""

import errno
import gc
import glob
import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from fernery import __version__, progress
from fernery.commands.terminal import STANDARD_OUTPUT, complain, progress_bars
from fernery.io.outputs import writing_to
from fernery.tasks import TASKS, Task

_Command = Callable[..., Any]
_Row = tuple[
    Callable[[Sequence[str]], _Command], str
]  # makes the command for its arguments; its line of help


def _plain(home: str, _: Sequence[str]) -> _Command:
    command: _Command = resolve_name(f"fernery.{home}")
    return command


def _on_model(name: str, arguments: Sequence[str]) -> _Command:
    from fernery.cli import models

    return models.with_task_options(getattr(models, name), arguments)


def _training(task: Task, _: Sequence[str]) -> _Command:
    from fernery.cli.train import train_command

    return train_command(task)


_COMMANDS: dict[str, _Row] = {
    "demo": (partial(_plain, "cli.demo:demo"), "Run every task on generated data, and write a report."),
    "paint": (partial(_plain, "cli.paint:paint"), "Paint in napari, and watch the segmentation follow."),
    "predict": (partial(_on_model, "predict"), "Run a model on images, folders or videos."),
    "evaluate": (partial(_on_model, "evaluate"), "Score a model on labelled data."),
    **{
        name: (partial(_plain, f"{task.package}.cli:{name}"), line)
        for task in TASKS
        for name, line in task.commands.items()
    },
    "info": (partial(_plain, "cli.models:info"), "Describe a model, or this installation."),
}
_TRAIN_COMMANDS: dict[str, _Row] = {
    task.name: (partial(_training, task), task.train) for task in TASKS if task.train
}


def _group(commands: Mapping[str, _Row], arguments: Sequence[str], summary: str) -> typer.Typer:
    """A group in which only the command being run is imported; the others are there to be listed."""
    group = typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    chosen = next((argument for argument in arguments if not argument.startswith("-")), None)
    for name, (make, line) in commands.items():
        group.command(name, short_help=line)(make(arguments) if name == chosen else lambda: None)
    return group


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"fernery {__version__}")
        raise typer.Exit


def _root_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    pass


def run(arguments: Sequence[str]) -> int:
    """Runs one command line, and returns its exit status."""
    try:
        app = _group(_COMMANDS, arguments, "Teach a computer to see from a few labelled pictures.")
        app.callback()(_root_options)
        task = arguments[1:] if "train" in arguments[:1] else []
        app.add_typer(_group(_TRAIN_COMMANDS, task, "Train a model and save it."), name="train")
        with progress_bars() as bars, progress.listening(bars), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: complain(message, "warning")
            app(list(arguments), prog_name="fernery")
    except SystemExit as done:
        return int(done.code or 0)
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError, MemoryError) as error:
        if not _is_unread(error):
            complain(error)
        return 1
    return 0


def _is_unread(error: Exception) -> bool:
    """Whether the program that read our output has had enough. Windows calls that an invalid argument."""
    closed = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)
    return isinstance(error, OSError) and error.errno in closed and error.filename == STANDARD_OUTPUT


def _flushed(status: int) -> int:
    """The status once the last results have reached standard output, or have failed to."""
    try:
        if sys.stdout is not None:
            with writing_to(STANDARD_OUTPUT):
                sys.stdout.flush()
    except OSError as error:
        if status == 0 and not _is_unread(error):
            complain(error)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again at exit
        return status or 1
    return status


def _expanded(argument: str) -> list[str]:
    """The files that * and ? match, which Windows' shells leave to each program. A bracket is only itself."""
    if sys.platform != "win32" or argument.startswith("-") or "://" in argument or not {*argument} & {*"*?"}:
        return [argument]
    return sorted(glob.glob(argument.replace("[", "[[]"))) or [argument]  # noqa: PTH207


def main() -> None:
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):  # as an exception, so that drafts are removed
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")  # as in a file
    if sys.platform == "win32" and isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # a bad file gets one line, and it is ours
    # Most of a short command is imports, whose objects are not garbage; nor is any worth finding at exit.
    gc.set_threshold(30_000)
    status = _flushed(run([word for argument in sys.argv[1:] for word in _expanded(argument)]))
    gc.freeze()
    sys.exit(status)
