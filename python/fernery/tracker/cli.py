"""`fernery track`."""

from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from fernery import progress
from fernery.commands.files import check_output, result_table
from fernery.commands.options import Seed
from fernery.errors import naming
from fernery.io.folders import find_images
from fernery.io.video import Video, writing_video
from fernery.tracker import Sighting, Tracker, draw_sighting

_HEADER = ("frame", "x0", "y0", "x1", "y1", "confidence")


def track(
    video: Annotated[Path, typer.Argument(help="A video file, or a folder of numbered images.")],
    box: Annotated[
        str, typer.Option(metavar="X0,Y0,X1,Y1", help="The target's corners in the first frame, in pixels.")
    ],
    start: Annotated[
        int, typer.Option(min=0, metavar="N", help="Begin at this frame, counted from 0, and not the first.")
    ] = 0,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE.csv", help="[default: standard output]")
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="FILE.mp4", help="Also write the video with the box drawn on it.")
    ] = None,
    lost_below: Annotated[
        float | None, typer.Option(metavar="C", help="The confidence below which the target is lost.")
    ] = None,
    found_above: Annotated[
        float | None, typer.Option(metavar="C", help="The confidence at which a lost target is found again.")
    ] = None,
    seed: Seed = None,
) -> None:
    """Follow an object through a video, from one box.

    Writes a CSV row for each frame. Its box and confidence are empty while the target is lost.
    """
    corners = _corners(box)
    tracker = Tracker(lost_below=lost_below, found_above=found_above, random_state=seed or 0)
    source = Video(video)
    for output in (out, draw):
        check_output(output, find_images(video) if video.is_dir() else [video], table=output is out)
    if out is not None and draw is not None and out.resolve() == draw.resolve():
        raise ValueError(f"{out}: the table and the drawn video need different names")
    frames = islice(source, start, None)
    first = next(frames, None)
    if first is None:
        raise ValueError(f"{video}: it ends before frame {start}")
    with naming(video):
        sighting: Sighting | None = tracker.init(first, corners)

    with ExitStack() as outputs:
        add_frame = None if draw is None else outputs.enter_context(writing_video(draw, source.fps))
        table = outputs.enter_context(result_table(out, _HEADER))
        for number, frame in enumerate(chain([first], frames), start):
            if number > start:
                with naming(f"{video}, frame {number}"):
                    sighting = tracker.update(frame)
            table.write([number, *_cells(sighting)])
            if add_frame is not None:
                add_frame(draw_sighting(frame, sighting))
            progress.report("tracking", number + 1, source.count)


def _corners(text: str) -> list[float]:
    try:
        x0, y0, x1, y1 = map(float, text.split(","))
    except ValueError:
        raise ValueError(f"--box must be four numbers, X0,Y0,X1,Y1, not {text!r}") from None
    return [x0, y0, x1, y1]


def _cells(sighting: Sighting | None) -> list[str]:
    if sighting is None:
        return [""] * 5
    return [*(f"{edge:.1f}" for edge in sighting.box), f"{sighting.confidence:.3f}"]
