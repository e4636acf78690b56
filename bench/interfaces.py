"""Every task through C++, Python and the command line, on a tiny, a usual and a large picture.

Usage: bench/run interfaces [TASK...]. Times are the processor's, on one thread, with small models and
pictures that they did not learn from. The C++ library is built, unless CMAKE_PREFIX_PATH names a place where
it is installed.
"""

import harness  # isort: skip

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import tifffile

import fernery
import fernery.classify.recipe  # so that the first fit does not pay for importing SciPy
from fernery import _core, datasets
from fernery.cli.app import run
from fernery.datasets.parts import belt, catalogue, picture_of
from fernery.io.images import write_image
from harness import data

BUILD = Path(__file__).resolve().parents[1] / "build-timer"
SECONDS_A_FIGURE, MOST_REPEATS = 0.15, 50
timed = partial(harness.timed, clock=time.process_time)


def first_image(folder):
    return fernery.read_image(min(p for p in data(folder).rglob("*") if p.suffix in (".jpg", ".png")))


def resized(folder):
    """The same scene at any size."""
    return lambda size: cv2.resize(first_image(folder), size, interpolation=cv2.INTER_AREA)


def tiled(read):
    """More of a scene at its own scale, and so more objects. A size is (width, height), and perhaps depth."""

    def make(size):
        pixels, shape = read(), size[::-1]
        padding = [(0, max(0, wanted - own)) for wanted, own in zip(shape, pixels.shape, strict=False)]
        padded = np.pad(pixels, padding + [(0, 0)] * (pixels.ndim - len(shape)), "wrap")
        return np.ascontiguousarray(padded[tuple(map(slice, shape))])

    return make


def more_of(folder):
    return tiled(partial(first_image, folder))


def classifier(folder, step, **settings):
    images, labels, _ = datasets.read_labelled(data(folder))
    return fernery.Classifier(n_jobs=1, **settings).fit(images[::step], labels[::step])


def segmenter(folder, count, kind="masks", **settings):
    found = datasets.read_segmentation_folder(data(folder), strokes=kind == "strokes")
    return fernery.Segmenter(n_jobs=1, **settings).fit(found.images[:count], **{kind: found.masks[:count]})


def object_segmenter():
    found = datasets.read_objects(data("nuclei"), "train")
    return fernery.ObjectSegmenter(n_jobs=1).fit(found.images[:4], found.objects[:4])


def inspector():
    return fernery.Inspector(n_jobs=1).fit(datasets.read_inspection_folder(data("inspection/screw")).images)


def detector(folder, step, any_angle=False):
    found = datasets.read_boxes(data(folder), exact=any_angle)
    shapes = found.corners if any_angle else found.boxes
    return fernery.Detector(any_angle=any_angle, n_jobs=1).fit(found.images[::step], shapes[::step])


def poster():
    return fernery.PlanarTarget(n_jobs=1).fit(PHOTO((640, 480))[80:400, 120:520])


def plain_part(motion):
    return fernery.PlanarTarget(motion=motion, n_jobs=1).fit(picture_of(catalogue()["tee"]))


PHOTO, BELT = resized("inria/test"), tiled(lambda: belt(catalogue(), 100)[0])
HIPPOCAMPUS = tiled(lambda: tifffile.imread(min(data("hippocampus/test/images").iterdir())))
PHOTO_SIZES, FIELD_SIZES = ([(96, 72), (640, 480), large] for large in [(4000, 3000), (2048, 1536)])


class Task(NamedTuple):
    fit: Callable | None
    call: str
    """The timer's name for what is timed."""
    picture: Callable
    sizes: list
    outputs: tuple = ()
    """The options, besides --draw, for all that its command can write."""


MAPS, OUTLINES = ("--probabilities", "--uncertainty"), ("--rois", "--geojson")
TASKS = {
    "classify": Task(partial(classifier, "flowers17", 4, any_angle=False), "assess", PHOTO, PHOTO_SIZES),
    "classify_any_angle": Task(
        partial(classifier, "plankton", 10, any_angle=True), "assess", PHOTO, PHOTO_SIZES
    ),
    "segment": Task(partial(segmenter, "msrc/val", 30), "segment", PHOTO, FIELD_SIZES, MAPS),
    "strokes": Task(
        partial(segmenter, "isbi/train", 3, "strokes"),
        "segment",
        more_of("isbi/test/images"),
        FIELD_SIZES,
        MAPS,
    ),
    "volumes": Task(
        partial(segmenter, "hippocampus/train", 3, volumes=True),
        "segment",
        HIPPOCAMPUS,
        [(36, 48, 36), (128, 128, 40)],
        MAPS,
    ),
    "objects": Task(object_segmenter, "measure", more_of("nuclei/test/images"), FIELD_SIZES, OUTLINES),
    "inspect": Task(
        inspector,
        "inspect",
        resized("inspection/screw/test/defect"),
        [(96, 96), (512, 512), (3500, 3500)],
        ("--maps", "maps"),
    ),
    "detect": Task(partial(detector, "inria/train", 12), "detect", PHOTO, PHOTO_SIZES),
    "detect_verified": Task(partial(detector, "pcb/train", 10), "detect", more_of("pcb/test"), FIELD_SIZES),
    "detect_any_angle": Task(
        partial(detector, "aircraft", 5, True), "detect", more_of("aircraft/test"), FIELD_SIZES
    ),
    "find": Task(poster, "locate", PHOTO, PHOTO_SIZES),
    "find_all_rigid": Task(partial(plain_part, "rigid"), "locate_all", BELT, FIELD_SIZES),
    "find_all_perspective": Task(partial(plain_part, "perspective"), "locate_all", BELT, FIELD_SIZES),
    "track": Task(None, "track", PHOTO, PHOTO_SIZES),
}


