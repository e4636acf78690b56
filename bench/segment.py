"""Segmenter beside scikit-image's trainable segmentation and pretrained networks, on one thread.

bench/run segment [msrc] [isbi] [stack] [light] [cracks] [large] [parts] [best] [paper]
bench/run --networks segment [network] [network_speed]

The first six are the default.
"""

import harness  # isort: skip

import sys
import time
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import cv2
import numpy as np
import tifffile

import fernery
from fernery.datasets.segmentation import read_segmentation_folder
from fernery.evaluation.segmentation import segmentation_scores
from fernery.training.pixels import refinement

VOID = 255
PEER_TIMED_IMAGES = 32  # the peer is scored on all the test images only when "full" is given

# (set, each network's zoom, C, power of the area), chosen on MSRC's `val` and on other strokes and slices.
PROBES = [
    ("MSRC", {"DINOv2-small": 1}, 1e-3, 0),
    ("stack", {"ResNet-18": 2}, 4e-5, 0.25),
    ("stack", {"ResNet-18": 2, "DINOv2-small": 1.5}, 2e-4, 0.5),
]


def load(name, strokes=False):
    found = read_segmentation_folder(harness.data(name), strokes=strokes)
    return list(map(fernery.read_image, found.images)), [fernery.read_image(m, raw=True) for m in found.masks]


def labelled_places(masks, per_image):
    rng = np.random.default_rng(0)
    return [rng.permutation(np.flatnonzero(mask != VOID))[:per_image] for mask in masks]


def fit_peer(images, masks, per_image):
    """The features and forest of scikit-image's gallery example, with deeper trees and balanced classes."""
    from skimage.feature import multiscale_basic_features
    from sklearn.ensemble import RandomForestClassifier

    def table(image):
        axis = -1 if image.ndim == 3 else None
        planes = multiscale_basic_features(image, sigma_min=1, sigma_max=16, channel_axis=axis, workers=1)
        return planes.reshape(-1, planes.shape[-1])

    chosen = labelled_places(masks, per_image)
    forest = RandomForestClassifier(50, max_depth=20, class_weight="balanced", random_state=0)
    forest.fit(
        np.concatenate([table(image)[at] for image, at in zip(images, chosen, strict=True)]),
        np.concatenate([mask.flat[at] for mask, at in zip(masks, chosen, strict=True)]),
    )
    return lambda batch: [forest.predict(table(image)).reshape(image.shape[:2]) for image in batch]


def unpainted_as_void(strokes):
    return [np.where(painted, painted, VOID) for painted in strokes]


