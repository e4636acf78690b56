"""`fernery track`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from fernery import progress
from fernery.commands.claims import Claims
from fernery.commands.options import Overwrite, Seed
from fernery.commands.products import in_their_places
from fernery.commands.results import result_table
from fernery.commands.sources import Picture, frames_of, open_video, source_of
from fernery.commands.terminal import complain
from fernery.errors import naming
from fernery.io.folders import find_images
from fernery.io.video import writing_video
from fernery.tracker import Sighting, Tracker, draw_sighting


def track(
    video: Annotated[
        str,
        typer.Argument(
            help="A video, a folder of numbered images, a camera's number, a stream's address, or -."
        ),
    ],
    box: Annotated[
        list[str],
        typer.Option(
            metavar="X0,Y0,X1,Y1",
            help="The target's corners in the first frame, in pixels. Repeat it for more targets.",
        ),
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
    overwrite: Overwrite = False,
    seed: Seed = None,
) -> None:
    """Follow objects through a video, from one box each.

    Writes a CSV row for each frame. Its box and confidence are empty while the target is lost. With several
    boxes there is a row for each, with an id that counts them from 1.
    """
    boxes = [_corners(text) for text in box]
    trackers = [
        Tracker(lost_below=lost_below, found_above=found_above, random_state=seed or 0) for _ in boxes
    ]
    ids = [[number] for number in range(1, len(boxes) + 1)] if len(boxes) > 1 else [[]]
    header = ["frame", *["id"] * (len(boxes) > 1), "x0", "y0", "x1", "y1", "confidence"]
    source = source_of(video)
    claims = Claims(find_images(video) if Path(video).is_dir() else [video], overwrite)
    table = None if out is None else claims.table(out, "tracker table")
    drawn = None if draw is None else claims.file(draw, "drawing")
    opened, started, damaged = open_video(source), False, False

    with ExitStack() as stack:
        write = stack.enter_context(result_table(table, header, live=source.is_live))
        add_frame = None
        if drawn is not None:
            add_frame = in_their_places(stack.enter_context(writing_video(drawn, opened.fps)))
        for number, frame in stack.enter_context(closing(frames_of(opened, source))):
            if number < start:
                continue
            if isinstance(frame, ValueError):
                if not started:
                    raise frame
                complain(frame)
                damaged = True
                continue
            with naming(f"{opened.name}, frame {number}" if started else opened.name):
                sightings = [
                    tracker.update(frame) if started else tracker.init(frame, corners)
                    for tracker, corners in zip(trackers, boxes, strict=True)
                ]
            started = True
            for identity, sighting in zip(ids, sightings, strict=True):
                write([number, *identity, *_cells(sighting)])
            if add_frame is not None:
                add_frame(Picture(source, number - start), draw_sighting(frame, *sightings))
            progress.report("tracking", number + 1, opened.count)
        if not started:
            raise ValueError(f"{opened.name}: it ends before frame {start}")
    if damaged:
        raise typer.Exit(1)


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
