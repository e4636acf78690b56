"""The forest on tables, beside other forests and gradient boosting.

bench/run ensemble [speed] [boosting] [accuracy] [scaling]
"""

import argparse
import math
import pickle
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import fernery
import harness
from fernery.ensemble import FernsClassifier, ForestClassifier

COSTS = ["", "accuracy", "fit, s", "µs a row in a batch", "µs for one row", "model, MB"]


def generated(train, test, columns, **shape):
    X, y = make_classification(train + test, columns, random_state=0, **shape)
    return X[:train], X[train:], y[:train], y[train:]


def standard(train=50_000):
    return generated(train, 10_000, 50, n_informative=20, n_classes=5)


def halves(X, y):
    return train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)


def descriptors():
    """PHOG of the first 30 classes of Caltech-101."""
    folders = sorted(harness.data("caltech101").iterdir())[:30]
    paths = [path for folder in folders for path in sorted(folder.iterdir())]
    return halves(np.array([fernery.features.phog(path) for path in paths]), [p.parent.name for p in paths])


SETS = {
    "standard": standard,
    "digits": lambda: halves(*load_digits(return_X_y=True)),
    "wide": partial(
        generated, 400, 4000, 5000, n_informative=15, n_redundant=100, n_classes=3, class_sep=1.5
    ),
    "imbalanced": partial(generated, 10_000, 10_000, 30, n_informative=10, n_classes=3, weights=[0.95, 0.04]),
    "many classes": partial(
        generated, 8000, 8000, 40, n_informative=20, n_classes=100, n_clusters_per_class=1, class_sep=1.5
    ),
    "descriptors": descriptors,
}


def measure(fit, predict, X, y):
    """(model, [accuracy in percent, seconds to fit, µs a row in a batch, µs for one row])."""
    model, seconds = fit()
    labels, batch = harness.timed(lambda: predict(model, X), 3)
    one = np.median([harness.timed(partial(predict, model, X[i : i + 1]))[1] for i in range(100)])
    return model, [f"{100 * np.mean(labels == y):.2f}", seconds, 1e6 * batch / len(X), float(1e6 * one)]


def measure_estimator(model, train, X, labels, y, repeat=1):
    fit = partial(harness.timed, lambda: model.fit(train, labels), repeat)
    _, figures = measure(fit, lambda model, rows: model.predict(rows), X, y)
    return [*figures, len(pickle.dumps(model)) / 1e6]


def measure_ydf(train, X, labels, y):
    import ydf

    ydf.verbose(0)
    learner = ydf.RandomForestLearner(
        label="y", num_trees=100, max_depth=-1, min_examples=1, num_threads=1, compute_oob_performances=False
    )
    fit = partial(harness.timed, lambda: learner.train({"x": train, "y": labels}))
    model, figures = measure(
        fit, lambda model, rows: model.predict_class({"x": rows}, num_threads=1).astype(int), X, y
    )
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        return [*figures, sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e6]


def speed():
    data = standard()
    ours = measure_estimator(ForestClassifier(n_jobs=1), *data, repeat=2)
    two = measure_estimator(ForestClassifier(n_jobs=2), *data, repeat=2)
    peer = measure_estimator(RandomForestClassifier(random_state=0), *data)
    rows = [
        ["fernery", *ours],
        ["fernery, two threads", *two],
        ["scikit-learn", *peer],
        ["YDF", *measure_ydf(*data)],
        ["scikit-learn / fernery", None, *(a / b for a, b in zip(peer[1:], ours[1:], strict=True))],
    ]
    harness.print_table("100 full trees on 50,000 × 50", COSTS, rows)


def boosting():
    """scikit-learn's gradient boosting as it comes, and with five times the rounds."""
    data = standard()
    rows = [["fernery", *measure_estimator(ForestClassifier(n_jobs=1), *data, repeat=2)]]
    with threadpool_limits(1):
        for rounds in 100, 500:
            model = HistGradientBoostingClassifier(max_iter=rounds, random_state=0)
            rows.append([f"boosting, up to {rounds} rounds", *measure_estimator(model, *data)])
    harness.print_table("Gradient boosting on 50,000 × 50", COSTS, rows)


def accuracy(seeds=3):
    makers = [
        RandomForestClassifier,
        ForestClassifier,
        partial(ForestClassifier, tests="linear"),
        FernsClassifier,
    ]
    rows = []
    for name, load in SETS.items():
        train, X, labels, y = load()
        scores, seconds = np.zeros((2, len(makers), seeds))
        for index, seed in np.ndindex(scores.shape):
            model = makers[index](n_jobs=1, random_state=seed)
            _, seconds[index, seed] = harness.timed(partial(model.fit, train, labels))
            scores[index, seed] = 100 * model.score(X, y)
        cells = [f"{row.mean():.2f} ± {row.std(ddof=1):.2f}" for row in scores]
        rows.append([name, "{:,} × {:,}".format(*train.shape), *cells, seconds[0].sum() / seconds[1].sum()])
    header = [
        "set",
        "training size",
        "scikit-learn",
        "forest",
        "linear tests",
        "ferns",
        "forest fits faster by",
    ]
    harness.print_table(f"Accuracy over {seeds} seeds", header, rows)


def fit_saved(path):
    """(seconds, megabytes that the fit added to the peak)."""
    with np.load(path) as saved:
        X, y = saved["X"], saved["y"]
    ForestClassifier(1).fit(X[:100], y[:100])
    before = harness.peak_megabytes()
    _, seconds = harness.timed(lambda: ForestClassifier(n_jobs=1).fit(X, y))
    return seconds, harness.peak_megabytes() - before


def scaling():
    X, _, y, _ = standard(500_000)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (5000, 50_000, 500_000):
            np.savez(Path(folder) / "rows.npz", X=X[:count], y=y[:count])
            (seconds, megabytes), _, _ = harness.in_new_process(fit_saved, Path(folder) / "rows.npz")
            rows.append([f"{count:,}", seconds, 1e9 * seconds / (count * math.log2(count)), megabytes])
    harness.print_table("More rows", ["rows", "fit, s", "ns / (n log₂ n)", "added memory, MB"], rows)


if __name__ == "__main__":
    parts = {"speed": speed, "boosting": boosting, "accuracy": accuracy, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", type=lambda name: parts[name])
    for part in parser.parse_args().parts or parts.values():
        part()
