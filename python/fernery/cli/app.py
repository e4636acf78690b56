"""The table of commands, and the one place where an error becomes a line of text and an exit status."""

import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import Annotated, Any

import typer

from fernery import __version__, progress
from fernery.commands.terminal import complain, progress_bars

# A command's function, below fernery.cli, and its line in the help.
_COMMANDS = {
    "demo": ("cli.demo:demo", "Run every task on generated data, and write a report."),
    "predict": ("cli.models:predict", "Run a model on images, folders or videos."),
    "evaluate": ("cli.models:evaluate", "Score a model on labelled data."),
    "splits": ("classify.cli:splits", "Score the classifier over repeated random splits."),
    "find": ("planar.cli:find", "Find a flat object, known from one picture."),
    "track": ("tracker.cli:track", "Follow an object through a video, from one box."),
    "info": ("cli.models:info", "Describe a model, or this installation."),
}
_TRAIN_COMMANDS = {
    "classify": ("classify.cli:train", "Learn to name images, from a folder for each class."),
    "segment": ("segment.cli:train", "Learn to label pixels, from masks or strokes."),
    "detect": ("detect.cli:train", "Learn to find objects, from boxes."),
}


def _group(commands: Mapping[str, tuple[str, str]], arguments: Sequence[str], summary: str) -> typer.Typer:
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
    for name, (home, line) in commands.items():
        command: Callable[..., Any] = resolve_name(f"fernery.{home}") if name == chosen else lambda: None
        group.command(name, short_help=line)(command)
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
        complain(error)
        return 1
    return 0


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")  # a bad file gets one line, and it is ours
    # Most of a short command is imports, whose objects are not garbage; nor is any worth finding at exit.
    gc.set_threshold(30_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
