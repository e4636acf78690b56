"""The random forest on tables."""

import math
import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive, ModelError, learn, tables
from fernery.arguments import choice, count_or_share, flag, number, whole
from fernery.ensemble.base import CRITERIA, NONZEROS, TableClassifier, class_names
from fernery.parallel import execution

_DEFAULTS = tables.ForestClassifierSettings()
_FEW_DRAWS = 10
_MOST_DRAWS_A_ROW = 100
_SPLITTERS = {"best": learn.Thresholds.best, "random": learn.Thresholds.uniform}


class ForestClassifier(TableClassifier[tables.ForestClassifier]):
    """A random forest (Breiman, 2001) for a table with a row for each example. NaN is a missing value.

    Arguments that scikit-learn's `RandomForestClassifier` also has mean the same and have its defaults,
    except that `n_jobs` defaults to every core and `random_state` to 0. The others are:

    tests: "axis" compares one column with a threshold, and "linear" a weighted sum of `nonzeros` standardised
        columns. `max_features` is then the number of sums that a node tries.
    column_groups: a group name for each column. A linear test stays within one group.
    splitter: "best" searches for each candidate's threshold; "random" draws it, as in extra trees.
    voting: "soft" averages the trees' posteriors, and "hard" counts their votes.

    After `fit` it has `classes_`, `n_features_in_`, `feature_importances_`, `feature_names_in_` if X was a
    data frame, and `oob_score_` and `oob_decision_function_` if `oob_score` was set.
    """

    kind = "forest"
    _native_type = tables.ForestClassifier

    def __init__(
        self,
        n_estimators: int = _DEFAULTS.forest.trees,
        *,
        criterion: str = _DEFAULTS.forest.tree.criterion.name,
        max_depth: int | None = None,
        min_samples_split: float = _DEFAULTS.forest.tree.min_split,
        min_samples_leaf: float = _DEFAULTS.forest.tree.min_leaf,
        min_weight_fraction_leaf: float = _DEFAULTS.forest.tree.min_leaf_share,
        max_features: str | float | None = "sqrt",
        min_impurity_decrease: float = _DEFAULTS.forest.tree.min_gain,
        bootstrap: bool = _DEFAULTS.forest.bootstrap,
        oob_score: bool | Callable[[Any, Any], float] = False,
        class_weight: str | Mapping[Any, float] | None = None,
        max_samples: float | None = None,
        tests: str = "axis",
        nonzeros: int = NONZEROS,
        column_groups: ArrayLike | None = None,
        splitter: str = "best",
        voting: str = "soft",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.class_weight = class_weight
        self.max_samples = max_samples
        self.tests = tests
        self.nonzeros = nonzeros
        self.column_groups = column_groups
        self.splitter = splitter
        self.voting = voting
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grows the trees. With `bootstrap`, a row's weight is its chance of being drawn."""
        table, notes = self._new_table(X)
        classes, labels = self._labels(y, len(table))
        weights = self._weights(classes, labels, sample_weight)
        settings = self._native_settings(len(table), table.shape[1], weights)
        if weights is not None:
            weights = weights / weights.max()  # so that any scale fits in a float
        run = execution(self.n_jobs)
        native = tables.ForestClassifier.fit(table, labels, class_names(classes), weights, settings, run)
        if self.oob_score:
            posteriors = native.forest.out_of_bag(table, labels, weights, settings.forest, run)
            notes["out_of_bag/posteriors"] = posteriors
            notes["out_of_bag/score"] = np.float64(self._out_of_bag_score(posteriors, labels))
        return self._install(native, classes, notes)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """An (n, n_estimators) array of the leaf that each row reaches, numbered from 0 within each tree."""
        table = self._known_table(X)
        return self._native.apply(table, execution(self.n_jobs)).astype(np.intp)

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        """Says whether metadata routing gives `fit` the weights, or under what name it finds them."""
        return self._request_weights("fit", sample_weight)

    def _take(self, native: tables.ForestClassifier, notes: Archive) -> None:
        super()._take(native, notes)
        self.feature_importances_ = native.importances
        if "out_of_bag/score" in notes:
            score, posteriors = notes["out_of_bag/score"], notes["out_of_bag/posteriors"]
            if score.size != 1 or posteriors.shape[1:] != (self.n_classes_,):
                raise ModelError("the model is damaged: out_of_bag has the wrong shape")
            self.oob_score_, self.oob_decision_function_ = score.item(), posteriors.astype(np.float64)

    def _out_of_bag_score(self, posteriors: NDArray[np.float32], labels: NDArray[np.int32]) -> float:
        judged = posteriors.any(axis=1)
        if not judged.all():
            message = f"{np.sum(~judged)} rows were in every tree's sample, so oob_score_ leaves them out"
            warnings.warn(message, stacklevel=3)
        if not judged.any():
            return math.nan
        truth, predicted = labels[judged], posteriors[judged].argmax(axis=1)
        return float(
            self.oob_score(truth, predicted) if callable(self.oob_score) else np.mean(truth == predicted)
        )

    def _weights(
        self, classes: NDArray[Any], labels: NDArray[np.int32], sample_weight: ArrayLike | None
    ) -> NDArray[np.float64] | None:
        """Sample weights times class weights, or None for all ones."""
        by_class = self.class_weight
        if not isinstance(by_class, Mapping):
            each_tree = None if self.bootstrap else "balanced"
            by_class = choice(
                "class_weight",
                by_class,
                {None: None, "balanced": "balanced", "balanced_subsample": each_tree},
            )
        if sample_weight is None and by_class is None:
            return None
        weights = np.asarray(1 if sample_weight is None else sample_weight, dtype=np.float64)
        if weights.shape not in ((), labels.shape):
            raise ValueError(f"sample_weight has shape {weights.shape}, but there are {len(labels)} rows")
        if not np.all(np.isfinite(weights) & (weights >= 0)):
            raise ValueError("sample_weight must be finite and not negative")
        weights = np.broadcast_to(weights, labels.shape)
        if isinstance(by_class, Mapping):
            known = classes.tolist()
            if (strangers := by_class.keys() - known) and set(known) - by_class.keys():
                raise ValueError(f"class_weight names {strangers.pop()!r}, which is not a class in y")
            weights = (
                weights
                * np.array([number("class_weight", by_class.get(c, 1), 0, 1e30) for c in known])[labels]
            )
        elif by_class is not None:
            totals = np.bincount(labels, weights)
            weights = weights * (totals.sum() / len(totals) / np.where(totals > 0, totals, 1))[labels]
        if not weights.any():
            raise ValueError("the weights are all zero; at least one row must have a weight above zero")
        return weights

    def _native_settings(
        self, rows: int, columns: int, weights: NDArray[np.float64] | None
    ) -> tables.ForestClassifierSettings:
        settings = tables.ForestClassifierSettings()
        self._set_tests(settings.tests, columns)
        settings.voting = choice("voting", self.voting, {"soft": False, "hard": True})
        forest = settings.forest
        forest.trees = whole("n_estimators", self.n_estimators, 1, learn.MAX_TREES)
        forest.seed = self._seed()
        forest.bootstrap = flag("bootstrap", self.bootstrap)
        forest.balance_samples = forest.bootstrap and self.class_weight == "balanced_subsample"
        if (callable(self.oob_score) or flag("oob_score", self.oob_score)) and not forest.bootstrap:
            raise ValueError("oob_score needs bootstrap=True")
        if self.max_samples is not None:
            if not forest.bootstrap:
                raise ValueError("max_samples needs bootstrap=True")
            total, pool = (rows, rows) if weights is None else (weights.sum(), int(np.count_nonzero(weights)))
            if isinstance(self.max_samples, Integral):
                draws = whole("max_samples", self.max_samples, 1)
            else:
                draws = max(1, int(number("max_samples", self.max_samples, 1e-9, _MOST_DRAWS_A_ROW) * total))
                if draws < min(_FEW_DRAWS, int(pool * self.max_samples)):
                    message = f"max_samples is a share of the total weight, so a tree draws only {draws} rows"
                    warnings.warn(message, stacklevel=3)
            forest.sample_share = min(draws / pool, _MOST_DRAWS_A_ROW)

        tree = forest.tree
        tree.criterion = choice("criterion", self.criterion, CRITERIA)
        tree.thresholds = choice("splitter", self.splitter, _SPLITTERS)
        if self.max_depth is not None:
            tree.max_depth = whole("max_depth", self.max_depth, 1, 2**31 - 1)
        tree.min_split = max(
            2, math.ceil(count_or_share("min_samples_split", self.min_samples_split, 2, rows))
        )
        tree.min_leaf = math.ceil(count_or_share("min_samples_leaf", self.min_samples_leaf, 1, rows))
        tree.min_leaf_share = number("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0, 0.5)
        tree.min_gain = number("min_impurity_decrease", self.min_impurity_decrease, 0, math.inf)
        if isinstance(self.max_features, str | None):
            rules = {"sqrt": math.sqrt(columns), "log2": math.log2(columns), None: columns}
            candidates = choice("max_features", self.max_features, rules)
        else:
            candidates = count_or_share("max_features", self.max_features, 1, columns)
        tree.candidates = max(1, int(candidates))
        return settings
