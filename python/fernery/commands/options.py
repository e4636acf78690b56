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
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace files even if they are not fernery's own earlier results."),
]
Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...",
        help="Images, videos, folders or a COCO file; or a camera's number, a stream's address, or -.",
    ),
]
Draw = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A folder for the inputs with the results drawn on them.")
]
VideoFormat = Annotated[
    str, typer.Option(metavar="NAME", help="Of drawn videos: mp4, webm (for browsers), avi, mkv or mov.")
]
