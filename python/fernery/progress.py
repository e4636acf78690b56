"""One hook through which long jobs report how far they are. The command line draws it as bars.

Wherever they report, they can also be cancelled.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

Listener = Callable[[str, int, int | None], object]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


class Cancelled(BaseException):
    """Ends a job inside `cancelled_by`. Like KeyboardInterrupt, it passes through `except Exception`."""


@contextmanager
def cancelled_by(event: Event) -> Iterator[None]:
    """Makes this thread's fits and predictions raise `Cancelled` soon after any thread sets the event.

    An estimator whose fit is cancelled stays as it was.
    """

    def check() -> None:
        if event.is_set():
            raise Cancelled

    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def current_check() -> Callable[[], None] | None:
    """What raises `Cancelled` once this thread's job should end, if it ever can."""
    return _check.get()


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Calls listener(stage, done, total) as this thread's jobs advance. The total is None if unknown."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def current_listener() -> Listener | None:
    return _listener.get()


def report(stage: str | None, done: int, total: int | None) -> None:
    """Tells the listener, if there is one, that a stage has finished `done` of its `total` steps."""
    if (check := _check.get()) is not None:
        check()
    if stage is not None and (listener := _listener.get()) is not None:
        listener(stage, done, total)
