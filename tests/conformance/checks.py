"""Comparing answers, and running a check under limits, or where a crash cannot take the suite with it."""

import multiprocessing
import os
import re
import sys
import traceback
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
import pytest

ON_WINDOWS = os.name == "nt"
CAN_FORK = sys.platform == "linux"  # in a child, macOS's libraries crash if the parent gave them threads
_STATUS = Path("/proc/self/status")
HAS_PROC = not ON_WINDOWS and _STATUS.exists()  # Wine shows its host's
CAN_CAP_MEMORY = HAS_PROC and "asan" not in os.environ.get("LD_PRELOAD", "")  # which maps terabytes


def assert_same(actual, expected):
    if isinstance(expected, list | tuple):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif expected is None:
        assert actual is None
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)


def values_in(answer):
    """Every number and label in an answer, in one list."""
    if isinstance(answer, list | tuple):
        return [value for part in answer for value in values_in(part)]
    return np.ravel(answer).tolist()


def agreement(actual, expected):
    """The share of the values in two answers that are equal or, for floats, close."""
    first, second = values_in(actual), values_in(expected)
    pairs = zip(first, second, strict=False)
    alike = [abs(a - b) <= 0.05 * max(1, abs(b)) if type(a) is type(b) is float else a == b for a, b in pairs]
    return sum(alike) / max(len(first), len(second))


def process_bytes(field):
    """A line of /proc/self/status, such as VmSize."""
    if not HAS_PROC:
        pytest.skip("needs Linux's /proc")
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", _STATUS.read_text())[1])


@contextmanager
def peak_memory_under(limit):
    """For a forked child, whose peak is its own. Without /proc, the block only has to succeed."""
    before = HAS_PROC and process_bytes("VmRSS")
    yield
    assert not HAS_PROC or process_bytes("VmHWM") - before < limit


def cap_memory(room):
    """Lets a forked child map only so many bytes more, on Linux."""
    if CAN_CAP_MEMORY:
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (process_bytes("VmSize") + room,) * 2)


@contextmanager
def full_disk(room):
    """No file can grow past so many bytes."""
    resource = pytest.importorskip("resource", reason="Windows has no limit on the size of files")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def write_sparse(path, start, length):
    """A long file that takes no room. On Windows, `truncate` would write every zero."""
    with path.open("wb") as file:
        if ON_WINDOWS:
            import ctypes
            import msvcrt

            handle, set_sparse = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno())), 0x900C4
            returned = ctypes.byref(ctypes.c_ulong())
            ctypes.windll.kernel32.DeviceIoControl(handle, set_sparse, None, 0, None, 0, returned, None)
        file.write(start)
        if length > len(start):
            file.seek(length - 1)
            file.write(b"\0")


def make_link(link, target):
    with suppress(OSError) if ON_WINDOWS else nullcontext():
        Path(link).symlink_to(target)
    if not Path(link).is_symlink():
        pytest.skip("Windows makes links only with a privilege, and Wine never")


def in_forked_child(work, seconds=120):
    """Runs work(say) in a child, and fails with what it last said if it raises, crashes or falls silent.

    On Windows and macOS it runs in this process.
    """
    if not CAN_FORK:
        work(print)
        return
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)

    def run():
        try:
            work(lambda text: writer.send(("said", text)))
            writer.send(("done", None))
        except BaseException:
            writer.send(("raised", traceback.format_exc()))

    child, said = context.Process(target=run), "starting"
    child.start()
    writer.close()
    try:
        while reader.poll(seconds):
            kind, text = reader.recv()
            if kind == "done":
                return
            assert kind == "said", f"{said}\n{text}"
            said = text
        pytest.fail(f"hung after: {said}")
    except EOFError:
        child.join()
        pytest.fail(f"crashed with status {child.exitcode} after: {said}")
    finally:
        child.kill()
        child.join()
