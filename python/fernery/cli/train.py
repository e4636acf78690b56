"""`fernery train TASK`."""

import inspect
from collections.abc import Callable
from typing import Any

from fernery.cli.signatures import joined
from fernery.commands.jobs import Training
from fernery.commands.options import Config, Jobs, ModelOut, Overwrite, Preset, Scheduler, Seed
from fernery.parallel import on_cluster
from fernery.tasks import Task


def train_command(task: Task) -> Callable[..., None]:
    """The task's `train`, with the options that every task has."""
    train_task = task.module("cli").train

    def train(
        out: ModelOut,
        preset: Preset = None,
        config: Config = None,
        overwrite: Overwrite = False,
        jobs: Jobs = None,
        seed: Seed = None,
        scheduler: Scheduler = None,
        **own: Any,
    ) -> None:
        settings = {"preset": preset, "n_jobs": jobs, "random_state": seed}
        job = Training(kind=str(task.kind), out=out, config=config, settings=settings, overwrite=overwrite)
        with on_cluster(scheduler):
            train_task(job, **own)

    return joined(train, list(inspect.signature(train_task).parameters.values())[1:], train_task.__doc__)
