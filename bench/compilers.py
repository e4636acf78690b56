"""Two builds of the package at every SIMD level: python bench/compilers.py FIRST SECOND [WORK...].

Each is a folder that holds the package, as `pip install --target` makes it. `.ci/run clang` compares
GCC's build with Clang's.
"""

import harness  # isort: skip

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np

import fernery
from fernery import _core, datasets
from fernery.ensemble import ForestClassifier


def read(paths):
    return [fernery.read_image(path) for path in paths]


def classify():
    paths, labels, _ = datasets.read_labelled(harness.data("flowers17"))
    images, model = read(paths[:320:5]), fernery.Classifier(any_angle=False, n_jobs=1)
    return lambda: model.fit(images, labels[:320:5]), lambda: model.predict(images[::2])


def segment():
    scenes = datasets.read_segmentation_folder(harness.data("msrc/val"))
    images, model = read(scenes.images[::10]), fernery.Segmenter(n_jobs=1)
    return lambda: model.fit(images, scenes.masks[::10]), lambda: model.predict(images)


def objects():
    paths, maps = datasets.read_objects(harness.data("nuclei"), "train")[:2]
    images, model = read(paths[:6]), fernery.ObjectSegmenter(n_jobs=1)
    return lambda: model.fit(images[:2], maps[:2]), lambda: model.predict(images)


def inspect():
    images = read(datasets.read_inspection_folder(harness.data("inspection/screw"), "train").images[:20])
    model = fernery.Inspector(n_jobs=1)
    return lambda: model.fit(images), lambda: model.predict(images)


def detect():
    people = datasets.read_boxes(harness.data("inria/train"))
    images, model = read(people.images[::40]), fernery.Detector(n_jobs=1)
    return lambda: model.fit(images, people.boxes[::40]), lambda: model.predict(images)


def planar():
    views = read(sorted(harness.data("oxford/graf").glob("img*")))
    model = fernery.PlanarTarget(n_jobs=1)
    return lambda: model.fit(views[0][100:340, 100:420]), lambda: list(map(model.locate, views * 3))


def track():
    (view,) = read(harness.data("oxford/graf").glob("img1*"))

    def follow():
        tracker = fernery.Tracker()
        tracker.init(view[:240, :320], (150, 100, 210, 160))
        return [tracker.update(view[step // 2 : step // 2 + 240, step : step + 320]) for step in range(100)]

    return None, follow


def tables():
    table = np.random.default_rng(0).normal(size=(10_000, 50)).astype(np.float32)
    labels, model = table[:, :5].argmax(axis=1), ForestClassifier(n_jobs=1)
    return lambda: model.fit(table, labels), lambda: model.predict(table)


WORKS = {
    work.__name__: cache(work)
    for work in (classify, segment, objects, inspect, detect, planar, track, tables)
}


def seconds(name, level):
    """Of processor time: for the fit, if there is one, and for the answers."""
    _core.set_simd_level(level)
    fit, answer = WORKS[name]()
    timed_fit = harness.timed(fit, clock=time.process_time)[1] if fit else np.nan
    return timed_fit, harness.timed(answer, 3, time.process_time)[1]


def use_build(folder):
    """A process that imports the package from that folder."""
    sys.path.insert(0, str(folder))
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    assert Path(process.submit(core_file).result()).is_relative_to(folder), f"{folder} has no fernery"
    sys.path.pop(0)
    return process


def core_file():
    return _core.__file__


def main(first, second, *names):
    builds, rows = [use_build(Path(folder).resolve()) for folder in (first, second)], []
    levels = [os.environ["FERNERY_SIMD"]] if "FERNERY_SIMD" in os.environ else _core.simd_levels()
    for name in names or WORKS:
        runs = [
            [[build.submit(seconds, name, level).result() for build in builds] for level in levels]
            for _ in range(2)
        ]
        least = np.min(runs, axis=0)
        for part, ratios in zip(("fit", "answers"), (least[:, 1] / least[:, 0]).T, strict=True):
            if np.isfinite(ratios).all():
                rows.append([f"{name}, {part}", *ratios])
    rows.append(["geometric mean", *np.exp(np.log([row[1:] for row in rows]).mean(axis=0))])
    harness.print_table("The second build's time over the first's", ["", *levels], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
