"""The inspector: bench/inspection.py [PART...], of accuracy, speed, sizes and memory.

`speed` runs PatchCore beside it, which needs torch, safetensors and huggingface_hub.
"""

import importlib.util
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


def pixel_area(found, test):
    """On every fourth pixel of every fourth row."""
    if not any(test.masks):
        return None
    maps = [each.map[::4, ::4] for each in found]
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
            pixel_area(found, test),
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


def speed(fit_peer=None):
    """On the screws, which take longest, as they are the largest and must be turned."""
    if fit_peer is None:
        if importlib.util.find_spec("torch") is None:
            return print("\nspeed is left out: pip install torch safetensors huggingface_hub")
        from patchcore import fit as fit_peer
    train, test = read("screw")
    good, images = (
        [np.dstack([each] * 3) if each.ndim == 2 else each for each in map(fernery.read_image, paths)]
        for paths in (train.images[:100], test.images[::5])
    )
    model, fit = timed(lambda: fernery.Inspector(n_jobs=1).fit(good), 2)
    peer, peer_fit = timed(lambda: fit_peer(good))
    each, peer_each = np.median(
        [[timed(partial(work, image))[1] for work in (model.inspect, peer)] for image in images], axis=0
    )
    rows = [
        ["an image, ms", 1e3 * each, 1e3 * peer_each, peer_each / each],
        ["the fit on 100, s", fit, peer_fit, peer_fit / fit],
    ]
    return harness.print_table("Inspection's speed", ["", "fernery", "PatchCore", "ratio"], rows)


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
    for part in sys.argv[1:] or ("accuracy", "speed", "sizes", "memory"):
        globals()[part]()
