"""A thread that keeps work away from the interface."""

import threading
from collections.abc import Callable, Hashable

from fernery import Cancelled, cancelled_by
from fernery.napari.lines import in_a_line

Job = Callable[[], object]


class Worker:
    """Runs jobs in turn. A job that waits is replaced by a later one with the same key."""

    def __init__(self, name: str, complain: Callable[[str], object]) -> None:
        self._name, self._complain = name, complain
        self._waiting: dict[Hashable, Job] = {}
        self._changed, self._cancel = threading.Condition(), threading.Event()
        self._is_running = False

    def submit(self, job: Job, key: Hashable = None) -> None:
        with self._changed:
            self._waiting[job if key is None else key] = job
            if not self._is_running:
                # It ends when the jobs do, and Python waits for it at exit, so no save is cut short.
                self._is_running = True
                threading.Thread(target=self._run, name=f"fernery {self._name}", daemon=False).start()

    def cancel(self) -> None:
        """Ends the job that is running, and leaves those that wait."""
        with self._changed:
            self._cancel.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether all jobs ended in that time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._is_running, seconds)

    def _run(self) -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._is_running = False
                    self._changed.notify_all()
                    return
                job, self._cancel = self._waiting.pop(next(iter(self._waiting))), threading.Event()
            try:
                with cancelled_by(self._cancel):
                    job()
            except Cancelled:
                pass
            except Exception as error:
                self._complain(in_a_line(error))
