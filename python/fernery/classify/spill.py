"""Descriptions kept in a temporary file, for training sets that memory cannot hold."""

import io
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fernery.training.descriptions import Descriptions


@dataclass(frozen=True)
class SpilledRows:
    """The bytes are read, not mapped, so that the system's cache of them never counts as the process's."""

    file: io.BufferedRandom
    scales: NDArray[np.float32]
    parts: Sequence[int]

    def take(self, rows: NDArray[np.intp]) -> Descriptions:
        values = np.empty((len(rows), sum(self.parts)), np.uint8)
        for into, row in zip(values, rows, strict=True):
            self.file.seek(int(row) * len(into))
            self.file.readinto(into.data)
        return Descriptions(values, self.scales[rows], self.parts)


def check_disk(count: int, parts: Sequence[int]) -> None:
    """Raises at once what would otherwise stop a fit after minutes."""
    folder = tempfile.gettempdir()
    needed, free = count * sum(parts), shutil.disk_usage(folder).free
    if needed > free:
        raise OSError(
            f"training needs {needed / 1e9:.1f} GB of temporary space, but {folder} has {free / 1e9:.1f} GB; "
            "set TMPDIR to a folder with more"
        )


@contextmanager
def spilled(rows: Iterable[Descriptions], count: int, parts: Sequence[int]) -> Iterator[SpilledRows]:
    """So many single rows, in a file with no name, which goes however the process ends."""
    scales = np.empty((count, len(parts)), np.float32)
    with tempfile.TemporaryFile() as file:
        for into, row in zip(scales, rows, strict=True):
            file.write(row.bytes.data)
            into[:] = row.scales[0]
        yield SpilledRows(file, scales, parts)
