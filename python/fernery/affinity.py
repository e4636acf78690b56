"""Undoes the one harm of OpenMP's binding of threads to cores.

Under OMP_PROC_BIND, an OpenMP library ties the thread that loads it to one core. Every thread and process
that this one starts would inherit that core, and the next OpenMP library would see no other.
"""

import os
import sys
from contextlib import suppress
from functools import lru_cache
from importlib import import_module

_IS_BOUND = any(name in os.environ for name in ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"))


def claim_cores() -> None:
    """Loads the core's OpenMP while it can see every core, whichever library is imported before or after."""
    if _IS_BOUND:
        release_thread()
        import_module("fernery._core")


def release_thread() -> None:
    """Lets the calling thread run on every core that OpenMP was given."""
    if sys.platform == "linux" and _IS_BOUND and (cores := _places(len(sys.modules))):
        with suppress(OSError):  # the cores have been taken from the process since
            os.sched_setaffinity(0, cores)


@lru_cache(maxsize=1)
def _places(module_count: int) -> frozenset[int]:
    """The cores of all loaded OpenMP libraries. The search is slow, so only a new import repeats it."""
    import ctypes

    from threadpoolctl import ThreadpoolController

    cores: set[int] = set()
    for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
        openmp = library.dynlib
        for place in range(openmp.omp_get_num_places()):
            numbers = (ctypes.c_int * openmp.omp_get_place_num_procs(place))()
            openmp.omp_get_place_proc_ids(place, numbers)
            cores.update(numbers)
    return frozenset(cores)
