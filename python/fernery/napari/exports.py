"""What leaves a session: the model, a table of objects, a folder's results. Each gives a line to show.

As on the command line, only a new file or an earlier result of the same kind is written.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import typer

from fernery import progress
from fernery.commands.batch import Batch
from fernery.commands.claims import Claims
from fernery.commands.results import result_table
from fernery.io.csv_tables import as_cells
from fernery.napari.worker import in_a_line
from fernery.tasks import TASKS


@contextmanager
def _without_options() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(str(error).replace(", or pass --overwrite", "")) from error


def save_model(model: Any, path: Path) -> str:
    with _without_options():
        Claims([], overwrite=False).model(path, model.kind)
    path.parent.mkdir(parents=True, exist_ok=True)
    model.save(path)
    return f"Saved {path}."


def save_table(model: Any, picture: Path, path: Path) -> str:
    if not hasattr(model, "measure"):
        raise ValueError("Switch objects on to have a table of them.")
    with _without_options():
        output = Claims([picture], overwrite=False).table(path, f"{model.kind} table")
    table = model.measure([picture])
    count = len(table.pop("image"))
    with result_table(output, ["image", *table]) as write:
        for row in zip(*map(as_cells, table.values()), strict=True):
            write([picture, *row])
    return f"Saved {count:,} objects to {path}."


class _QuietBatch(Batch):
    """Its table goes among its other files, and its complaints to a list."""

    problems: list[str]

    def out_folder(self, default: Path) -> Path:
        folder = super().out_folder(default)
        self.out = folder / "results.csv"
        return folder

    def complain(self, error: Exception) -> None:
        self.problems.append(in_a_line(error))


def run_over(model: Any, inputs: Sequence[Path], out: Path, report: Callable[[int, int], object]) -> str:
    """As `fernery predict` does."""

    def listen(stage: str, done: int, total: int | None) -> None:
        if total and (stage == "predicting" or len(batch.listing.sources) == 1):
            report(done, total)

    (task,) = (task for task in TASKS if task.kind == model.kind)
    batch = _QuietBatch(list(map(str, inputs)), model.kind, out=out, n_jobs=model.n_jobs)
    batch.problems = []
    with _without_options(), progress.listening(listen), suppress(typer.Exit), batch:
        task.module("cli").predict(model, batch)
    if batch.problems:
        raise ValueError(f"{len(batch.problems)} failed, and any others are in {out}. {batch.problems[0]}")
    return f"The results are in {out}."