def measure(name, fit, test, repeat=1, scored=True):
    """A table's row. `fit` returns a function from images to label maps."""
    predict, fit_seconds = harness.timed(fit, repeat, time.process_time)
    images, masks = test if scored else (part[:: len(part) // PEER_TIMED_IMAGES] for part in test)
    labels, seconds = harness.timed(lambda: predict(images), repeat, time.process_time)
    scores = segmentation_scores(masks, labels, void=VOID)
    shares = (scores.accuracy, scores.mean_class_accuracy, scores.mean_iou)
    return [
        name,
        *(100 * share if scored else None for share in shares),
        fit_seconds,
        1000 * seconds / len(images),
    ]


def ours(images, labels, **settings):
    return lambda: fernery.Segmenter(n_jobs=1, **settings).fit(images, **labels).predict


def show(title, rows):
    harness.print_table(title, ["", "global", "class average", "mean IoU", "fit, s", "an image, ms"], rows)


def compare(title, own, peer):
    show(title, [own, peer, ["times faster", None, None, None, peer[4] / own[4], peer[5] / own[5]]])


def msrc():
    (images, masks), test = load("msrc/train"), load("msrc/test")
    own = measure("fernery", ours(images, {"masks": masks}), test)
    megabytes = harness.peak_megabytes()
    peer = measure("scikit-image", lambda: fit_peer(images, masks, 500), test, scored="full" in sys.argv)
    compare(f"MSRC; fernery's process peaked at {megabytes:.0f} MB", own, peer)


def isbi():
    (images, strokes), test = load("isbi/train", strokes=True), load("isbi/test")
    own = measure("fernery", ours(images, {"strokes": strokes}), test, repeat=3)
    peer = measure("scikit-image", lambda: fit_peer(images, unpainted_as_void(strokes), None), test)
    compare("ISBI from strokes", own, peer)


def scribbles(truth, seed):
    """Four wandering lines for each class, 3 pixels wide and up to 60 long."""
    rng, strokes = np.random.default_rng(seed), np.zeros_like(truth)
    for value in np.setdiff1d(truth, [VOID]):
        inside, ink = truth == value, np.zeros(truth.shape, np.uint8)
        for place in rng.permutation(np.argwhere(inside))[:4].astype(float):
            heading = rng.uniform(0, 2 * np.pi)
            for _ in range(60):
                ink[tuple(place.astype(int))] = 1
                headings = heading + rng.normal(0, 0.2) + np.array([0, 0.5, -0.5, 1, -1, 1.5, -1.5])
                for angle, ahead in zip(
                    headings, place + np.c_[np.sin(headings), np.cos(headings)], strict=True
                ):
                    if ahead.min() >= 0 and (ahead < truth.shape).all() and inside[tuple(ahead.astype(int))]:
                        place, heading = ahead, angle
                        break
        strokes[inside & (cv2.dilate(ink, np.ones((3, 3), np.uint8)) > 0)] = value
    return strokes


def painted_stack(seed):
    """(three slices, their strokes), (four others, their classes)."""
    volume, classes = (tifffile.imread(harness.data(f"vnc/{name}.tif")) for name in ("volume", "classes"))
    painted = [2, 5, 8]
    strokes = [scribbles(classes[z], [seed, z]) for z in painted]
    return (list(volume[painted]), strokes), (list(volume[12:19:2]), list(classes[12:19:2]))


def stack():
    own, peer = [], []
    for (images, strokes), test in map(painted_stack, range(3)):
        own.append(measure("", ours(images, {"strokes": strokes}), test, repeat=2)[1:])
        peer.append(measure("", partial(fit_peer, images, unpainted_as_void(strokes), None), test)[1:])
    means = np.mean(own, axis=0), np.median(peer, axis=0)
    means[1][:3] = np.mean(peer, axis=0)[:3]  # the median leaves the peer's imports out of its time
    compare(
        "Four classes of a stack from strokes, over three seeds",
        ["fernery", *means[0]],
        ["scikit-image", *means[1]],
    )


def trials(name):
    """(training images, a list of masks for each trial, (test images, their masks))."""
    if name == "MSRC":
        images, masks = load("msrc/train")
        return images, [masks], load("msrc/test")
    (images, _), test = painted_stack(0)
    return images, [unpainted_as_void(painted_stack(seed)[0][1]) for seed in range(3)], test


def network():
    from pixel_probe import features, fit

    rows = []
    for name, zooms, *settings in PROBES:
        images, labellings, (tests, truth) = trials(name)
        described = [features(image, zooms) for image in images]
        per_image = 150 if name == "MSRC" else None
        models = [fit(described, masks, labelled_places(masks, per_image), *settings) for masks in labellings]
        found = [[model(own) for model in models] for own in (features(image, zooms) for image in tests)]
        scores = [segmentation_scores(truth, labels, void=VOID) for labels in zip(*found, strict=True)]
        shares = np.mean([(own.accuracy, own.mean_class_accuracy, own.mean_iou) for own in scores], axis=0)
        rows.append([name, " and ".join(zooms), *100 * shares])
    harness.print_table("Pretrained features", ["", "", "global", "class average", "mean IoU"], rows)


def network_speed():
    """The networks alone, without their linear model, against fernery's whole prediction."""
    from networks import PRECISIONS
    from pixel_probe import features

    rows = []
    for name, zooms, *_ in PROBES:
        images, (masks, *_), (tests, _) = trials(name)
        labels = {"masks": masks} if name == "MSRC" else {"strokes": painted_stack(0)[0][1]}
        predict = ours(images, labels)()
        ways = [partial(features, zooms=zooms, precision=precision) for precision in PRECISIONS]
        sample = tests[::PEER_TIMED_IMAGES]
        own, *theirs = harness.milliseconds([lambda image, f=predict: f([image]), *ways], sample)
        rows.append([name, " and ".join(zooms), own, *theirs, min(theirs) / own])
    harness.print_table("An image, ms", ["", "", "fernery", *PRECISIONS, "ratio to the fastest"], rows)


def light():
    def read(part):
        paths = sorted(harness.data(f"nuclei/{part}/images").iterdir())
        objects = [fernery.read_image(path.parents[1] / "objects" / path.name, raw=True) for path in paths]
        return list(map(fernery.read_image, paths)), [np.uint8(numbers > 0) for numbers in objects]

    (images, masks), (test, truth), rows = read("train"), read("test"), []
    changes = [test, [image // 2 for image in test], [np.minimum(image, 235) + 20 for image in test]]
    for first in (0, 6, 12):
        model = fernery.Segmenter(n_jobs=1).fit(images[first : first + 6], masks[first : first + 6])
        rows.append([f"{first} to {first + 5}", *(100 * model.score(changed, truth) for changed in changes)])
    harness.print_table(
        "Mean IoU of nuclei", ["training images", "unchanged", "half the gain", "20 levels brighter"], rows
    )


def commutators():
    """The test images and their masks, dealt in turn to training and testing."""
    root = harness.data("inspection/commutator")
    good, bad = (
        [cv2.imread(str(p), 0) for p in sorted((root / "test" / part).iterdir())]
        for part in ("good", "defect")
    )
    masks = [np.zeros_like(image) for image in good]
    masks += [np.uint8(cv2.imread(str(p), 0) > 0) for p in sorted((root / "ground_truth/defect").iterdir())]
    return [((good + bad)[first::2], masks[first::2]) for first in (0, 1)]


def cracks():
    train, (images, masks) = commutators()
    found = fernery.Segmenter(n_jobs=1).fit(*train).predict(images)
    pairs = list(zip(found, masks, strict=True))
    marked = [labels.any() for labels, mask in pairs if not mask.any()]
    touched = [(labels & mask).any() for labels, mask in pairs if mask.any()]
    row = [
        100 * segmentation_scores(masks, found).iou[1],
        *(f"{sum(each)} of {len(each)}" for each in (marked, touched)),
    ]
    harness.print_table(
        "Cracks from masks", ["the crack's IoU", "good parts marked", "cracks touched"], [row]
    )


def parts():
    """Mean IoU when every stage has only its forest or only its networks, the other's power being 0."""
    sets = {
        "ISBI, strokes": (*load("isbi/train", strokes=True), "strokes", load("isbi/test")),
        "stack, strokes": (*painted_stack(0)[0], "strokes", painted_stack(0)[1]),
        "cracks, masks": (*commutators()[0], "masks", commutators()[1]),
        "MSRC, masks": (*load("msrc/train"), "masks", load("msrc/test")),
    }
    rows = []
    for name, (images, labels, kind, test) in sets.items():
        fit = ours(images, {kind: labels})
        rows.append([name, measure("", fit, test)[3]])
        for silent in (1, 0):
            with silenced(silent):
                rows[-1].append(measure("", fit, test)[3])
    harness.print_table(
        "What each learner adds", ["mean IoU", "both", "forest alone", "networks alone"], rows
    )


@contextmanager
def silenced(kind):
    """Training finds one kind of evidence blank, so the rest is fitted without it, and its power is 0."""
    fit, store = refinement.fit_fusion, refinement._archive

    def without(evidence, **more):
        return fit(evidence * (np.arange(len(evidence)) != kind)[:, None, None], **more)

    def zeroed(*arguments):
        archive = store(*arguments)
        archive["weights"] = archive["weights"] * (np.arange(6) != kind)
        return archive

    with patch.object(refinement, "fit_fusion", without), patch.object(refinement, "_archive", zeroed):
        yield


def best():
    for name, strokes in (("isbi", True), ("msrc", False)):
        images, masks = load(f"{name}/train", strokes)
        fit = ours(images, {"strokes" if strokes else "masks": masks}, preset="best")
        show(name.upper(), [measure("best", fit, load(f"{name}/test"))])


def paper():
    """Its two claims. They are run on a lattice of 4 pixels, which costs a sixteenth as much to predict."""
    (images, masks), test = load("msrc/train"), load("msrc/test")
    studies = {"paper": {}, "plain tests": {"combined_tests": False}}
    studies |= {f"{count} candidates": {"n_candidates": count} for count in (1, 5, 10, 40)}
    fits = {
        name: ours(images, {"masks": masks}, preset="paper", step=4, **more) for name, more in studies.items()
    }
    show("The published method on MSRC", [measure(name, fit, test) for name, fit in fits.items()])


def predict_mosaic(model, tile, side):
    image = np.pad(tile, [(0, side - extent) for extent in tile.shape], "symmetric")
    before = harness.peak_megabytes()
    (labels,), seconds = harness.timed(lambda: model.predict([image]), clock=time.process_time)
    return seconds, harness.peak_megabytes() - before - labels.nbytes / 2**20


def large():
    images, strokes = load("isbi/train", strokes=True)
    model, rows = fernery.Segmenter(n_jobs=1).fit(images, strokes=strokes), []
    for side in (2048, 4096, 8192):
        seconds, megabytes = harness.in_new_process(predict_mosaic, model, images[0], side)[0]
        rows.append([f"{side} x {side}", seconds, 1e9 * seconds / side**2, megabytes])
    harness.print_table("Large images", ["pixels", "s", "ns a pixel", "MB beyond input and output"], rows)


if __name__ == "__main__":
    named = msrc, isbi, stack, light, cracks, large, parts, best, paper, network, network_speed
    every = {part.__name__: part for part in named}
    for name in [name for name in sys.argv[1:] if name != "full"] or list(every)[:6]:
        every[name]()
