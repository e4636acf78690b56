"""Class labels and groups: from the user's values to indices, and into and out of a model file."""

from collections.abc import Iterable
from enum import Enum
from hashlib import blake2b
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, ModelError

_DTYPES = {"bool", "str", "bytes", "object", "float16", "float32", "float64"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def plain_labels(labels: Any) -> Any:
    """The labels with each Enum member replaced by its value; NumPy would cut its name short instead."""
    listed = labels if isinstance(labels, list | tuple) else np.asarray(labels)
    if isinstance(listed, np.ndarray) and (listed.dtype != object or listed.ndim != 1):
        return labels
    if not any(isinstance(label, Enum) for label in listed):
        return labels
    return [label.value if isinstance(label, Enum) else label for label in listed]


def encode_labels(labels: Any, count: int | None = None) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """(the sorted distinct labels, each label's index among them). `count` is how many there must be."""
    labels = plain_labels(labels)
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(
            f"labels must be a list with one label for each example, not of shape {values.shape}"
        )
    if count is not None and len(values) != count:
        raise ValueError(f"there are {count} examples but {len(values)} labels")
    if values.dtype.kind not in "biufUSOT":
        raise ValueError(f"labels must be texts or numbers, not {values.dtype}")
    has_nan = values.dtype.kind == "f" and np.isnan(values).any()
    # NumPy turns a list that mixes texts with numbers or NaN into texts, so a list is checked as given.
    if has_nan or values.dtype.kind == "O" or (values.dtype.kind == "U" and isinstance(labels, list | tuple)):
        _check_objects(np.asarray(labels, object).ravel())
    classes, indices = np.unique(values, return_inverse=True)
    return classes, indices.astype(np.int32)


def _check_objects(labels: Iterable[Any]) -> None:
    kinds = set()
    for index, label in enumerate(labels):
        if not isinstance(label, str | bytes | Real | np.bool_) or label != label:
            raise ValueError(f"labels[{index}] is {label}; a label must be a text or a number")
        kinds.add((isinstance(label, str), isinstance(label, bytes)))
    if len(kinds) > 1:
        raise ValueError("labels must be all texts or all numbers")


def write_classes(archive: Archive, classes: NDArray[Any], name: str = "classes") -> None:
    """Stores the labels as the texts `name`, which C++ reads, and notes the type that Python gave them."""
    values = [value.item() if isinstance(value, np.generic) else value for value in classes.tolist()]
    dtype = {"U": "str", "T": "str", "S": "bytes"}.get(classes.dtype.kind, classes.dtype.name)
    if dtype == "object" and not all(isinstance(value, str) for value in values):
        return write_classes(archive, np.array(values), name)
    archive.put_texts(
        name, [v.decode("utf-8", "surrogateescape") if dtype == "bytes" else str(v) for v in values]
    )
    archive.put_text(f"{name}/dtype", dtype)


def read_classes(archive: Archive, name: str = "classes") -> NDArray[Any]:
    """The labels that `write_classes` stored. Those that C++ stored are texts."""
    texts = archive.texts(name)
    dtype = archive.text(f"{name}/dtype") if f"{name}/dtype" in archive else "str"
    # An array of texts gives every entry the room of the longest.
    if dtype not in _DTYPES or len(texts) * max(map(len, texts), default=0) > 2**28:
        raise ModelError(f"the model is damaged: {name} cannot be read")
    if dtype == "bool":
        return np.array([text == "True" for text in texts])
    if dtype == "bytes":
        return np.array([text.encode("utf-8", "surrogateescape") for text in texts])
    return np.array(texts, dtype=dtype)


def number_groups(groups: Any, count: int) -> NDArray[np.int64]:
    """A number for each name that is the same in every call, and −1 for None, NaN or an empty text."""
    if groups is None:
        return np.full(count, -1, np.int64)
    names = np.asarray(plain_labels(groups), object)
    if names.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"groups must be one value for each of the {count} images, not of shape {names.shape}"
        )
    return np.array([_group_number(index, name) for index, name in enumerate(names.ravel())], np.int64)


def _group_number(index: int, name: Any) -> int:
    if name is not None and not isinstance(name, str | bytes | Real | np.bool_):
        raise ValueError(f"groups[{index}] is {name!r}; a group must be a text, a number or None")
    if name is None or name != name or name == "":
        return -1
    text = str(int(name) if isinstance(name, float | np.floating) and float(name).is_integer() else name)
    return int.from_bytes(blake2b(text.encode("utf-8", "backslashreplace"), digest_size=7).digest())


def specimens_of(numbers: NDArray[np.integer]) -> NDArray[np.intp]:
    """For each image, the first of its group; one with no group stands alone."""
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    return np.where(numbers < 0, np.arange(len(numbers)), firsts[places])
