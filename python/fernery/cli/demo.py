"""`fernery demo`."""

from pathlib import Path
from typing import Annotated

import typer

from fernery.commands.options import Overwrite
from fernery.demo.folder import demo_folder
from fernery.demo.tour import PAGES, run_task, write_tour
from fernery.errors import unknown
from fernery.tasks import TASKS

_TASKS = {task.name: task for task in TASKS}


def demo(
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="DIR", help="Where the data, models and report go.")
    ] = Path("fernery-demo"),
    task: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Run only this task: {', '.join(_TASKS)}.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Run every task on generated data, print how each did, and write a report."""
    for name in set(task or ()) - set(_TASKS):
        raise unknown("task", name, _TASKS)
    chosen, showcases = task or list(_TASKS), []
    with demo_folder(out, [*chosen, *PAGES], overwrite):
        for name in chosen:
            showcases.append(run_task(_TASKS[name], out))
            print(f"{name}, from {showcases[-1].given}: {showcases[-1].headline}", flush=True)
        print(f"report: {write_tour(showcases, out)}")
