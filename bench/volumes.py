"""Segmenting volumes, beside the same slices taken as pictures and scikit-image's trainable segmentation.

bench/run volumes [hippocampus] [peer] [painted] [large] [--validate]

`--validate` scores two of the training volumes from the rest, and paints other slices with other seeds.
"""

import sys
import tempfile
import time
from functools import cache

import cv2
import numpy as np
import tifffile
from sklearn.metrics import jaccard_score

import fernery
from fernery.cli.app import run
from harness import data, in_new_process, milliseconds, print_table, timed

VALIDATE = "--validate" in sys.argv


def hippocampus_parts():
    """(volumes, masks) to train on, and the same to score."""
    train, test = (
        [
            [tifffile.imread(path) for path in sorted(data(f"hippocampus/{split}/{part}").iterdir())]
            for part in ("images", "masks")
        ]
        for split in ("train", "test")
    )
    return ([own[1:5] + own[6:] for own in train], [own[::5] for own in train]) if VALIDATE else (train, test)


@cache
def hippocampus_model():
    return timed(
        lambda: fernery.Segmenter(volumes=True, n_jobs=1).fit(*hippocampus_parts()[0]),
        clock=time.process_time,
    )


def dice(found, truth):
    pairs = [
        (own == c, true == c) for own, true in zip(found, truth, strict=True) for c in np.unique(true)[1:]
    ]
    return 100 * np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs])


def hippocampus():
    (volumes, masks), (tests, truth) = hippocampus_parts()
    flat = fernery.Segmenter(n_jobs=1).fit(
        *([own for stack in part for own in stack] for part in (volumes, masks))
    )
    model, seconds = hippocampus_model()
    rows = [
        ["by slices", dice([np.stack(flat.predict(own)) for own in tests], truth), None],
        ["as volumes", dice(model.predict(tests), truth), seconds],
    ]
    print_table("Hippocampus", ["", "mean Dice", "fit, s"], rows)


def peer():
    """scikit-image's features in three dimensions and a forest of 50 trees: its accuracy, and both speeds."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    def features(volume):
        return multiscale_basic_features(volume, sigma_min=1, sigma_max=16, workers=1).reshape(
            volume.size, -1
        )

    (volumes, masks), (tests, truth) = hippocampus_parts()

    def fit():
        rng = np.random.default_rng(0)
        rows = [
            np.c_[features(own), mask.ravel()][rng.permutation(own.size)[:15000]]
            for own, mask in zip(volumes, masks, strict=True)
        ]
        table = np.concatenate(rows)
        return RandomForestClassifier(50, max_depth=20, random_state=0).fit(table[:, :-1], table[:, -1])

    (forest, peer_fit), (model, own_fit) = timed(fit, clock=time.process_time), hippocampus_model()
    ways = lambda own: forest.predict(features(own)).reshape(own.shape), lambda own: model.predict([own])[0]
    scores, each = [dice(map(way, tests), truth) for way in ways], milliseconds(ways, tests, repeat=1)
    rows = zip(("scikit-image", "fernery"), scores, (peer_fit, own_fit), each, each / each[1], strict=True)
    print_table("Beside scikit-image", ["", "mean Dice", "fit, s", "a volume, ms", "× fernery's"], rows)


def brush(classes, seed):
    """Four wandering lines for each class, 60 steps long and 3 pixels wide, that keep inside it."""
    rng, strokes = np.random.default_rng(seed), np.zeros_like(classes)
    for value in np.setdiff1d(classes, [255]):
        inside, line = np.pad(classes == value, 2), np.zeros_like(classes)
        for place in rng.permutation(np.argwhere(classes == value))[:4].astype(float):
            angle = rng.uniform(0, 2 * np.pi)
            for _ in range(60):
                line[*place.astype(int)] = 1
                angles = angle + (rng.normal(0, 0.2) + np.array([0, 1, -1, 2, -2, 3, -3]) / 2)
                steps = place + np.c_[np.sin(angles), np.cos(angles)]
                if (is_open := inside[*(np.floor(steps).astype(int) + 2).T]).any():
                    place[:], angle = steps[is_open.argmax()], angles[is_open.argmax()]
        strokes[(cv2.dilate(line, np.ones((3, 3))) > 0) & (classes == value)] = value
    return strokes


def painted():
    path, classes = data("vnc/volume.tif"), tifffile.imread(data("vnc/classes.tif"))
    volume, scores = tifffile.imread(path), []
    seeds, drawn, scored = (
        (range(10, 16), [11, 14, 17], [1, 3, 5, 7]) if VALIDATE else (range(3), [2, 5, 8], [12, 14, 16, 18])
    )
    truth = classes[scored]
    for seed in seeds:
        strokes = np.zeros_like(classes)
        strokes[drawn] = [brush(classes[z], [seed, z]) for z in drawn]
        flat = fernery.Segmenter(n_jobs=1).fit(volume[drawn], strokes=strokes[drawn])
        model = fernery.Segmenter(volumes=True, n_jobs=1).fit([path], strokes=[strokes])
        results = np.stack(flat.predict(volume[scored])), model.predict([path])[0][scored]
        known = [own[truth != 255] for own in (truth, *results)]
        scores.append([100 * jaccard_score(known[0], own, average="macro") for own in known[1:]])
    rows = [
        [name, own.mean(), *own]
        for name, own in zip(("by slices", "as one volume"), np.array(scores).T, strict=True)
    ]
    print_table("Strokes on three slices", ["", "mean IoU", *(f"seed {seed}" for seed in seeds)], rows)


def large():
    """The command, on stacks of two depths."""
    volume, rows = np.tile(hippocampus_parts()[0][0][0], (1, 11, 15))[:, :512, :512], []
    with tempfile.TemporaryDirectory() as folder:
        model, stack = (f"{folder}/{name}" for name in ("a.fern", "a.tif"))
        hippocampus_model()[0].save(model)
        for depth in (32, 320):
            tifffile.imwrite(stack, np.resize(volume, (depth, 512, 512)))
            _, seconds, megabytes = in_new_process(
                run, ["predict", model, stack, "-o", f"{folder}/out", "-j", "1"]
            )
            rows.append([f"{depth} × 512 × 512", seconds, megabytes])
    print_table("Deep stacks", ["", "s", "peak MB"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hippocampus, peer, painted, large)}
    for name in [word for word in sys.argv[1:] if word in parts] or parts:
        parts[name]()
