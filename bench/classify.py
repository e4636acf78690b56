"""The classifier beside VLFeat and pretrained networks: bench/run classify [SECTION...].

With no section, `accuracy` and `speed`.
`resnet`, `dinov2`, `dinov2_turned` and `network_speed` need `bench/run --networks`.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

import fernery
from fernery import Classifier, _core
from fernery._core.classify import search_windows
from fernery.boxes import box_iou
from fernery.evaluation import calibration_error, mean_class_rate, repeated_splits, split_per_class
from harness import in_new_process, milliseconds, print_table, timed
from picture_sets import cluttered, folder, shrunk, textures, turned, write_views

PROTOCOLS = {"caltech101": 30, "flowers17": 20, "plankton": 20}
PHOTOGRAPHS = "caltech101", "flowers17"

cpu_timed = partial(timed, clock=time.process_time)


def split(name, seed=0):
    """(training paths, their labels, test paths, their labels)."""
    paths, labels = folder(name)
    train, test = split_per_class(labels, PROTOCOLS[name], seed)
    return paths[train], labels[train], paths[test], labels[test]


def judge(model, images, labels):
    """(mean per-class rate in percent, calibration error, boxes)."""
    probabilities, boxes = model.classify(images)
    predicted = model.classes_[probabilities.argmax(axis=1)]
    return (
        100 * mean_class_rate(labels, predicted),
        calibration_error(probabilities, predicted == labels),
        boxes,
    )


def scores_alone(model):
    """The same model, answering from its standardised ridge scores with no say for the ferns or forest."""
    archive = model.to_archive().copy()
    archive["stacked/stack/posterior_weight"] = np.float32(0)
    return Classifier.from_archive(archive)


def accuracy(names=PHOTOGRAPHS, seeds=range(3), **settings):
    rows = []
    for name in names:
        results = []
        for seed in seeds:
            train, labels, *test = split(name, seed)
            model = Classifier(**settings).fit(train, labels)
            alone = judge(scores_alone(model), *test)[0] if not settings else np.nan
            results.append([*judge(model, *test)[:2], 100 * model.cv_score_, alone, model.any_angle_])
        rates, errors, estimates, alone, turned_splits = np.transpose(results)
        each = ", ".join(f"{rate:.1f}" for rate in rates)
        rows.append(
            [name, each, rates.mean(), alone.mean(), estimates.mean(), errors.max(), int(turned_splits.sum())]
        )
    header = [
        "",
        "splits",
        "mean",
        "without the ferns",
        "cv_score_",
        "worst calibration error",
        "chose any angle",
    ]
    print_table(f"Accuracy of {Classifier(**settings)!r}", header, rows)


def upright_to_turned(seed):
    """Every fifth Caltech class: (upright training paths, labels, test images at random angles, labels)."""
    paths, labels = folder("caltech101")
    kept, rng = np.isin(labels, np.unique(labels)[1::5]), np.random.default_rng(seed)
    paths, labels = paths[kept], labels[kept]
    train, test = split_per_class(labels, 20, seed)
    return (
        paths[train],
        labels[train],
        [turned(path, rng.uniform(0, 360)) for path in paths[test]],
        labels[test],
    )


def any_angle(seeds=range(3)):
    accuracy(["plankton"], seeds)
    accuracy(["plankton"], seeds, preset="best", size_cue=True)
    results = {False: [], True: []}
    for seed in seeds:
        train, labels, *test = upright_to_turned(seed)
        for flag, found in results.items():
            model, seconds = cpu_timed(partial(Classifier(any_angle=flag, n_jobs=1).fit, train, labels))
            found.append([judge(model, *test)[0], seconds])
    rows = [[f"any_angle={flag}", *np.mean(found, axis=0)] for flag, found in results.items()]
    print_table("Trained upright, tested at random angles", ["", "rate", "fit (s)"], rows)


def network_descriptors(network, name, turns):
    from networks import DESCRIPTORS

    images = map(fernery.read_image, folder(name)[0])
    return np.array([DESCRIPTORS[network](np.rot90(image, turns).copy()) for image in images])


def network_rates(network, name, views=1):
    """Ridge regression on descriptors, each the mean over `views` quarter turns, for splits 0 to 2."""
    from sklearn.linear_model import RidgeClassifierCV
    from sklearn.preprocessing import normalize

    from networks import kept_on_disk

    rows = normalize(sum(kept_on_disk(network_descriptors)(network, name, turns) for turns in range(views)))
    labels, rates = folder(name)[1], []
    for seed in range(3):
        train, test = split_per_class(labels, PROTOCOLS[name], seed)
        model = RidgeClassifierCV(np.logspace(-3, 1, 9)).fit(rows[train], labels[train])
        rates.append(100 * mean_class_rate(labels[test], model.predict(rows[test])))
    return rates


def network_accuracy(network, names, views=1):
    rates = {name: network_rates(network, name, views) for name in names}
    rows = [[name, ", ".join(f"{rate:.1f}" for rate in own), np.mean(own)] for name, own in rates.items()]
    print_table(f"{network} and ridge regression; views an image: {views}", ["", "splits", "mean"], rows)


def resnet():
    network_accuracy("ResNet-18", PROTOCOLS)


def dinov2():
    network_accuracy("DINOv2-small", ["plankton", "flowers17"])


def dinov2_turned():
    network_accuracy("DINOv2-small", ["plankton"], views=4)


def network_speed():
    """From a file to its label, or to a network's descriptor of one view."""
    from networks import DESCRIPTORS, PRECISIONS

    def describe(network, precision, path):
        return DESCRIPTORS[network](fernery.read_image(path), precision)

    peers, columns = [(network, precision) for network in DESCRIPTORS for precision in PRECISIONS], []
    names = "plankton", "flowers17"
    for name in names:
        train, labels, test, _ = split(name)
        model = Classifier(n_jobs=1).fit(train, labels)
        ways = [lambda path, model=model: model.predict([path]), *(partial(describe, *own) for own in peers)]
        times = milliseconds(ways, test[:: len(test) // 8])
        columns += [times, times / times[0]]
    header = ["", *(title for name in names for title in (name, "× fernery's"))]
    rows = zip(["fernery", *map(", ".join, peers)], *columns, strict=True)
    print_table("An image, from its file (ms)", header, rows)


def open_sets(seeds=range(3)):
    """Models of 2 and of 8 classes, shown new images of those and images of the same set's other classes."""
    rows = []
    for name, count in ((name, count) for name in PROTOCOLS for count in (2, 8)):
        (paths, labels), results = folder(name), []
        for seed in seeds:
            known = np.isin(labels, np.random.default_rng(seed).permutation(np.unique(labels))[:count])
            train, test = split_per_class(labels[known], 15, seed)
            model = Classifier().fit(paths[known][train], labels[known][train])
            answers = model.assess([*paths[known][test], *paths[~known][:: (~known).sum() // 100]])
            is_known, sure = (
                np.arange(len(answers.boxes)) < len(test),
                answers.probabilities.max(axis=1) > 0.8,
            )
            results.append(
                [roc_auc_score(is_known, answers.familiarity), sure[~is_known].mean(), sure[is_known].mean()]
            )
        rows.append([f"{name}, {count} classes", *100 * np.mean(results, axis=0)])
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    print_table("Strangers (%)", ["", "AUROC of familiarity", "unknown over 0.8", "known over 0.8"], rows)


def large_jpeg():
    """A mosaic of photographs at their own size, and one photograph enlarged, with a camera's noise."""
    paths, labels = folder("flowers17")
    model, rows = Classifier(n_jobs=1).fit(paths[::8], labels[::8]), []
    tiles = np.array([cv2.resize(cv2.imread(path), (250, 200)) for path in paths[:240]])
    noise = np.random.default_rng(0).normal(0, 2, (3000, 4000, 1)).astype(np.float32)
    pictures = {
        "one photograph": (cv2.resize(tiles[0], (4000, 3000), interpolation=cv2.INTER_CUBIC) + noise).clip(
            0, 255
        ),
        "a mosaic": np.vstack([np.hstack(row) for row in np.split(tiles, 15)]),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, picture in pictures.items():
            path = Path(scratch) / "large.jpg"
            cv2.imwrite(str(path), picture.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 90])
            runs = partial(cv2.imread, str(path)), partial(model.predict, [path])
            decode, ours = 1e3 * np.min([[cpu_timed(run)[1] for run in runs] for _ in range(7)], axis=0)
            rows.append([name, path.stat().st_size / 1e6, decode, ours, ours / decode])
    print_table(
        "A 12-megapixel JPEG", ["", "MB", "OpenCV's decode (ms)", "file to label (ms)", "ratio"], rows
    )


def peer_for(paths):
    from vlfeat import FisherPipeline

    return FisherPipeline([fernery.read_image(path) for path in paths[:: max(1, len(paths) // 60)]])


def peer():
    """VLFeat's accuracy, which takes it a quarter of an hour."""
    rows = []
    for name in PHOTOGRAPHS:
        train, labels, test, truth = split(name)
        model = peer_for(train).fit(map(fernery.read_image, train), labels)
        rows.append([name, 100 * mean_class_rate(truth, model.predict(map(fernery.read_image, test)))])
    print_table("VLFeat's accuracy", ["", "split 0"], rows)


def fit_and_save(paths, labels, n_jobs, path):
    Classifier(n_jobs=n_jobs).fit(paths, labels).save(path)


def speed():
    import vlfeat

    train, labels, test, _ = split("caltech101")
    few = np.isin(labels, np.unique(labels)[1:4]) & (np.arange(len(labels)) % 30 < 20)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "model.fern"
        small = min(in_new_process(fit_and_save, train[few], labels[few], 1, file)[1] for _ in range(3))
        _, two_threads, peak = in_new_process(fit_and_save, train, labels, 2, file)
        _, one_thread, _ = in_new_process(fit_and_save, train, labels, 1, file)
        model, megabytes = fernery.load(file).set_params(n_jobs=1), file.stat().st_size / 1e6

    sample, pipeline = test[::30], peer_for(train)
    images = [fernery.read_image(path) for path in sample]
    peer_ms = 1e3 * timed(lambda: [pipeline.describe(image) for image in images])[1] / len(sample)
    our_ms = 1e3 * timed(lambda: [model.predict([path]) for path in sample], 3)[1] / len(sample)
    peer_fit = peer_ms * len(train) / 1e3

    greys = [image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in images[::3]]
    peer_ns, our_ns = (
        1e9 * seconds / count
        for sift in (vlfeat.dense_sift, fernery.features.dense_sift)
        for count, seconds in [timed(lambda sift=sift: sum(len(sift(grey)[0]) for grey in greys), 2)]
    )
    cosines = [
        (vlfeat.dense_sift(grey)[0] * fernery.features.dense_sift(grey)[0]).sum(axis=1) for grey in greys
    ]
    print_table(
        "Speed on Caltech-101",
        ["", "VLFeat", "fernery", "ratio"],
        [
            ["an image: described; from file to label (ms)", peer_ms, our_ms, peer_ms / our_ms],
            ["3,060 files: described; the whole fit (s)", peer_fit, one_thread, peer_fit / one_thread],
            ["the fit on two threads, against one (s)", None, two_threads, one_thread / two_threads],
            ["a dense SIFT descriptor (ns)", peer_ns, our_ns, peer_ns / our_ns],
            ["its median cosine to VLFeat's", None, f"{np.median(np.concatenate(cosines)):.4f}", None],
            ["peak memory of the fit (MB)", None, peak, None],
            ["model file (MB)", None, megabytes, None],
            ["the fit on 3 classes of 20, with its imports (s)", None, small, None],
        ],
    )


def kernels():
    """The byte product is the hottest kernel. This times it in the shapes that it is used in."""
    from fernery.features.fisher import learn_encoder

    rng, rows = np.random.default_rng(0), []
    long = rng.integers(1, 128, (1536, 32768), np.uint8), np.ones((1536, 1), np.float32), [32768]
    other = long[0].copy(), *long[1:]
    local = rng.integers(0, 128, (6600, 128), np.uint8)
    projection, points = _core.describe.Projection(learn_encoder(local, 4, 64, 0)), local[:, :64].copy()
    work = {
        "Gram matrix": (
            1536**2 * 32768,
            2,
            lambda: _core.describe.gram(long, other, [1], _core.Execution(1)),
        ),
        "projection": (6600 * 128 * 64, 50, lambda: projection.apply(local)),
        "nearest word": (6600 * 64 * 128, 50, lambda: _core.describe.nearest_words(points[:128], points)),
    }
    for level in _core.simd_levels():
        _core.set_simd_level(level)
        rows.append([level, *(count / timed(run, repeat)[1] / 1e9 for count, repeat, run in work.values())])
    print_table("Billions of byte multiply-adds a second", ["level", *work], rows)


def robustness():
    """Beside VLFeat, on data unlike that which the defaults were chosen on."""
    from vlfeat import FisherPipeline

    def compare(name, train, labels, tests, truth):
        models = (
            FisherPipeline(train[:: len(train) // 60]).fit(train, labels),
            Classifier().fit(train, labels),
        )
        for change, images in tests.items():
            rows.append(
                [name + change, *(100 * mean_class_rate(truth, model.predict(images)) for model in models)]
            )

    rows, (images, labels) = [], textures()
    train, test = split_per_class(labels, 10, 0, 10)
    compare(
        "grey patches of 40 scenes, 10 a class",
        images[train],
        labels[train],
        {"": images[test]},
        labels[test],
    )
    paths, labels = folder("caltech101")
    chosen = np.isin(labels, np.unique(labels)[3::6])
    train, test = split_per_class(labels[chosen], 15, 0, 12)
    greys = [cv2.imread(path, cv2.IMREAD_GRAYSCALE) for path in paths[chosen]]
    tests = {f", objects at {share:.0%}": [shrunk(greys[i], share) for i in test] for share in (1, 0.7, 0.5)}
    compare(
        "17 Caltech classes in grey",
        [greys[i] for i in train],
        labels[chosen][train],
        tests,
        labels[chosen][test],
    )
    print_table("Other kinds of data", ["mean per-class rate", "VLFeat", "fernery"], rows)


def regions():
    rows = []
    for feather, seeds in (0, range(3)), (12, [0]):
        images, labels, boxes = cluttered(feather)
        for name, roi, known in (
            ("whole images", False, False),
            ("roi=True", True, False),
            ("boxes=", True, True),
        ):
            results = []
            for seed in seeds:
                train, test = split_per_class(labels, 20, seed)
                model = Classifier(roi=roi).fit(images[train], labels[train], boxes[train] if known else None)
                (rate, _, found), seconds = timed(
                    lambda m=model, t=test, x=images, y=labels: judge(m.set_params(n_jobs=1), x[t], y[t])
                )
                learned = box_iou(model.regions_, boxes[train]).diagonal().mean() if roi else np.nan
                results.append(
                    [
                        rate,
                        100 * model.cv_score_,
                        learned,
                        box_iou(found, boxes[test]).diagonal().mean(),
                        1e3 * seconds / len(test),
                    ]
                )
            rows.append([name + (", faded in, split 0" if feather else ""), *np.mean(results, axis=0)])
    header = ["", "rate", "estimate at training", "IoU of training regions", "IoU at test", "ms an image"]
    print_table(f"Objects in clutter, {len(search_windows())} windows", header, rows)


def caltech_regions():
    train, labels, test, truth = split("caltech101")
    rows = []
    for roi in False, True:
        model, seconds = timed(lambda roi=roi: Classifier(roi=roi).fit(train, labels))
        rate, error, _ = judge(model, test, truth)
        each = timed(lambda model=model: model.set_params(n_jobs=1).predict(test[::10]), 2)[1] / len(
            test[::10]
        )
        rows.append([f"roi={roi}", rate, error, seconds, 1e3 * each])
    print_table(
        "Regions on Caltech-101, split 0", ["", "rate", "calibration error", "fit (s)", "ms an image"], rows
    )


def best():
    paths, labels = folder("caltech101")
    rows = [
        [count, str(repeated_splits(Classifier("best"), paths, labels, per_class=count, keep_copies=True))]
        for count in (30, 15)
    ]
    print_table('preset="best" on Caltech-101', ["images a class", "splits 0-9"], rows)


def presets():
    train, labels, test, truth = split("caltech101")
    rows = []
    for settings in {}, {"learner": "forest"}, {"preset": "best"}:
        model, seconds = timed(lambda settings=settings: Classifier(**settings).fit(train, labels))
        each = timed(lambda model=model: model.set_params(n_jobs=1).predict(test[::10]))[1] / len(test[::10])
        size = len(model.to_archive().to_bytes()) / 1e6
        rows.append(
            [
                repr(Classifier(**settings)),
                judge(model.set_params(n_jobs=None), test, truth)[0],
                seconds,
                1e3 * each,
                size,
            ]
        )
    print_table("Presets on Caltech-101, split 0", ["", "rate", "fit (s)", "ms an image", "MB"], rows)


def update():
    train, labels, *test = split("caltech101")
    new = np.isin(labels, np.unique(labels)[4::10])
    saved = Classifier(updatable=True).fit(train[~new], labels[~new]).to_archive()
    old = Classifier.from_archive(saved).set_params(n_jobs=1)
    rows = []
    for name, work in [
        ("a fresh fit on 102 classes", lambda: Classifier(n_jobs=1).fit(train, labels)),
        ("10 classes added to 92", lambda: old.partial_fit(train[new], labels[new])),
    ]:
        model, seconds = timed(work)
        size = len(model.to_archive().to_bytes()) / 1e6
        rows.append([name, judge(model.set_params(n_jobs=None), *test)[0], seconds, size])
    print_table("Adding classes, Caltech-101 split 0", ["", "rate", "seconds on one thread", "MB"], rows)


def fit_large(paths, labels, exact):
    from fernery.classify import block_solver

    if exact:
        block_solver.MOST_EXACT = len(paths)
    return Classifier().fit(paths, labels)


def large():
    """Ten views of each of 30 photographs of 100 classes, tested on views of other photographs."""
    paths, labels = folder("caltech101")
    chosen = np.isin(labels, np.unique(labels)[2:])
    train, test = (np.flatnonzero(chosen)[part] for part in split_per_class(labels[chosen], 30, 0))
    with tempfile.TemporaryDirectory() as scratch:
        views = write_views(paths[train], 10, Path(scratch) / "train").reshape(-1, 10)
        unseen, rows = write_views(paths[test], 1, Path(scratch) / "test"), []
        for copies, solver in (1, "exact"), (10, "blocks"), (3, "exact"), (3, "blocks"):
            examples = views[:, :copies].ravel(), labels[train].repeat(copies)
            model, *costs = in_new_process(fit_large, *examples, solver == "exact")
            rows.append([f"{copies * len(train):,}", solver, judge(model, unseen, labels[test])[0], *costs])
    print_table("Large training sets", ["images", "solver", "rate", "fit (s)", "peak MB"], rows)


SECTIONS = {
    f.__name__: f
    for f in (
        accuracy,
        any_angle,
        resnet,
        dinov2,
        dinov2_turned,
        network_speed,
        open_sets,
        large_jpeg,
        speed,
        peer,
        kernels,
        robustness,
        regions,
        caltech_regions,
        best,
        presets,
        update,
        large,
    )
}

if __name__ == "__main__":
    for section in sys.argv[1:] or ["accuracy", "speed"]:
        if section not in SECTIONS:
            sys.exit(f"the sections are {', '.join(SECTIONS)}")
        SECTIONS[section]()
