"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ModelOut = Annotated[Path, typer.Option("-o", "--out", metavar="MODEL", help="The model file to write.")]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="default, paper or best.")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE.toml", help="Settings, by the constructor's names.")
]
Jobs = Annotated[int | None, typer.Option("-j", "--jobs", metavar="N", help="Threads. [default: every core]")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The random seed. [default: 0]")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler's cluster.")
]
