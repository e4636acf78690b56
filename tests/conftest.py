import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import hypothesis
import pytest

from fernery import _core

ROOT = Path(__file__).resolve().parents[1]
BUILT_ELSEWHERE = os.environ.get("FERNERY_NATIVE")  # a folder like native_build's, with all in it built

hypothesis.settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
hypothesis.settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")
    parser.addoption("--exchange", type=Path, help="a folder of models and answers that two machines share")
    parser.addoption(
        "--damage", type=int, default=150, help="how many damaged files each model is tried with"
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("slow: pass --slow to run it")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    folder = Path(os.environ.get("FERNERY_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the real data sets: set FERNERY_DATA to their folder")
    return folder


@pytest.fixture(params=_core.simd_levels())
def simd_level(request):
    """Runs a test once at each level that the processor has."""
    before = _core.simd_level()
    modules = [_core, request.getfixturevalue("hooks")] if "hooks" in request.fixturenames else [_core]
    for module in modules:
        module.set_simd_level(request.param)
    yield request.param
    for module in modules:
        module.set_simd_level(before)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs `fernery ARGUMENTS...` in this process."""
    from fernery.cli.app import run

    def invoke(*arguments):
        capsys.readouterr()
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return invoke


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """What `fernery demo` writes. Copy it before changing anything."""
    from fernery.cli.app import run

    folder = tmp_path_factory.mktemp("demo")
    assert run(["demo", "-o", str(folder)]) == 0
    return folder


def cmake(*arguments):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    command = ["cmake", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stdout + done.stderr


def configure(source, folder, *options):
    cache = ["-DCMAKE_CXX_COMPILER_LAUNCHER=ccache"] if shutil.which("ccache") else []
    if sys.platform == "win32":
        toolchain = ROOT / "cpp" / "cmake" / "zig-windows.cmake"
        options = *options, "--toolchain", toolchain, f"-DPython_EXECUTABLE={sys.executable}"
    cmake("-S", source, "-B", folder, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Release", *cache, *options)


@pytest.fixture(scope="session")
def native_build():
    """Installs the C++ library, built without Python, and configures cpp/examples against it."""
    if BUILT_ELSEWHERE:
        return Path(BUILT_ELSEWHERE).resolve()
    # The library's folder lies as deep as the wheel's in CI, so that a compiler cache can serve both.
    folder, library = ROOT / "build" / "native", ROOT / "build-native"
    configure(ROOT, library, "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON")
    cmake("--build", library, "--parallel", _core.available_threads())
    cmake("--install", library, "--prefix", folder / "installed")
    configure(ROOT / "cpp" / "examples", folder / "examples", f"-DCMAKE_PREFIX_PATH={folder / 'installed'}")
    return folder


@pytest.fixture(scope="session")
def native(native_build):
    """Builds and runs cpp/examples/NAME.cpp, and returns the finished process with its output as text."""

    def run(name, *arguments, check=True):
        if not BUILT_ELSEWHERE:
            cmake("--build", native_build / "examples", "--target", name)
        command = [native_build / "examples" / name, *map(str, arguments)]
        path = os.pathsep.join([str(native_build / "installed" / "bin"), os.environ["PATH"]])  # for the DLL
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=300, env=os.environ | {"PATH": path}
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def hooks(request):
    """The module of tests/hooks: from a build with FERNERY_TEST_HOOKS, or else built on the C++ library."""
    if importlib.util.find_spec("fernery._hooks"):
        return importlib.import_module("fernery._hooks")
    native = request.getfixturevalue("native_build")
    if not BUILT_ELSEWHERE:
        import pybind11

        packages = f"-DCMAKE_PREFIX_PATH={native / 'installed'};{pybind11.get_cmake_dir()}"
        configure(ROOT / "tests/hooks", native / "hooks", packages, f"-DPython_EXECUTABLE={sys.executable}")
        cmake("--build", native / "hooks", "--parallel", _core.available_threads())
    sys.path.append(str(native / "hooks"))
    return importlib.import_module("_hooks")
