"""What `fernery predict` does, for scripts."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import typer
from numpy.typing import ArrayLike

from fernery.commands.batch import Batch
from fernery.commands.claims import Claims
from fernery.commands.results import result_stream
from fernery.io.csv_tables import TableWriter, as_cells
from fernery.io.outputs import FilePath
from fernery.progress import listening
from fernery.tasks import TASKS


class _QuietBatch(Batch):
    """Its other files go beside its table, and its complaints to a list."""

    errors: list[Exception]

    def out_folder(self, default: Path) -> Path:
        return default if self.out is None else self.out.parent

    def complain(self, error: Exception) -> None:
        self.errors.append(error)


@contextmanager
def _without_options() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(str(error).replace(", or pass --overwrite", "")) from error


def predict_files(
    model: Any,
    inputs: Sequence[FilePath],
    out: FilePath,
    *,
    progress: Callable[[int, int], object] | None = None,
) -> list[Exception]:
    """Runs a model over files and folders, into a folder: results.csv, and any masks or maps of objects.

    Only earlier results of the same kind are replaced. A bad input does not stop the rest, and its error is
    in the list that is returned. progress(done, total) counts the files, or the pages of a lone one.
    """
    task = next((task for task in TASKS if task.kind and task.kind == getattr(model, "kind", None)), None)
    if task is None:
        raise ValueError(f"model must be an estimator of whole pictures, not {type(model).__name__}")
    if isinstance(inputs, str | os.PathLike):
        raise ValueError("inputs must be a list, not a single path; for one, pass [path]")

    def listen(stage: str, done: int, total: int | None) -> None:
        if progress and total and (stage == "predicting" or len(batch.listing.sources) == 1):
            progress(done, total)

    batch = _QuietBatch(
        [os.fspath(path) for path in inputs],
        model.kind,
        out=Path(out, "results.csv"),
        n_jobs=model.n_jobs,
        slices=getattr(model, "n_channels_", None) == 1,
    )
    batch.errors = []
    with _without_options(), listening(listen), suppress(typer.Exit), batch:
        task.module("cli").predict(model, batch)
    return batch.errors


def write_table(path: FilePath, columns: Mapping[str, ArrayLike]) -> None:
    """Writes columns of one length, such as those of `ObjectSegmenter.measure`, as CSV.

    It replaces only a table that it wrote itself, and that nobody has changed since.
    """
    cells = [as_cells(np.asarray(column)) for column in columns.values()]
    if len(set(map(len, cells))) > 1:
        raise ValueError("the columns differ in length")
    with _without_options():
        output = Claims([], overwrite=False).table(Path(path), "table")
    with result_stream(output) as stream:
        table = TableWriter(stream(), list(columns))
        for row in zip(*cells, strict=True):
            table.write(row)
