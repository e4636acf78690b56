"""The parallel loop on threads."""

import itertools
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fernery import _core, progress
from fernery.parallel import one_library_thread, ordered_map, thread_count


def test_n_jobs_counts_back_from_the_available_cores():
    cores = _core.available_threads()
    assert [thread_count(n) for n in (None, -1, -2, -999, np.int8(5))] == [
        cores,
        cores,
        max(1, cores - 1),
        1,
        5,
    ]


def test_results_keep_their_order_and_are_reported():
    heard = []
    with progress.listening(lambda *step: heard.append(step)):
        results = list(ordered_map(lambda n: time.sleep(0.003 * (3 - n)) or n, range(3), 3, "work"))
    assert results == [0, 1, 2]
    assert heard == [("work", done, 3) for done in range(4)]


def test_an_endless_stream_is_read_only_a_little_ahead():
    source = itertools.count()
    assert list(itertools.islice(ordered_map(abs, source, 2), 100)) == list(range(100))
    assert next(source) < 120


def test_a_lone_item_gets_the_threads_and_a_batch_shares_them():
    assert list(ordered_map(thread_count, [4], 4)) == [4]
    assert list(ordered_map(thread_count, [4, 4], 4)) == [1, 1]


def test_the_first_error_in_order_is_raised_and_the_threads_end():
    with pytest.raises(ValueError, match="'x'"):
        list(ordered_map(int, ["1", "x", "y"] * 50, 3))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("fernery")]


def test_libraries_get_one_thread_until_the_last_user_leaves():
    def counts(api=None):
        return {pool["num_threads"] for pool in threadpool_info() if api in (None, pool["user_api"])}

    if not counts():
        pytest.skip("no loaded library has a count to set, as Apple's BLAS has none")
    cores = thread_count(None)
    with threadpool_limits(2, "blas"):
        before = counts("blas")
        with one_library_thread():
            assert list(ordered_map(counts, [None] * 4, 2, libraries=True)) == [{1}] * 4
            assert (counts(), thread_count(None)) == ({1}, cores)
        assert (counts("blas"), thread_count(None)) == (before, cores)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux binds threads")
@pytest.mark.parametrize("first", ["fernery", "sklearn"])
def test_openmps_binding_leaves_the_workers_every_core(first):
    program = f"""
import {first}, os, joblib
from fernery.parallel import ordered_map, thread_count
print(thread_count(None), *map(len, ordered_map(os.sched_getaffinity, [0, 0], 2)))
with joblib.parallel_config("loky", n_jobs=2):
    print(*map(len, ordered_map(os.sched_getaffinity, [0, 0], 2)))
"""
    bound = os.environ | {"OMP_PROC_BIND": "true"}
    done = subprocess.run([sys.executable, "-c", program], env=bound, capture_output=True, check=True)
    assert list(map(int, done.stdout.split())) == [thread_count(None), *[len(os.sched_getaffinity(0))] * 4]
