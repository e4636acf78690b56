"""Reruns the studies of Bosch, Zisserman and Muñoz (2007) on split 0 of Caltech-101, for docs/paper.md.

    python bench/paper.py [studies] [plain] [recipe30] [recipe15] [fit]

With no argument it runs them all, in about a quarter of an hour on two cores.
"""

import harness  # isort: skip

import sys
import time
from dataclasses import replace
from functools import cache, partial

import numpy as np

import fernery
from fernery._core import Execution, PixelRange, available_threads
from fernery._core.paper_classifier import CUES, Describer, PaperClassifier
from fernery.boxes import box_iou
from fernery.classify.labelled_set import Labelling
from fernery.classify.paper.examples import DescribedSet, cue_codes
from fernery.classify.paper.recipe import fit_learner
from fernery.classify.settings import PaperSettings
from fernery.datasets import read_labelled
from fernery.evaluation import mean_class_rate, split_per_class
from fernery.io.images import map_images

THREADS = available_threads()
STUDY_STRIDE = 4  # the studies use every fourth class
LEARNERS = {
    "forest": {"learner": "forest"},
    "ferns": {"learner": "ferns"},
    "forest, learned tests": {"learner": "forest", "tests": "learned"},
    "ferns, learned tests": {"learner": "ferns", "tests": "learned"},
    "SVM": {"learner": "svm"},
}

cpu_timed = partial(harness.timed, clock=time.process_time)


def caltech(class_stride=1):
    """(paths, labels from 0)."""
    found = read_labelled(harness.data("caltech101"))
    labels = np.unique(found.labels, return_inverse=True)[1]
    kept = labels % class_stride == 0
    return np.array(found.images)[kept], labels[kept] // class_stride


class Split:
    """Training and test images, described once for any number of models."""

    def __init__(self, per_class, class_stride=1, augment=True, seed=0):
        paths, labels = caltech(class_stride)
        train, test = split_per_class(labels, per_class, seed)
        self.paths, self.labels, self.truth = paths[train].tolist(), labels[train], labels[test]
        self.training = DescribedSet.of(self.paths, PixelRange(), CUES, augment, THREADS, 0)
        self.describer = Describer(self.training.cues)
        self.tests = list(
            map_images(
                lambda pixels: self.describer.describe(pixels, PixelRange(), 0), paths[test], n_jobs=THREADS
            )
        )
        self.regions = cache(lambda neighbours: self.training.find_regions(self.labels, neighbours, THREADS))

    def fit(self, settings):
        cues = self.training.cues.copy()
        cues["cues"] = cue_codes(settings.cues)
        regions = self.regions(settings.roi_neighbours) if settings.roi else None
        training = replace(self.training, cues=cues)
        return PaperClassifier(
            fit_learner(training, Labelling.of(self.labels, n_jobs=THREADS), regions, settings)
        )

    def rate(self, model):
        return 100 * mean_class_rate(
            self.truth, model.judge(self.tests, Execution(THREADS))[0].argmax(axis=1)
        )


