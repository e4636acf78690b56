"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fernery.io.volumes import spacing_for

ModelOut = Annotated[Path, typer.Option("-o", "--out", metavar="MODEL", help="The model file to write.")]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="default, best or, in most tasks, paper.")]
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
Count = Annotated[
    bool,
    typer.Option("--count", "--counts", help="Write how many objects there are, in place of their rows."),
]

Volumes = Annotated[
    bool, typer.Option("--volumes", help="Take stacks as volumes. A model that was trained so always does.")
]
Spacing = Annotated[
    str | None, typer.Option(metavar="Z,Y,X", help="A voxel's size, for files that do not state it.")
]


def volume_settings(volumes: bool, spacing: str | None) -> dict[str, Any]:
    """An estimator's settings for those of the two options that were given."""
    try:
        sizes = {} if spacing is None else {"spacing": tuple(map(float, spacing.split(",")))}
    except ValueError:
        raise ValueError(f"--spacing must be Z,Y,X, such as 5,1,1, not {spacing!r}") from None
    return sizes | ({"volumes": True} if volumes else {})


def takes_volumes(model: Any, volumes: bool, spacing: str | None) -> bool:
    """Gives a fitted model the two options, and checks them."""
    model.set_params(**volume_settings(volumes, spacing))
    spacing_for(model.gap_, model.volumes, model.spacing)
    return model.gap_ is not None
