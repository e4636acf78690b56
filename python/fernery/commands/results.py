"""Results as text: on standard output, or in a file."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TextIO, cast

from fernery import progress
from fernery.commands.terminal import STANDARD_OUTPUT
from fernery.io.csv_tables import TableWriter
from fernery.io.outputs import Output, replacing, writing_to
from fernery.io.seals import seal


class _Checked:
    """A stream whose errors name it."""

    def __init__(self, stream: TextIO, name: str, flushed: bool) -> None:
        self._stream, self._name, self._flushed = stream, name, flushed

    def write(self, text: str) -> None:
        with writing_to(self._name):
            self._stream.write(text)
            if self._flushed:
                self._stream.flush()


@contextmanager
def _in_place(out: Output) -> Iterator[Any]:
    out.path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield out.path
    finally:
        if out.path.is_file():
            seal(out.path, out.path.resolve(), out.kind)


@contextmanager
def result_stream(out: Output | None, *, live: bool = False) -> Iterator[Callable[[], TextIO]]:
    """Yields a function that gives the stream. A file that is never asked for is left as it was.

    The file appears when the block succeeds. `live` results have no end to wait for, so each is flushed as it
    comes, into the file itself.
    """
    with ExitStack() as stack:

        @cache
        def opened() -> TextIO:
            if out is None:
                return cast(TextIO, _Checked(sys.stdout, STANDARD_OUTPUT, live))
            path = stack.enter_context(_in_place(out) if live else replacing(out))
            file = path.open("w", encoding="utf-8", errors="surrogateescape", newline="")
            return cast(TextIO, _Checked(stack.enter_context(file), str(out), live))

        if out is None and sys.stdout is None:
            raise ValueError(f"{STANDARD_OUTPUT} is closed, so the results have nowhere to go")
        if out is None and sys.stdout.isatty():  # its rows show progress, and a bar would tangle with them
            stack.enter_context(progress.listening(None))
        yield opened


@contextmanager
def result_table(
    out: Output | None, header: Sequence[str], *, live: bool = False
) -> Iterator[Callable[[Iterable[object]], None]]:
    """Yields a function that writes a row of CSV to a `result_stream`. The header waits for the first."""
    with result_stream(out, live=live) as stream:
        table = cache(lambda: TableWriter(stream(), header))
        yield lambda cells: table().write(cells)


def print_facts(facts: Mapping[str, object]) -> None:
    """Prints "name: value" lines, with the values in one column."""
    width = max(map(len, facts), default=0) + 1
    with writing_to(STANDARD_OUTPUT):
        for name, value in facts.items():
            print(f"{name + ':':<{width}} {value}")
