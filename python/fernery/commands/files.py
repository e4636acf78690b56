"""The files that a command reads and writes."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO, TypeVar

import typer

from fernery import progress
from fernery.commands.terminal import complain
from fernery.errors import naming
from fernery.io.csv_tables import TableWriter
from fernery.io.folders import find_images, is_image, is_video
from fernery.io.images import ImageLike, Page, Pixels, anchored, image_name, pages_of, read_pages
from fernery.io.outputs import refuse_overwriting, replacing
from fernery.parallel import Counted, ordered_map

Item = TypeVar("Item")
Result = TypeVar("Result")

_DATA_SUFFIXES = (".csv", ".json", ".labels", ".names", ".toml", ".tsv", ".txt", ".xml", ".yaml", ".yml")


class Inputs:
    """The images, folders and videos on a command line. A bad one is named, and the rest are finished.

    Iterating gives every file, videos included. Call `finish` last, to set the exit status.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self.failures = 0
        self._files: list[str] = []  # listed before any output is written, which could be taken for an input
        for path in paths:
            with self.attempt(path):
                found = [str(file) for file in find_images(path)] if path.is_dir() else [str(path)]
                if not found:
                    raise ValueError("the folder holds no images")
                self._files += found

    def __iter__(self) -> Iterator[Path]:
        return map(Path, self._files)

    def videos(self) -> list[Path]:
        return [path for path in self._paths if is_video(path) and not path.is_dir()]

    @contextmanager
    def attempt(self, name: str | Path) -> Iterator[None]:
        """Reports and counts an error in the work on one input, and lets the command go on."""
        try:
            with naming(name, instead_of="images[0]"):
                yield
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.failures += 1
        complain(error)

    def map(
        self, work: Callable[[Pixels], Result], n_jobs: int | None, *, skip_videos: bool = False
    ) -> Iterator[tuple[ImageLike, Result]]:
        """Yields (image, work(pixels)) in order and in parallel; each page of a TIFF stack is an image."""
        for path, outcomes in self.map_files(partial(_on_pages, work), n_jobs, skip_videos=skip_videos):
            pages: list[ImageLike] = [Page(path, index) for index in range(len(outcomes))]
            yield from self._successes([path] if len(outcomes) == 1 else pages, outcomes)

    def map_files(
        self, work: Callable[[Path], Result], n_jobs: int | None, *, skip_videos: bool = False
    ) -> Iterator[tuple[Path, Result]]:
        """Yields (path, work(path)) in order and in parallel."""
        files = [file for file in self._files if not is_video(file)] if skip_videos else self._files
        paths = Counted(map(Path, files), len(files))
        outcomes = ordered_map(partial(_on_file, work, Path.cwd()), paths, n_jobs, "predicting")
        return self._successes(map(Path, files), outcomes)

    def _successes(
        self, items: Iterable[Item], outcomes: Iterable[Result | Exception]
    ) -> Iterator[tuple[Item, Result]]:
        for item, outcome in zip(items, outcomes, strict=True):
            if isinstance(outcome, Exception):
                self._fail(outcome)
            else:
                yield item, outcome

    def finish(self) -> None:
        """Ends the command with status 1 if any input failed."""
        if self.failures:
            raise typer.Exit(1)


def _outcome(work: Callable[[Item], Result], item: Item, name: str) -> Result | Exception:
    try:
        with naming(name, instead_of="images[0]"):
            try:
                return work(item)
            except MemoryError:
                raise ValueError("there is not enough memory for it") from None
    except (ValueError, OSError) as error:
        error.__traceback__ = error.__cause__ = error.__context__ = None  # their frames hold the pixels
        return error


def _on_file(work: Callable[[Path], Result], folder: Path, path: Path) -> Result | Exception:
    path = anchored(path, folder)
    return _outcome(work, path, str(path))


def _on_pages(work: Callable[[Pixels], Result], path: Path) -> list[Result | Exception]:
    pages = zip(pages_of(path), read_pages(path), strict=True)
    return [_outcome(work, pixels, image_name(page)) for page, pixels in pages]


def check_output(out: Path | None, inputs: Iterable[str | Path | None], *, table: bool = False) -> None:
    """Refuses an output file before the work starts, if it is an input or could not be written.

    Only a `table` may replace a file of data, since a set's readers find many that were never named.
    """
    if out is None:
        return
    refuse_overwriting(out, (path for path in inputs if path is not None))
    if not table and out.is_file() and out.suffix.lower() in _DATA_SUFFIXES:
        raise ValueError(f"{out}: it holds data and may be an input; choose another name for the output")
    if out.is_dir():
        raise ValueError(f"{out}: it is a folder, where a file is to be written")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not out.is_char_device() and not os.access(out.parent, os.W_OK):
        raise ValueError(f"{out}: its folder cannot be written to")


@contextmanager
def result_stream(out: Path | None) -> Iterator[TextIO]:
    """Standard output, or a text file that appears only when the block succeeds."""
    if out is not None:
        if is_image(out) or is_video(out) or out.suffix == ".fern":  # as when a wildcard follows -o
            raise ValueError(f"{out}: the results are text, so give their file a name such as results.csv")
        with replacing(out) as draft, draft.open("w", encoding="utf-8", errors="surrogateescape") as file:
            yield file
    else:  # rows that scroll past on a terminal show the progress, and a bar would tangle with them
        with progress.listening(None if sys.stdout.isatty() else progress.current_listener()):
            yield sys.stdout


@contextmanager
def result_table(out: Path | None, header: Sequence[str]) -> Iterator[TableWriter]:
    """CSV on `result_stream`."""
    with result_stream(out) as stream:
        yield TableWriter(stream, header)


def print_facts(facts: dict[str, object]) -> None:
    """Prints "name: value" lines, with the values in one column."""
    width = max(map(len, facts), default=0) + 1
    for name, value in facts.items():
        print(f"{name + ':':<{width}} {value}")
