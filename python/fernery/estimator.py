"""The base of every estimator: scikit-learn's conventions, without the second that importing it takes."""

import copy
import inspect
import json
from collections.abc import Callable, Mapping
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fernery._core import Archive, ModelError
from fernery.errors import naming, unknown
from fernery.labels import plain_labels


class Estimator:
    """An estimator whose whole fitted state is one `Archive`.

    A subclass names its `kind`, stores its arguments unchanged in `__init__`, ends `fit` with
    `return self._adopt(archive)`, and derives its native model and fitted attributes in `_restore`. Fitting,
    loading and unpickling therefore all end in the same code.
    """

    kind: ClassVar[str]
    n_jobs: int | None
    random_state: Any
    _archive: Archive

    def _restore(self, archive: Archive) -> None:
        """Builds the native model and the fitted attributes; raises ModelError if the archive is damaged."""
        raise NotImplementedError

    def _adopt(self, archive: Archive) -> Self:
        archive.put_text("kind", self.kind)
        self._restore(archive)
        self._archive = archive
        return self

    def _current_archive(self) -> Archive:
        """A copy of the fitted state. Override it where that changes after `_adopt`."""
        return self._archive.copy()

    def to_archive(self) -> Archive:
        """The arrays that `save` writes."""
        self._require_fitted()
        archive = self._current_archive()
        # The thread count belongs to the machine, and leaving it out makes one seed give one file.
        # A function cannot be stored, so that parameter gets its default on loading.
        params = {
            name: _to_json(value)
            for name, value in self.get_params().items()
            if name != "n_jobs" and not callable(value)
        }
        archive.put_text("kind", self.kind)
        archive.put_text("params", json.dumps(params, sort_keys=True))
        return archive

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        """The fitted estimator that an archive holds. One written from C++ gets the default parameters."""
        if (kind := archive.text("kind")) != cls.kind:
            raise ModelError(f"the model is a {kind}, not a {cls.kind}")
        try:
            stored = json.loads(archive.text("params")) if "params" in archive else {}
            params = {name: _from_json(stored[name]) for name in cls._defaults() if name in stored}
            return cls(**params)._adopt(archive)
        except ModelError:
            raise
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
            raise ModelError(f"the model is damaged: {error}") from error

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the model to one file, atomically. `fernery.load` and the C++ library open it."""
        self.to_archive().save(path)

    def __getstate__(self) -> dict[str, Any]:
        archive = self._current_archive() if self.__sklearn_is_fitted__() else None
        return {"params": self.get_params(), "archive": archive}

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **state["params"])
        if state["archive"] is not None:
            self._adopt(state["archive"])

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        arguments = list(inspect.signature(cls.__init__).parameters.values())[1:]
        return {argument.name: argument.default for argument in arguments}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Changes some of the constructor's arguments."""
        known = self._defaults()
        for name in params:
            if name not in known:
                raise unknown(f"{type(self).__name__} parameter", name, known)
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def _settings(self, presets: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """The settings of `self.preset`, overridden by every argument that is not None.

        An argument that is None and that the preset does not mention is left out, so that the core's own
        default applies. `preset`, `n_jobs` and `random_state` are not settings.
        """
        given = self.get_params()
        preset = given.pop("preset")
        if not isinstance(preset, str) or preset not in presets:
            raise unknown("preset", preset, presets)
        del given["n_jobs"], given["random_state"]
        return {**presets[preset], **{name: value for name, value in given.items() if value is not None}}

    def _seed(self) -> int:
        """`random_state` as a seed below 2³². None draws a new one, and a NumPy generator is advanced."""
        state = self.random_state
        if isinstance(state, Integral) and 0 <= int(state) < 2**32:
            return int(state)
        if state is None or isinstance(state, np.random.Generator):
            return int(np.random.default_rng(state).integers(2**32))
        if isinstance(state, np.random.RandomState):
            return int(state.randint(2**32, dtype=np.uint32))
        raise ValueError(
            f"random_state must be None, a generator or a whole number below 2**32, not {state!r}"
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_archive")

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k])]
        return f"{type(self).__name__}({', '.join(changed)})"


class LabelEstimator(Estimator):
    """An estimator that gives each input one of `classes_`: a classifier, to scikit-learn."""

    _metadata_request: Any  # scikit-learn's `clone` copies an attribute of this name

    def predict(self, inputs: Any, /) -> Any:
        """The likeliest of `classes_` for each input."""
        raise NotImplementedError

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of inputs that get their true label."""
        from sklearn.metrics import accuracy_score

        return float(accuracy_score(plain_labels(y), self.predict(X), sample_weight=sample_weight))

    def get_metadata_routing(self) -> Any:
        """Which methods want `sample_weight`, for scikit-learn's metadata routing."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):
            return copy.deepcopy(self._metadata_request)
        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            if "sample_weight" in inspect.signature(getattr(self, method)).parameters:
                getattr(request, method).add_request(param="sample_weight", alias=None)
        return request

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Says whether metadata routing gives `score` the weights, or under what name it finds them."""
        return self._request_weights("score", sample_weight)

    def _request_weights(self, method: str, alias: bool | str | None) -> Self:
        request = self.get_metadata_routing()
        getattr(request, method).add_request(param="sample_weight", alias=alias)
        self._metadata_request = request
        return self

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"request": getattr(self, "_metadata_request", None)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state["request"] is not None:
            self._metadata_request = state["request"]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        tags.target_tags.required = True
        return tags


E = TypeVar("E", bound=Estimator)


def load_model(path: str | PathLike[str], estimator_for: Callable[[str], type[E]]) -> E:
    """The model in a file, opened by the class that is given for its kind. Errors name the file."""
    archive = Archive.load(path)
    with naming(path):
        return estimator_for(archive.text("kind")).from_archive(archive)


def _to_json(value: Any) -> Any:
    """A parameter as JSON. Tuples and dicts are tagged, as JSON has no tuples and only text keys."""
    if hasattr(value, "tolist"):  # NumPy's and pandas' types
        value = value.tolist()
    if isinstance(value, Mapping):
        return {"dict": [[_to_json(key), _to_json(item)] for key, item in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [_to_json(item) for item in value]}
    if isinstance(value, list | range):
        return [_to_json(item) for item in value]
    return value if isinstance(value, bool | int | float | str) else None


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    if isinstance(value, dict):
        return tuple(_from_json(value["tuple"])) if "tuple" in value else dict(_from_json(value["dict"]))
    return value
