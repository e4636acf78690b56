"""Random ferns on tables."""

from heapq import merge
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import learn, tables
from fernery.arguments import choice, flag, number, whole
from fernery.ensemble.base import CRITERIA, NONZEROS, TableClassifier, class_names
from fernery.labels import encode_labels
from fernery.parallel import execution

_DEFAULTS = tables.FernsClassifierSettings()


class FernsClassifier(TableClassifier[tables.FernsClassifier]):
    """Random ferns (Özuysal, Fua and Lepetit, 2007) for a table with a row for each example.

    A fern is a fixed list of tests. Their outcomes make a code, and the fern counts how often each class
    showed each code. Learning only raises counts, so `partial_fit` can go on at any time. NaN is missing.

    n_estimators: the number of ferns.
    bits: the tests in each fern. The model holds n_estimators × 2**bits counts for each class.
    candidates: each test is the one of so many that adds most, by `criterion`, to the fern's earlier tests.
        1 gives random tests, and None the square root of the number of columns, but at least 10.
    combine: "average" takes the mean of the ferns' posteriors, and "bayes" the product of their likelihoods.
    prior: the Dirichlet prior of "bayes": what is added to every count.
    balanced: whether the classes are taken to be equally likely, rather than as common as in training.
    tests, nonzeros, column_groups: as for `ForestClassifier`.
    """

    kind = "ferns"
    _native_type = tables.FernsClassifier

    def __init__(
        self,
        n_estimators: int = _DEFAULTS.ferns.ferns,
        *,
        bits: int = _DEFAULTS.ferns.bits,
        candidates: int | None = None,
        criterion: str = _DEFAULTS.ferns.criterion.name,
        combine: str = "bayes" if _DEFAULTS.rule.bayes else "average",
        prior: float = _DEFAULTS.rule.prior,
        balanced: bool = _DEFAULTS.rule.balanced,
        tests: str = "axis",
        nonzeros: int = NONZEROS,
        column_groups: ArrayLike | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.bits = bits
        self.candidates = candidates
        self.criterion = criterion
        self.combine = combine
        self.prior = prior
        self.balanced = balanced
        self.tests = tests
        self.nonzeros = nonzeros
        self.column_groups = column_groups
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Chooses the tests and counts the rows, forgetting any earlier ones."""
        return self._start(X, y, None)

    def partial_fit(self, X: Any, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Counts more rows, which may be of new classes. `classes` may name some before any row shows them.

        The first call chooses the tests and fixes the settings, so give it a fair sample of the rows. The
        later batches give the same model in any order.
        """
        if not self.__sklearn_is_fitted__():
            return self._start(X, y, classes)
        table = self._known_table(X)
        known = _united(self.classes_, classes)
        united, labels = self._labels_among(known, y, len(table))
        native = self._native.updated(table, labels, class_names(united), execution(self.n_jobs))
        return self._install(native, united, self._column_notes())

    def _start(self, X: Any, y: ArrayLike, classes: ArrayLike | None) -> Self:
        table, notes = self._new_table(X)
        united, labels = self._labels_among(
            None if classes is None else encode_labels(classes)[0], y, len(table)
        )
        settings = self._native_settings(table.shape[1])
        native = tables.FernsClassifier.fit(
            table, labels, class_names(united), None, settings, execution(self.n_jobs)
        )
        return self._install(native, united, notes)

    def _labels_among(
        self, known: NDArray[Any] | None, y: ArrayLike, rows: int
    ) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """(the known classes and those of y, each label's index among them)."""
        seen, labels = self._labels(y, rows)
        united = seen if known is None else _united(known, seen)
        index = {label: position for position, label in enumerate(united.tolist())}
        return united, np.array([index[label] for label in seen.tolist()])[labels]

    def _native_settings(self, columns: int) -> tables.FernsClassifierSettings:
        settings = tables.FernsClassifierSettings()
        self._set_tests(settings.tests, columns)
        ferns, rule = settings.ferns, settings.rule
        ferns.ferns = whole("n_estimators", self.n_estimators, 1, learn.MAX_FERNS)
        ferns.bits = whole("bits", self.bits, 1, learn.MAX_FERN_BITS)
        if self.candidates is not None:
            ferns.candidates = whole("candidates", self.candidates, 1)
        ferns.criterion = choice("criterion", self.criterion, CRITERIA)
        ferns.seed = self._seed()
        rule.bayes = choice("combine", self.combine, {"average": False, "bayes": True})
        rule.prior = number("prior", self.prior, 0, np.inf)
        rule.balanced = flag("balanced", self.balanced)
        return settings


def _united(known: NDArray[Any], more: ArrayLike | None) -> NDArray[Any]:
    """The known classes, in their order and type, with any others sorted in among them."""
    if more is None:
        return known
    old = known.tolist()
    new = sorted(set(encode_labels(more)[0].tolist()) - set(old))
    if old and new and len({_label_type(label) for label in old + new}) > 1:
        raise ValueError(
            f"the label {new[0]!r} is not of the same type as the classes so far, such as {old[0]!r}"
        )
    labels = list(merge(old, new))
    if known.dtype.kind in "iu" and new:
        if strays := [label for label in new if label % 1]:
            raise ValueError(f"the label {strays[0]!r} is not a whole number, as the classes so far are")
        limits = np.iinfo(known.dtype)
        fits = limits.min <= new[0] and new[-1] <= limits.max
        return np.array(labels, dtype=known.dtype if fits else np.int64)
    return np.array(labels, dtype=object if known.dtype == object else None) if new else known


def _label_type(label: Any) -> type:
    """Whole numbers and floats may mix."""
    return next((kind for kind in (str, bytes, bool) if isinstance(label, kind)), float)
