"""Counting objects, beside scikit-image's threshold and watershed.

python bench/objects.py [nuclei] [speed] [shapes] [strokes] [large] [--validate]

`--validate` scores nuclei on every other training image, from the rest, and leaves the test images alone.
"""

import sys
import time
from pathlib import Path

import numpy as np

import fernery
from fernery.evaluation import object_scores
from fernery.objects.demo import draw_nuclei
from harness import data, in_new_process, peak_megabytes, print_table, timed

sys.path.append(str(Path(__file__).parents[1] / "tests/objects"))
from scenes import discs, strokes_on, worms

HEADER = ["score", "F1", "count error", "merged", "split", "missed", "false"]


def otsu_watershed(image):
    from scipy import ndimage
    from skimage import feature, filters, segmentation

    blurred = filters.gaussian(image, 1)
    mask = ndimage.binary_opening(ndimage.binary_fill_holes(blurred > filters.threshold_otsu(blurred)))
    depths = filters.gaussian(ndimage.distance_transform_edt(mask), 1)
    peaks = feature.peak_local_max(depths, 6, labels=ndimage.label(mask)[0], exclude_border=False)
    markers = np.zeros(image.shape, int)
    markers[*peaks.T] = 1 + np.arange(len(peaks))
    return segmentation.watershed(-depths, markers, mask=mask)


def nuclei_parts():
    """(images, maps) to train on, and the same to score."""
    sets = [fernery.datasets.read_objects(data("nuclei"), split) for split in ("train", "test")]
    train, test = ([[fernery.read_image(path) for path in paths] for paths in own[:2]] for own in sets)
    if "--validate" in sys.argv:
        return [own[::2] for own in train], [own[1::2] for own in train]
    return train, test


def figures(truth, found):
    scores = object_scores(truth, found)
    return [100 * scores.score, 100 * scores.f1, 100 * scores.count_error, *map(scores.count, HEADER[3:])]


def nuclei():
    (images, maps), (tests, truth) = nuclei_parts()
    rows = [["Otsu and watershed", *figures(truth, map(otsu_watershed, tests))]]
    for count in (len(images), 6):
        model = fernery.ObjectSegmenter().fit(images[:count], maps[:count])
        rows.append([f"fernery, from {count} images", *figures(truth, model.predict(tests))])
    print_table("Nuclei", ["", *HEADER], rows)


def speed():
    (images, maps), (tests, _) = nuclei_parts()
    start = time.process_time()
    model, seconds = timed(lambda: fernery.ObjectSegmenter(n_jobs=2).fit(images, maps))
    rows = [["fit on two cores, s", seconds], ["its processor time, s", time.process_time() - start]]
    model.set_params(n_jobs=1)
    ways = {
        "Otsu and watershed, ms an image": otsu_watershed,
        "predict, ms an image": lambda image: model.predict([image]),
        "predict and measure, ms an image": lambda image: model.measure([image]),
    }
    times = [[timed(lambda w=w, i=i: w(i), 1, time.process_time)[1] for w in ways.values()] for i in tests]
    print_table(
        "Nuclei, one thread", ["", "time"], [*rows, *zip(ways, 1000 * np.mean(times, 0), strict=True)]
    )


def generated():
    makers = {"stained tissue": lambda seed: draw_nuclei(np.random.default_rng(seed)), "worms": worms}
    for name, make in makers.items():
        yield name, *(list(zip(*map(make, seeds), strict=True)) for seeds in (range(4), range(100, 106)))


def shapes():
    rows = []
    for name, train, (tests, truth) in generated():
        rows.append([name, *figures(truth, fernery.ObjectSegmenter().fit(*train).predict(tests))])
    print_table("Generated objects, from four maps", ["", *HEADER], rows)


def strokes():
    rows = []
    for name, (images, maps), (tests, truth) in (("nuclei", *nuclei_parts()), *generated()):
        for border in (False, True):
            painted = [strokes_on(own, seed, border) for seed, own in enumerate(maps[:6])]
            model = fernery.ObjectSegmenter().fit(images[:6], strokes=painted)
            rows.append([name + ", with borders" * border, *figures(truth, model.predict(tests))])
    print_table("From strokes", ["", *HEADER], rows)


def _on_tiles(model, side):
    tile, numbers = discs(9, (256, 256), 50)
    image = np.tile(tile, (side // 256,) * 2)
    before = peak_megabytes()
    (found,), seconds = timed(lambda: model.predict([image]), clock=time.process_time)
    beyond = peak_megabytes() - before - found.nbytes / 2**20
    return [f"{side:,}²", int(numbers.max()) * (side // 256) ** 2, int(found.max()), seconds, beyond]


def large():
    train = zip(*(discs(seed, (256, 256), 50) for seed in range(2)), strict=True)
    model = fernery.ObjectSegmenter(n_jobs=1).fit(*train)
    rows = [in_new_process(_on_tiles, model, side)[0] for side in (2560, 8192)]
    print_table(
        "Large images, one thread", ["pixels", "objects", "found", "s", "MB beyond input and output"], rows
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (nuclei, speed, shapes, strokes, large)}
    for name in [name for name in sys.argv[1:] if name != "--validate"] or parts:
        parts[name]()