def build_timer():
    configure = ["-S", Path(__file__).parent / "native", "-B", BUILD, "-DCMAKE_BUILD_TYPE=Release"]
    for arguments in configure, ["--build", BUILD, "--parallel", "2"]:
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    return BUILD / "timer"


def middle(pixels):
    return np.tile(pixels.shape[1::-1], 2) * np.array([3, 3, 5, 5]) / 8


def in_python(call, model, pixels):
    """A function that answers for one picture."""
    if call == "track":
        tracker = fernery.Tracker()
        tracker.init(pixels, middle(pixels))
        return tracker.update
    method = getattr(model, "predict" if call == "segment" else call)
    return (lambda image: method([image])) if call in ("assess", "segment", "measure") else method


def in_cpp(timer, call, pixels, slices, repeat, level):
    rows = pixels.reshape(-1, pixels.shape[-1]) if slices > 1 else pixels
    cv2.imwrite("picture.pnm", rows[..., ::-1] if rows.ndim == 3 else rows)
    command = [timer, call, "model.fern", "picture.pnm", str(slices), str(repeat)]
    return float(subprocess.check_output(command, env=os.environ | {"FERNERY_SIMD": level}))


def command_seconds(call, pixels, file, copies, options):
    with tempfile.TemporaryDirectory(dir=".") as scratch, chdir(scratch):
        Path("pictures").mkdir()
        for number in range(copies):
            Path(f"pictures/{number:03}{file.suffix}").symlink_to(file)
        if call == "track":
            line = ["track", "pictures", "--box", ",".join(map(str, middle(pixels)))]
        else:
            line = ["predict", "../model.fern", "pictures", "-j", "1", *["--all"] * (call == "locate_all")]
        gc.freeze()  # or one command pays for a search through all of this process's objects
        with Path(os.devnull).open("w", encoding="utf-8") as nowhere, redirect_stdout(nowhere):
            status, seconds = timed(partial(run, [*line, *options]))
    assert status == 0, line
    return seconds


def time_picture(timer, task, model, size):
    slices = size[2] if len(size) > 2 else 1
    file = Path("picture.tif" if slices > 1 else "picture.jpg").resolve()
    (tifffile.imwrite if slices > 1 else write_image)(file, task.picture(size))
    pixels = (tifffile.imread if slices > 1 else fernery.read_image)(file)
    answer = in_python(task.call, model, pixels)
    repeat = int(np.clip(SECONDS_A_FIGURE / timed(partial(answer, pixels))[1], 1, MOST_REPEATS))
    native = partial(in_cpp, timer, task.call, pixels, slices, repeat + 1)
    seconds = [native(_core.simd_level()), native("avx2") if has_avx2() else np.nan]
    seconds += [timed(partial(answer, image), repeat)[1] for image in (pixels, file)]
    for options in (), ("--draw", "drawn.mp4" if task.call == "track" else "drawn", *task.outputs):
        command = partial(command_seconds, task.call, pixels, file, options=options)
        alone = min(command(1) for _ in range(2))
        more = int(np.clip(4 * SECONDS_A_FIGURE / alone, 1, repeat))
        seconds.append((command(1 + more) - alone) / more)
    return [1e3 * each for each in seconds]


def has_avx2():
    return "avx2" in _core.simd_levels()


@contextmanager
def simd_level(level):
    usual = _core.simd_level()
    _core.set_simd_level(level)
    yield
    _core.set_simd_level(usual)


def main(names):
    timer, rows, fits = build_timer(), [], []
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in names:
            task, model = TASKS[name], None
            if task.fit:
                model, seconds = timed(task.fit)
                model.save("model.fern")
                with simd_level("avx2" if has_avx2() else _core.simd_level()):
                    fits.append([name, seconds, timed(task.fit)[1] if has_avx2() else np.nan])
            for size in task.sizes:
                rows.append([name, " × ".join(map(str, size)), *time_picture(timer, task, model, size)])
    header = ["C++", "at AVX2", "Python", "from a file", "a command's next file", "with every output"]
    harness.print_table("Milliseconds for one picture", ["task", "pixels", *header], rows)
    harness.print_table("Seconds for the fit", ["task", "fit", "at AVX2"], fits)


if __name__ == "__main__":
    main(sys.argv[1:] or TASKS)
