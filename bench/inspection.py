"""The inspector beside PatchCore: bench/run inspection [accuracy] [sizes] [memory] [patchcore] [speed].

The first three are the default. The others need `bench/run --networks`.
"""

import sys
import time
from functools import partial

import numpy as np

import fernery
import harness
from fernery.datasets import read_inspection_folder
from fernery.evaluation import area_under_roc

SETS = ("bottle", "commutator", "juice", "screw")
timed = partial(harness.timed, clock=time.process_time)


def read(name):
    return [read_inspection_folder(harness.data(f"inspection/{name}"), split) for split in ("train", "test")]


def pixel_area(maps, test):
    """On every fourth pixel of every fourth row."""
    if not any(test.masks):
        return None
    maps = [each[::4, ::4] for each in maps]
    masks = [
        fernery.read_image(mask, raw=True)[::4, ::4] > 0 if mask else own < 0
        for mask, own in zip(test.masks, maps, strict=True)
    ]
    values, inside = (np.concatenate([each.ravel() for each in arrays]) for arrays in (maps, masks))
    return 100 * area_under_roc(values[~inside], values[inside])


def accuracy():
    rows, verdicts = [], []
    for name in SETS:
        train, test = read(name)
        images = list(map(fernery.read_image, test.images))
        model, few = (fernery.Inspector(n_jobs=1).fit(good) for good in (train.images, train.images[:10]))
        found = model.predict(images)
        scores, bad = np.array([each.score for each in found]), test.defective
        rejected = scores > model.threshold_
        verdicts.append([rejected[~bad], rejected[bad]])
        areas = [
            100 * area_under_roc(scores[~bad], scores[bad]),
            100 * few.score(images, bad),
            pixel_area([each.map for each in found], test),
        ]
        rows.append(
            [
                name,
                *areas,
                *(100 * each.mean() for each in verdicts[-1]),
                len(model.to_archive().to_bytes()) / 1e6,
            ]
        )
    means = [np.mean([row[column] for row in rows if row[column] is not None]) for column in (1, 2, 3)]
    rows.append(
        ["all", *means, *(100 * np.concatenate(each).mean() for each in zip(*verdicts, strict=True)), None]
    )
    header = ["set", "image AUROC", "from 10", "pixel AUROC", "good rejected, %", "defects caught, %", "MB"]
    harness.print_table(
        "Inspection", header, [[f"{c:.1f}" if isinstance(c, float) else c for c in row] for row in rows]
    )


def patchcore():
    from patchcore import fit

    rows = []
    for name in SETS:
        train, test = read(name)
        inspect, bad = fit(map(fernery.read_image, train.images)), test.defective
        scores, maps = zip(*map(inspect, map(fernery.read_image, test.images)), strict=True)
        scores = np.array(scores)
        rows.append([name, 100 * area_under_roc(scores[~bad], scores[bad]), pixel_area(maps, test)])
    rows.append(["all", *(np.mean([row[column] for row in rows if row[column]]) for column in (1, 2))])
    harness.print_table("PatchCore", ["set", "image AUROC", "pixel AUROC"], rows)


def speed():
    """On the screws, which take longest, as they are the largest and must be turned."""
    from networks import PRECISIONS
    from patchcore import fit, patches

    train, test = read("screw")
    good, images = (list(map(fernery.read_image, paths)) for paths in (train.images[:100], test.images[::8]))
    fits = {"fernery": timed(lambda: fernery.Inspector(n_jobs=1).fit(good).inspect, 2)}
    for precision in PRECISIONS:
        patches(good[0], precision)  # loads the network
        fits[f"PatchCore, {precision}"] = timed(partial(fit, good, precision))
    ways, seconds = zip(*fits.values(), strict=True)
    each = harness.milliseconds(ways, images)
    rows = zip(fits, each, each / each[0], seconds, np.divide(seconds, seconds[0]), strict=True)
    header = ["", "an image, ms", "× fernery's", "the fit on 100, s", "× fernery's"]
    harness.print_table("Inspection's speed", header, rows)


def surfaces(count, width, height):
    """Views of one rough surface, which take no memory of their own."""
    generator = np.random.default_rng(0)
    surface = harness.cv2.blur(generator.integers(0, 256, (height + 40 * count, width, 3), np.uint8), (3, 3))
    return [surface[40 * at : 40 * at + height] for at in range(count)]


def at_full_size(width, height):
    *good, last = surfaces(13, width, height)
    model, fit = timed(lambda: fernery.Inspector(size="full", align="none", n_jobs=1).fit(good))
    return fit, 1e3 * timed(lambda: model.inspect(last), 2)[1], len(model.to_archive().to_bytes()) / 1e6


def sizes():
    rows = []
    for size in ((774, 648), (2448, 2048)):
        figures, _, megabytes = harness.in_new_process(at_full_size, *size)
        rows.append([size[0] * size[1] / 1e6, *figures, megabytes])
    header = ["megapixels", "fit on 12, s", "an image, ms", "model, MB", "peak memory, MB"]
    harness.print_table("Inspection at full size", header, rows)


def fit_on(count):
    return timed(lambda: fernery.Inspector(n_jobs=1).fit((read("screw")[0].images * 8)[:count]))[1]


def memory():
    rows = [[count, *harness.in_new_process(fit_on, count)[::2]] for count in (150, 1500)]
    harness.print_table("Inspection from many files", ["images", "fit, s", "peak memory, MB"], rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("accuracy", "sizes", "memory"):
        globals()[part]()
