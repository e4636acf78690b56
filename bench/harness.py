"""What every benchmark shares: the data folder, timing, memory and tables.

Importing it holds BLAS and OpenCV to one thread, so that a ratio is one thread against one thread;
fernery's own threads are set by `n_jobs`.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

import multiprocessing
import platform
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from fernery import _core

cv2.setNumThreads(1)
threadpool_limits(1, "blas")  # for a library that was loaded before the variables above were set


def data(name):
    """The path of a data set, or of a file in one."""
    path = Path(os.environ.get("FERNERY_DATA", Path(__file__).resolve().parents[2] / "shared/data")) / name
    if not path.exists():
        sys.exit(f"{path} is missing: set FERNERY_DATA to the folder of data sets")
    return path


def timed(work, repeat=1, clock=time.perf_counter):
    """(the result of work(), the least seconds that it took in `repeat` runs)."""
    times = []
    for _ in range(repeat):
        start = clock()
        result = work()
        times.append(clock() - start)
    return result, min(times)


def milliseconds(ways, inputs, repeat=2):
    """Each way's mean processor time for an input. They take turns, so that a busy spell slows all alike."""
    times = [[timed(partial(way, each), repeat, time.process_time)[1] for way in ways] for each in inputs]
    return 1000 * np.mean(times, axis=0)


def peak_megabytes():
    """The most memory that this process has held. Unlike getrusage's, it leaves out the parent's."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _measured(work, arguments):
    return *timed(lambda: work(*arguments)), peak_megabytes()


def in_new_process(work, *arguments):
    """(result, seconds, peak megabytes) of a module-level function, run in a process of its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, work, arguments).result()


def machine():
    """The processor, cores and SIMD level, to print beside the figures."""
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpus.read_text()) if cpus.exists() else None
    name = model[1] if model else platform.machine()
    return f"{name}, {_core.available_threads()} cores, {_core.simd_level()}"


def print_table(title, header, rows):
    """Prints a Markdown table. Floats get three significant digits; format them first for anything else."""
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n### {title} ({machine()})\n")
    for row in cells:
        print("|", " | ".join(map(str.ljust, row, widths)), "|", flush=True)


def _cell(value):
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
    return "" if value is None else str(value)
