"""The protocol of the Caltech papers: n training images a class, over repeated random splits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery.evaluation.classification import mean_class_rate
from fernery.io.images import ImageLike, Images, anchored, image_list
from fernery.labels import encode_labels, number_groups, specimens_of
from fernery.parallel import ordered_map

__all__ = ["SplitScores", "repeated_splits", "split_per_class"]

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class SplitScores:
    """The mean per-class rate, from 0 to 1, of the split that each seed gave."""

    seeds: tuple[int, ...]
    rates: tuple[float, ...]
    copies: int = 0
    """How many images were found to repeat another, beyond those that were grouped."""

    @property
    def mean(self) -> float:
        """The mean over the splits."""
        return float(np.mean(self.rates))

    @property
    def deviation(self) -> float:
        """The sample standard deviation over the splits; NaN for a single one."""
        return float(np.std(self.rates, ddof=1)) if len(self.rates) > 1 else float("nan")

    def __str__(self) -> str:
        return f"{self.mean:.1%}" + (f" ± {100 * self.deviation:.1f}" if len(self.rates) > 1 else "")


def split_per_class(
    labels: ArrayLike, per_class: int, seed: int = 0, max_test: int | None = 50, *, groups: Any = None
) -> tuple[Indices, Indices]:
    """(training, test) indices: `per_class` images of each class, and at most `max_test` of its others.

    No test image shares one of `groups` with a training image.
    """
    if per_class < 1 or (max_test is not None and max_test < 1):
        raise ValueError(f"per_class and max_test must be at least 1, not {per_class} and {max_test}")
    classes, indices = encode_labels(labels)
    specimens = specimens_of(number_groups(groups, len(indices)))
    generator, turns = np.random.default_rng(seed), np.full(len(indices), len(indices))
    shuffled: list[Indices] = []
    # A specimen's turn is that of its first image to be drawn, and is the same in every class that it has.
    for index in range(len(classes)):
        members = generator.permutation(np.flatnonzero(indices == index))
        new = members[turns[specimens[members]] == len(indices)]
        np.minimum.at(turns, specimens[new], np.count_nonzero(indices < index) + np.arange(len(new)))
        shuffled.append(members[np.argsort(turns[specimens[members]], kind="stable")])
    train, test = np.concatenate([members[:per_class] for members in shuffled]), []
    for name, members in zip(classes.tolist(), shuffled, strict=True):
        test.append(members[~np.isin(specimens[members], specimens[train])][:max_test])
        if len(test[-1]) == 0:
            raise ValueError(
                f"the class {name!r} has {len(members)} images: training on {per_class} leaves no test"
                + (" of another specimen" if len(members) > per_class else "")
            )
    return train, np.sort(np.concatenate(test))


def repeated_splits(
    estimator: Any,
    images: Images,
    labels: ArrayLike,
    boxes: ArrayLike | None = None,
    *,
    per_class: int = 30,
    splits: int | Iterable[int] = 10,
    max_test: int | None = 50,
    groups: Any = None,
    keep_copies: bool = False,
) -> SplitScores:
    """Fits a copy of the estimator on each split, and scores it on that split's test images.

    `splits` is a count, for the seeds from 0 up, or the seeds themselves. `boxes` are used only in training.
    A specimen that `groups` names lies on one side of each split. If the estimator has `find_specimens`, as
    `Classifier` does, copies of training images are not tested on; `keep_copies` is for published protocols.
    Splits run one after another on all threads, or side by side on the workers of a joblib back end.
    """
    listed = image_list(images)
    classes, indices = encode_labels(labels, len(listed))
    seeds = tuple(range(splits) if isinstance(splits, int | np.integer) else splits)
    if not seeds:
        raise ValueError("splits must be at least 1")
    parts = [split_per_class(labels, per_class, seed, max_test, groups=groups) for seed in seeds]
    given = {"boxes": boxes, "groups": None if groups is None else np.asarray(groups, object)}
    columns = {name: np.asarray(values) for name, values in given.items() if values is not None}
    copies = 0
    if not keep_copies and hasattr(estimator, "find_specimens"):
        used = np.unique(np.concatenate([part for split in parts for part in split]))
        names, known = classes[indices[used]], None if groups is None else columns["groups"][used]
        found = estimator.find_specimens([listed[i] for i in used], names, groups=known)
        copies = len(np.unique(specimens_of(number_groups(known, len(used))))) - len(np.unique(found))
        for at, seed in enumerate(seeds):
            train, test = (np.searchsorted(used, part) for part in parts[at])
            test = test[~np.isin(found[test], found[train])]
            if len(np.unique(names[test])) < len(classes):  # so many copies that it must go by specimens
                train, test = split_per_class(names, per_class, seed, max_test, groups=found)
            parts[at] = used[train], used[test]
    score = partial(_score_split, estimator, Path.cwd(), listed, indices, columns)
    return SplitScores(seeds, tuple(ordered_map(score, parts, 1, "splits")), copies)


def _score_split(
    estimator: Any,
    folder: Path,
    images: Sequence[ImageLike],
    labels: NDArray[np.int32],
    columns: dict[str, NDArray[Any]],
    split: tuple[Indices, Indices],
) -> float:
    from sklearn.base import clone

    train, test = split
    images = [anchored(image, folder) for image in images]
    known = {name: values[train] for name, values in columns.items()}
    model = clone(estimator).fit([images[i] for i in train], labels[train], **known)
    return mean_class_rate(labels[test], model.predict([images[i] for i in test]))
