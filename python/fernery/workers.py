"""The parallel loop on joblib's back ends: other processes, or a Dask cluster."""

import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import cloudpickle
import joblib
import numpy as np
from joblib.parallel import get_active_backend
from numpy.typing import NDArray

from fernery.affinity import release_thread

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH = 16  # items for each worker at a time, where a back end returns only whole lists

# In a worker: the latest loop's function, with any model in it, by the loop's token.
_unpacked: dict[str, Callable[[Any], Any]] = {}
_unpacking = threading.Lock()


def map_on_workers(work: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """Yields work(item) for each item, in order, from the active joblib back end.

    `work` is pickled once, reaches each worker once, and is unpickled there once. joblib shares a large array
    among processes as one mapped file. Dask gets it as a task's result, which unlike scattered data can be
    made again when the worker that held it dies.
    """
    release_thread()  # or joblib would count one core, and its processes inherit it
    backend, n_jobs = get_active_backend()
    packed = cloudpickle.dumps(work)
    client = getattr(backend, "client", None)
    shared = _as_array(packed) if client is None else _share(client, packed)
    token, call = uuid.uuid4().hex, joblib.delayed(_call)
    # An item goes in a tuple, which keeps joblib from scattering it.
    tasks = (call(shared, token, (item,)) for item in items)
    n_jobs = n_jobs or -1
    if client is not None and backend.effective_n_jobs(n_jobs) == 1:  # joblib would run the tasks here
        yield from (client.submit(task, *arguments, pure=False).result() for task, arguments, _ in tasks)
    elif getattr(backend, "supports_return_generator", False):
        yield from joblib.Parallel(n_jobs, return_as="generator")(tasks)
    else:
        size = _BATCH * max(1, joblib.effective_n_jobs(n_jobs))
        with joblib.Parallel(n_jobs) as pool:
            while batch := list(islice(tasks, size)):
                yield from pool(batch)


def _as_array(packed: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(packed, np.uint8)


def _share(client: Any, packed: bytes) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_as_array, packed, pure=False)


def _call(packed: NDArray[np.uint8], token: str, item: tuple[Any]) -> Any:
    with _unpacking:
        if token not in _unpacked:
            _unpacked.clear()
            _unpacked[token] = pickle.loads(packed.data)
        work = _unpacked[token]
    return work(*item)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Makes the Dask cluster of a scheduler joblib's back end."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('a scheduler needs Dask: pip install "dask[distributed]"') from None
    with Client(address, timeout=10), joblib.parallel_config(backend="dask"):
        yield
