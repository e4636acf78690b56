"""What leaves a session: the model, a table of objects, a folder's results. Each gives a line to show.

As on the command line, only a new file or an earlier result of the same kind is written.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import fernery
from fernery.napari.lines import in_a_line


def save_model(model: Any, path: Path) -> str:
    if path.is_file() and path.stat().st_size and _kind_of(path) != model.kind:
        raise ValueError(f"{path}: it is not an earlier {model.kind} model, so it is kept")
    path.parent.mkdir(parents=True, exist_ok=True)
    model.save(path)
    return f"Saved {path}."


def _kind_of(path: Path) -> str | None:
    with suppress(fernery.ModelError):
        return str(fernery.load(path).kind)
    return None


def save_table(model: Any, picture: Path, path: Path) -> str:
    if not hasattr(model, "measure"):
        raise ValueError("Switch objects on to have a table of them.")
    table = model.measure([picture])
    count = len(table["image"])
    fernery.write_table(path, table | {"image": [str(picture)] * count})
    return f"Saved {count:,} objects to {path}."


def run_over(model: Any, inputs: Sequence[Path], out: Path, report: Callable[[int, int], object]) -> str:
    if errors := fernery.predict_files(model, inputs, out, progress=report):
        raise ValueError(f"{len(errors)} failed, and any others are in {out}. {in_a_line(errors[0])}")
    return f"The results are in {out}."
