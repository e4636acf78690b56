"""How many threads a job gets, and the one parallel loop in Python."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, islice
from numbers import Integral
from typing import Any, Generic, TypeVar

from fernery import _core, progress
from fernery.affinity import release_thread

Item = TypeVar("Item")
Result = TypeVar("Result")

# Items in flight for each thread: enough to ride out a slow one, few enough that memory stays flat.
_LOOKAHEAD = 4


class _ThreadState(threading.local):
    is_worker = False
    cores: int | None = None  # as they were before one_library_thread lowered OpenMP's own count


_this_thread = _ThreadState()


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` stands for: None or -1 is every core this process may use, -2 all but one.

    Inside an item of a parallel `ordered_map` it is 1, as the other threads are busy with other items.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    if _this_thread.is_worker:
        return 1
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, (_this_thread.cores or _core.available_threads()) + 1 + int(n_jobs or -1))


def execution(n_jobs: int | None) -> _core.Execution:
    """What the core's long calls take: the thread count, Ctrl-C, cancelling and the progress hook."""
    return _core.Execution(thread_count(n_jobs), progress.current_listener(), progress.current_check())


@lru_cache(maxsize=1)
def _libraries(module_count: int) -> Any:
    """The loaded BLAS and OpenMP libraries. The search is slow, so only a new import repeats it."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class _BlasLimit:
    """BLAS has one thread count for the process, so the last of the threads that lowered it restores it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limits = threading.Lock(), 0, ExitStack()
        self._limited: Any = None

    @contextmanager
    def held(self) -> Iterator[Any]:
        with self._lock:
            libraries = _libraries(len(sys.modules))
            if libraries is not self._limited:
                self._limits.enter_context(libraries.select(user_api="blas").limit(limits=1))
            self._users, self._limited = self._users + 1, libraries
        try:
            yield libraries
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limits.close()
                    self._limited = None


_blas_limit = _BlasLimit()


@contextmanager
def one_library_thread() -> Iterator[None]:
    """Runs NumPy, SciPy and scikit-learn on one thread, since they round differently on more.

    It reaches the libraries that are imported by then. fernery's own threads are not limited.
    """
    before = _this_thread.cores
    _this_thread.cores = before or _core.available_threads()
    try:
        with _blas_limit.held() as libraries, libraries.select(user_api="openmp").limit(limits=1):
            yield
    finally:
        _this_thread.cores = before


@dataclass
class Counted(Generic[Item]):
    """A stream of items whose length is known, so that progress has a total."""

    items: Iterable[Item]
    count: int

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __len__(self) -> int:
        return self.count


def ordered_map(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    n_jobs: int | None,
    stage: str | None = None,
    *,
    libraries: bool = False,
    local: bool = False,
) -> Iterator[Result]:
    """Yields work(item) for each item, in order, reading only a few items ahead.

    It runs on threads, or on the processes or cluster chosen by `joblib.parallel_config`, for which `work`
    must pickle. A lone item runs on the calling thread, and so may use every thread itself. `stage` names the
    loop to the progress hook. With `libraries`, each item runs under `one_library_thread`. `local` keeps
    to threads, for work on arrays too large to send.
    """
    total = len(items) if isinstance(items, Sized) else None
    threads = thread_count(n_jobs)
    if libraries:
        work = partial(_with_one_library_thread, work)
    rest = iter(items)
    first = list(islice(rest, 2))
    stream = chain(first, rest)
    if len(first) > 1 and not local and _joblib_has_workers():
        from fernery.workers import map_on_workers

        results = map_on_workers(partial(_as_worker, work), stream)
    elif len(first) > 1 and threads > 1:
        results = _map_on_threads(partial(_as_worker, work), stream, threads)
    else:
        results = (work(item) for item in stream)
    with closing(results):
        progress.report(stage, 0, total)
        for done, result in enumerate(results, 1):
            progress.report(stage, done, total)
            yield result


def _with_one_library_thread(work: Callable[[Item], Result], item: Item) -> Result:
    with one_library_thread():
        return work(item)


def _as_worker(work: Callable[[Item], Result], item: Item) -> Result:
    release_thread()  # for each item, as a library's parallel region binds its caller again
    before, _this_thread.is_worker = _this_thread.is_worker, True
    try:
        return work(item)
    finally:
        _this_thread.is_worker = before


def _joblib_has_workers() -> bool:
    """Whether the caller has chosen a joblib back end of other processes, which takes importing joblib."""
    if "joblib" not in sys.modules or _this_thread.is_worker:
        return False
    from joblib.parallel import get_active_backend

    return not getattr(get_active_backend(prefer="threads")[0], "uses_threads", False)


def _map_on_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    # joblib's own threads poll for results every 10 ms, which is longer than many whole predictions.
    pool = ThreadPoolExecutor(threads, thread_name_prefix="fernery")
    pending: deque[Future[Result]] = deque()
    interrupted = False
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= _LOOKAHEAD * threads:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)


def _result(future: Future[Result]) -> Result:
    while sys.platform == "win32" and not future.done():  # where Ctrl-C does not end a wait
        wait([future], timeout=0.1)
    return future.result()


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Sends the parallel loops inside to the Dask scheduler at an address, if one is given."""
    if address is None:
        yield
        return
    from fernery.workers import connected

    with connected(address):
        yield
