"""Standard error: progress bars, notes and complaints."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

STANDARD_OUTPUT = "standard output"

_SECONDS_BEFORE_BAR = 0.2  # a quick command never pays for importing Rich
_SECONDS_BETWEEN_LINES = 5.0  # where standard error is a log rather than a terminal


class _Bars:
    """A progress listener that shows the stage under way, and clears it when it ends."""

    def __init__(self) -> None:
        self._due = 0.0
        self._stage: str | None = None
        self._display: Any = None

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        now, on_terminal = time.monotonic(), sys.stderr.isatty()
        if self._stage is None:
            self._due = now + (_SECONDS_BEFORE_BAR if on_terminal else _SECONDS_BETWEEN_LINES)
        changed, self._stage = stage != self._stage, stage
        if done == total:
            self.clear()
        elif now >= self._due and on_terminal:
            self._draw(stage, done, total, changed)
        elif now >= self._due:
            print(f"{stage}: {done}" + (f" of {total}" if total else ""), file=sys.stderr)
            self._due = now + _SECONDS_BETWEEN_LINES

    def _draw(self, stage: str, done: int, total: int | None, changed: bool) -> None:
        if self._display is None:
            from rich import console, progress

            self._display = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=console.Console(file=sys.stderr),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._display.add_task(stage, total=total, completed=done)
            self._display.start()
        task = self._display.task_ids[0]
        if changed:
            self._display.reset(task, total=total, description=stage)
        self._display.update(task, completed=done)

    def clear(self) -> None:
        if self._display is not None:
            self._display.stop()
        self._display = self._stage = None


_bars = _Bars()


@contextmanager
def progress_bars() -> Iterator[_Bars]:
    try:
        yield _bars
    finally:
        _bars.clear()


def note(text: str) -> None:
    """Tells the user something that is not a result."""
    _bars.clear()
    print(text, file=sys.stderr)


def complain(problem: object, severity: str = "error") -> None:
    """One line for a user's mistake. Control characters in a file's name are spelt out."""
    if isinstance(problem, OSError) and problem.filename is not None:
        problem = f"{problem.filename}: {problem.strerror}"
    elif isinstance(problem, MemoryError):
        problem = f"out of memory: {problem}"
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(problem).strip())
    note(f"fernery: {severity}: {text}")