def studies():
    splits = {count: Split(count, STUDY_STRIDE) for count in (30, 5)}
    baseline = PaperSettings(augment=False)

    @cache
    def rate(settings, per_class):
        return f"{splits[per_class].rate(splits[per_class].fit(settings)):.1f}"

    def row(name, published, learners=("forest", "ferns"), per_class=30, **changes):
        rates = [
            rate(replace(baseline, learner=learner, **changes), per_class) if learner in learners else ""
            for learner in ("forest", "ferns", "svm")
        ]
        print(name, *rates, file=sys.stderr)
        return [name, *rates, published]

    every = ("forest", "ferns", "svm")
    cues = {"shape180": "39.2, 38.9", "shape360": "40.5, 39.7", "colour": "36.5, 36.5", "grey": "40.7, 39.2"}
    rows = [
        row("no regions", 38.7, every, roi=False),
        *(
            row(f"regions, s = {s}", p, every, roi_neighbours=s)
            for s, p in enumerate((42.5, 42.9, 43.5, 42.8), 1)
        ),
        *(row(f"{cue} alone", published, every, cues=(cue,)) for cue, published in cues.items()),
        row("all four cues", "43.5, 42.6", every),
        row("random tests", "41.9, 41.0", tests="random"),
        row("5 images", 19.7, per_class=5),
        row("5 images, augmented", 29.1, per_class=5, augment=True),
        row("30 images, augmented", 45.3, augment=True),
        *(row(f"{bits} bits", "", ["ferns"], fern_bits=bits) for bits in (10, 15, 20)),
        *(
            row(f"{bits} bits, augmented", "", ["ferns"], fern_bits=bits, augment=True)
            for bits in (10, 15, 20)
        ),
    ]
    title = f"Studies on {splits[30].labels.max() + 1} classes, {len(splits[30].truth)} test images"
    harness.print_table(title, ["", "forest", "ferns", "SVM", "published (forest, ferns)"], rows)


def region_overlaps(split):
    boxed = read_labelled(harness.data("caltech101-boxes.csv"))
    boxes = dict(zip(boxed.images, boxed.boxes, strict=True))
    known = [index for index, path in enumerate(split.paths) if path in boxes]
    truth = np.array([boxes[split.paths[index]] for index in known])
    regions = {"whole images": split.training.whole_images(), "learned regions": split.regions(3)}
    rows = [
        [name, float(box_iou(split.training.to_own_pixels(r)[known], truth).diagonal().mean())]
        for name, r in regions.items()
    ]
    harness.print_table(
        f"Overlap with the true boxes of {len(known)} training images", ["", "mean IoU"], rows
    )


def measure(split, settings):
    """The rate, and the CPU time of training the learner, of a described image and of a described window."""
    model, training = cpu_timed(lambda: split.fit(settings))
    rate, judging = cpu_timed(lambda: split.rate(model))
    windows = [
        split.describer.pool(image, [(0, 0, image.width, image.height)]) for image in split.tests[::10]
    ]
    _, scoring = cpu_timed(lambda: [model.scores(window) for window in windows], repeat=3)
    return [f"{rate:.1f}", training, 1e3 * judging / len(split.tests), 1e6 * scoring / len(windows)]


def compare_learners(title, split, **changes):
    rows = []
    for name, settings in LEARNERS.items():
        rows.append([name, *measure(split, PaperSettings(**settings, **changes))])
        print(*rows[-1], file=sys.stderr)
    rows = [[*row, rows[-1][-1] / row[-1]] for row in rows]
    header = ["", "rate", "training, s", "described image, ms", "described window, µs", "× the SVM's speed"]
    harness.print_table(f"{title}; times are of CPU", header, rows)


def plain():
    split = Split(30, augment=False)
    compare_learners("All classes, 30 whole images each, not augmented", split, roi=False, augment=False)


def recipe(per_class):
    split = Split(per_class)
    region_overlaps(split)
    compare_learners(f"All classes, {per_class} images each, the whole recipe", split)


def fit_from_files():
    paths, labels = caltech()
    train, _ = split_per_class(labels, 30, seed=0)
    fernery.Classifier(preset="paper", learner="ferns", n_jobs=2).fit(paths[train], labels[train])
    return len(train)


def fit():
    count, seconds, megabytes = harness.in_new_process(fit_from_files)
    rows = [[count, seconds, megabytes]]
    harness.print_table("The whole fit of the ferns, on two threads", ["files", "seconds", "peak MB"], rows)


if __name__ == "__main__":
    parts = {
        "studies": studies,
        "plain": plain,
        "recipe30": partial(recipe, 30),
        "recipe15": partial(recipe, 15),
        "fit": fit,
    }
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for name in sys.argv[1:] or parts:
        parts[name]()
