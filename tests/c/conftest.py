import os
import subprocess
from pathlib import Path

import pytest

from c.jobs import read_answers


@pytest.fixture(scope="session")
def programs(request):
    """The folder that CMakeLists.txt builds into. FERNERY_C_PROGRAMS may name one built elsewhere."""
    if given := os.environ.get("FERNERY_C_PROGRAMS"):
        return Path(given).resolve()
    from conftest import cmake, configure

    native = request.getfixturevalue("native_build")
    configure(Path(__file__).parent, native / "c", f"-DCMAKE_PREFIX_PATH={native / 'installed'}")
    cmake("--build", native / "c")
    return native / "c"


@pytest.fixture
def run(programs, tmp_path):
    """Runs one of the programs. If it is sanitized it looks for leaks, even though Python must not."""
    environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    environment["ASAN_OPTIONS"] = "detect_leaks=1:max_allocation_size_mb=2048"

    def run(name, *arguments, cwd=tmp_path, **options):
        command = [programs / name, *map(str, arguments)]
        options |= {"capture_output": True, "encoding": "utf-8", "errors": "replace", "timeout": 600}
        return subprocess.run(command, cwd=cwd, env=environment, **options)

    return run


@pytest.fixture
def ask(run, tmp_path):
    """The C program's answer to each job. `notes` name the jobs, should one of them crash it."""

    def ask(*jobs, notes=(), **options):
        (tmp_path / "jobs").write_bytes(b"".join(map(bytes, jobs)))
        done = run("answers", **options)
        answers = read_answers((tmp_path / "answers").read_bytes())
        assert done.returncode == 0, f"job {len(answers)} {notes[len(answers) :][:1]}\n{done.stderr}"
        assert len(answers) == len(jobs)
        return answers

    return ask
