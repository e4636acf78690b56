"""Nothing but statuses and the header's functions cross to C."""

import ctypes
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fernery
from c.jobs import BAD_INPUT, BAD_MODEL, NO_MEMORY, OK, Job
from conformance.damage import damaged_copies
from fernery._core import Archive
from fixtures.samples import FIXTURES, STORED, sample_for

HEADER = FIXTURES.parents[1] / "cpp" / "include" / "fernery" / "fernery.h"
SANITIZED = "asan" in os.environ.get("LD_PRELOAD", "")


@pytest.fixture
def library(programs):
    return next(
        path for pattern in (".dll", "*.dylib", ".so*") for path in programs.glob(f"*fernery_c{pattern}")
    )


def test_misuse_is_refused(run):
    done = run("misuse", cwd=FIXTURES)
    assert (done.stdout, done.stderr, done.returncode) == (f"{fernery.__version__}\n", "", 0)


def exported_by(library):
    if library.suffix == ".dll":
        import pefile

        return {symbol.name.decode() for symbol in pefile.PE(library).DIRECTORY_ENTRY_EXPORT.symbols}
    options = ["-gU"] if library.suffix == ".dylib" else ["--dynamic", "--defined-only"]
    lines = subprocess.check_output(["nm", *options, library], text=True).splitlines()
    return {line.split()[-1].removeprefix("_") for line in lines}


def test_only_the_headers_functions_are_exported(library):
    assert exported_by(library) == set(
        re.findall(r"^FERNERY_API .*?(fernery_\w+)\(", HEADER.read_text(), re.M)
    )


def test_each_thread_has_its_own_message_and_a_model_in_use_may_be_freed(library):
    c, model = ctypes.CDLL(str(library)), ctypes.c_uint64()
    c.fernery_message.restype = ctypes.c_char_p
    assert c.fernery_load(str(FIXTURES / "detector.fern").encode(), ctypes.byref(model)) == OK
    assert c.fernery_set_threads(model, -7) == BAD_INPUT
    image = np.tile(sample_for("detector")[0], (2, 2, 1))
    layout = np.array([1, image.shape[1], image.shape[0], 3, *[0] * 7], np.int64)

    def detect(turn):
        if turn == 8:
            return c.fernery_free(model), b""
        pixels = image.ctypes, ctypes.c_int64(image.size), layout.ctypes
        status = c.fernery_detect(model, *pixels, ctypes.c_float(-1), None, ctypes.c_int64(0), None)
        return status, c.fernery_message()[:14]

    with ThreadPoolExecutor(4) as pool:
        outcomes = {*pool.map(detect, range(12)), pool.submit(detect, 12).result()}
    assert outcomes == {(OK, b""), (3, b"the handle is ")}
    assert b"-7" in c.fernery_message()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's dlopen")
def test_closing_the_library_leaves_its_code_for_idle_threads(library):
    steps = (
        f"import _ctypes as c, os; p = {str(library)!r}; c.dlclose(c.dlopen(p)); c.dlopen(p, os.RTLD_NOLOAD)"
    )
    assert subprocess.run([sys.executable, "-c", steps]).returncode == 0


@pytest.mark.skipif(sys.platform != "linux" or SANITIZED, reason="needs a limit on the address space")
def test_running_out_of_memory_is_a_status(ask):
    import resource

    path, small = FIXTURES / "patch_ferns.fern", sample_for("patch_ferns")
    # Ten million patches that overlap take little room, but the library's views of them do not.
    many = np.lib.stride_tricks.as_strided(np.zeros(10**7, np.uint8), (10**7, 1, 1, 1), (1, 1, 1, 1))
    limit = 400 << 20
    refused, later = ask(
        Job(path, many),
        Job(path, small),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)),
    )
    assert (refused["status"], refused["message"]) == (NO_MEMORY, "there is not enough memory")
    assert later["status"] == OK


@pytest.mark.parametrize("kind", ["tracker", "", "later"])
def test_an_unknown_kind_is_refused(kind, ask):
    archive = Archive()
    archive.put_text("kind", kind)
    (answer,) = ask(Job(archive.to_bytes(), sample_for("forest")))
    assert answer["status"] == BAD_MODEL
    assert f"no model of the kind '{kind}'" in answer["message"]


@pytest.mark.parametrize("name", STORED)
def test_a_damaged_model_is_refused_or_runs(name, ask, request):
    whole, values = Archive.load(FIXTURES / f"{name}.fern"), sample_for(name)
    notes, copies = zip(
        *damaged_copies(whole, request.config.getoption("--damage") // 3, seed=1), strict=True
    )
    answers = ask(*(Job(copy.to_bytes(), values) for copy in copies), notes=notes)
    statuses = dict(zip(notes, (answer["status"] for answer in answers), strict=True))
    assert {
        note: status for note, status in statuses.items() if status not in (OK, BAD_INPUT, BAD_MODEL)
    } == {}
    assert BAD_MODEL in statuses.values()
