"""A detector in the making: its archive, and the core's training steps for it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery import _core
from fernery._core import detect as _native
from fernery.parallel import execution

Windows = NDArray[np.uint8]
"""count × rows × planes × columns cells."""


class Draft:
    """An immutable value, which can be sent to other processes."""

    def __init__(self, archive: _core.Archive) -> None:
        self.archive = archive

    def __reduce__(self) -> tuple[Any, ...]:
        return Draft, (self.archive,)

    @cached_property
    def native(self) -> _native.Draft:
        return _native.Draft(self.archive)

    @property
    def angles(self) -> int:
        """How many the scan takes in a quarter turn."""
        return int(self.archive["angles"]) if "angles" in self.archive else 1

    @property
    def has_scorers(self) -> bool:
        return bool(self.archive.section("shape/0/scorer").names())

    def with_arrays(self, shape: int, arrays: _core.Archive | dict[str, Any], section: str = "") -> "Draft":
        """A copy in which a shape, or one of its sections, has these arrays too."""
        archive, prefix = self.archive.copy(), f"shape/{shape}/{section}".rstrip("/")
        if isinstance(arrays, dict):
            for name, values in arrays.items():
                archive[f"{prefix}/{name}"] = values
        else:
            archive.put_section(prefix, arrays)
        return Draft(archive)

    def with_scorer(self, shape: int, scorer: _core.Archive | dict[str, Any]) -> "Draft":
        return self.with_arrays(shape, scorer, "scorer")

    def explain(self, shape: int, windows: Windows, n_jobs: int | None) -> NDArray[np.float32]:
        """A row for each window that ends in its score: see `DetectorDraft::explain`."""
        return self.native.explain(shape, windows, execution(n_jobs)).reshape(len(windows), -1)
