"""What the table classifiers share: reading tables and labels, predicting, and the model file."""

import sys
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, ModelError, learn, tables
from fernery.arguments import choice, whole
from fernery.estimator import LabelEstimator
from fernery.labels import encode_labels, read_classes, write_classes
from fernery.parallel import execution

Native = TypeVar("Native", tables.ForestClassifier, tables.FernsClassifier)

CRITERIA = {
    "gini": learn.Criterion.gini,
    "entropy": learn.Criterion.entropy,
    "log_loss": learn.Criterion.entropy,
}
NONZEROS = 2  # longer sums mix in more of the columns that say nothing

_READ_IN_PLACE = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8))
_MOST_SPARSE_CELLS = 2**29
_MOST_NONZEROS = 4096


class TableClassifier(LabelEstimator, Generic[Native]):
    """`_native` holds the trees or ferns, and `_archive` what only Python knows, such as column names."""

    tests: str
    nonzeros: int
    column_groups: Any
    classes_: NDArray[Any]
    feature_names_in_: NDArray[Any]
    _native: Native
    _native_type: ClassVar[Any]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """An (n, classes) array whose rows sum to 1, in the order of `classes_`."""
        probabilities = self._probabilities(X).astype(np.float64)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        return probabilities

    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest: NDArray[np.intp] = self._probabilities(X).argmax(axis=1)
        return self.classes_.take(likeliest)

    def _probabilities(self, X: Any) -> NDArray[np.float32]:
        table = self._known_table(X)
        return self._native.predict_proba(table, execution(self.n_jobs))

    def _known_table(self, X: Any) -> NDArray[Any]:
        """X as the core reads it, checked against the columns of training."""
        self._require_fitted()
        # scikit-learn's checks take longer than a row's prediction, so an array that needs none skips them.
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.dtype in _READ_IN_PLACE
            and X.flags.aligned
            and len(X) > 0
            and X.shape[1] == self.n_features_in_
            and not hasattr(self, "feature_names_in_")
        ):
            return X
        return _validated(self, X, reset=False)

    def _new_table(self, X: Any) -> tuple[NDArray[Any], Archive]:
        """(X as the core reads it, a note of its column names). Changes nothing, as the fit may fail."""
        blank = type(self)()
        table = _validated(blank, X, reset=True)
        if self.tests == "linear" and table.dtype == np.uint8:
            table = table.astype(np.float32)  # the core standardises floats, but takes bytes as they are
        return table, blank._column_notes()

    def _column_notes(self) -> Archive:
        notes = Archive()
        if hasattr(self, "feature_names_in_"):
            notes.put_texts("column_names", self.feature_names_in_)
        return notes

    def _labels(self, y: Any, rows: int) -> tuple[NDArray[Any], NDArray[np.int32]]:
        from sklearn.utils.multiclass import check_classification_targets
        from sklearn.utils.validation import assert_all_finite, column_or_1d

        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        values = column_or_1d(y, warn=True)
        if values.dtype.kind == "f":
            assert_all_finite(values, input_name="y")
        classes, labels = encode_labels(y if isinstance(y, list | tuple) else values, rows)
        check_classification_targets(values.astype(str) if values.dtype.kind == "S" else values)
        return classes, labels

    def _set_tests(self, tests: learn.TableTests, columns: int) -> None:
        nonzeros = whole("nonzeros", self.nonzeros, 1, _MOST_NONZEROS)
        tests.nonzeros = choice("tests", self.tests, {"axis": 0, "linear": nonzeros})
        if self.column_groups is not None:
            if np.shape(self.column_groups) != (columns,):
                raise ValueError(f"column_groups must have one entry for each of the {columns} columns")
            tests.groups = np.unique(self.column_groups, return_inverse=True)[1].tolist()

    def _install(self, native: Native, classes: NDArray[Any], notes: Archive) -> Self:
        """Takes a newly trained model without the round trip through its arrays that `_adopt` makes."""
        write_classes(notes, classes)
        self._take(native, notes)
        self.classes_, self._archive = classes, notes
        return self

    def _restore(self, archive: Archive) -> None:
        self._take(self._native_type(archive), archive)

    def _take(self, native: Native, notes: Archive) -> None:
        """Sets the fitted attributes."""
        names = notes.texts("column_names") if "column_names/text" in notes else None
        if names is not None and len(names) != native.columns:
            raise ModelError("the model is damaged: column_names does not match the columns")
        classes = read_classes(notes)
        for stale in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, stale)
        self._native, self.classes_, self.n_classes_ = native, classes, len(classes)
        self.n_features_in_ = native.columns
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _current_archive(self) -> Archive:
        archive = self._native.archive()
        for name in self._archive.names():
            if name not in archive:
                archive[name] = self._archive[name]
        return archive

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def class_names(classes: NDArray[Any]) -> list[bytes]:
    """The labels as the model file spells them."""
    archive = Archive()
    write_classes(archive, classes)
    return [name.encode("utf-8", "surrogateescape") for name in archive.texts("classes")]


def _validated(model: TableClassifier[Any], X: Any, reset: bool) -> NDArray[Any]:
    from sklearn.utils.validation import validate_data

    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
        if np.prod(X.shape, dtype=float) > _MOST_SPARSE_CELLS:
            raise ValueError(
                f"a sparse X is made dense, so may have {_MOST_SPARSE_CELLS:,} cells; its shape is {X.shape}"
            )
        X = X.toarray()
    if "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame):
        X = _numeric_frame(X)
    small = (
        isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and X.dtype.itemsize <= 2 and X.dtype != np.uint8
    )
    # The core looks for infinite values as it reads them.
    table: NDArray[Any] = validate_data(
        model, X, reset=reset, dtype=np.float32 if small else _READ_IN_PLACE, ensure_all_finite=False
    )
    if np.ma.isMaskedArray(X):
        table = np.where(np.ma.getmaskarray(X), np.nan, table)
    return np.require(table, requirements="A")


def _numeric_frame(frame: Any) -> Any:
    """The frame with its columns of objects as floats, and nulls as NaN. An error names the column."""
    others = [(at, dtype) for at, dtype in enumerate(frame.dtypes) if dtype.kind not in "biufc"]
    numeric = frame.copy(deep=False) if others else frame
    for at, dtype in others:
        column = frame.iloc[:, at]
        try:
            if dtype.kind in "mM":
                raise TypeError(f"its type is {dtype}")
            numeric.isetitem(at, np.where(column.isna(), np.nan, column.astype(object)).astype(np.float64))
        except (TypeError, ValueError) as error:
            raise ValueError(f"the column {column.name!r} must be encoded as numbers: {error}") from None
    return numeric
