"""`fernery find`, and `predict` and `info` for a planar target."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fernery.commands.files import Inputs, check_output, result_table
from fernery.commands.options import Config, Jobs, Preset, Seed
from fernery.config import configure
from fernery.io.images import Page, Pixels, write_image
from fernery.io.outputs import OutputFolder
from fernery.loading import load
from fernery.parallel import Counted, ordered_map
from fernery.planar import PlanarTarget, Pose

_CORNERS = [f"{axis}{corner}" for corner in range(4) for axis in "xy"]
_HOMOGRAPHY = [f"h{row}{column}" for row in "123" for column in "123"]
HEADER = ["image", "frame", "found", "inliers", *_CORNERS, *_HOMOGRAPHY]


def find(
    reference: Annotated[
        Path,
        typer.Argument(metavar="REFERENCE", help="A head-on picture of the object, or a saved .fern file."),
    ],
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Images, folders or videos.")],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE.csv", help="A file for the table.")
    ] = None,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder for the inputs with the outline drawn on them."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL.fern", help="Also save the learned target.")
    ] = None,
    preset: Preset = None,
    config: Config = None,
    jobs: Jobs = None,
    seed: Seed = None,
) -> None:
    """Find a flat object, known from one picture, in images and videos.

    Each image and frame gets a CSV row with the object's corners and homography, which are empty where it is
    absent. A bad file is named, the rest are finished, and the status is 1.
    """
    files = Inputs(inputs)
    check_output(out, [reference, config, *files], table=True)
    check_output(save, [reference, config, *files])
    if out is not None and save is not None and out.resolve() == save.resolve():
        raise ValueError(f"{out}: the table and the model need different files")
    if reference.suffix.lower() != ".fern":
        target = configure(PlanarTarget, config, preset=preset, n_jobs=jobs, random_state=seed).fit(reference)
    elif (preset, config, seed) != (None, None, None):
        raise ValueError(f"{reference}: it is learned already, so --preset, --config and --seed do not apply")
    else:
        target = load(reference).set_params(n_jobs=jobs)
        if not isinstance(target, PlanarTarget):
            raise ValueError(f"{reference}: the model is a {target.kind}, not a {PlanarTarget.kind}")
    if save is not None:
        target.save(save)
    _search(target, files, out, None if draw is None else OutputFolder(draw, [reference, *files]))
    files.finish()


def predict(
    model: PlanarTarget, inputs: Inputs, *, out: Path | None = None, draw: Path | None = None
) -> None:
    check_output(out, inputs, table=True)
    _search(model, inputs, out, None if draw is None else OutputFolder(draw, inputs))


def describe(model: PlanarTarget) -> dict[str, object]:
    return {"reference": "{} x {} pixels".format(*model.size_), "keypoints": len(model.keypoints_)}


def _search(target: PlanarTarget, inputs: Inputs, out: Path | None, drawings: OutputFolder | None) -> None:
    with result_table(out, HEADER) as table:
        for image, pose in inputs.map(target._locate, target.n_jobs, skip_videos=True):
            path, frame = (image.path, image.index) if isinstance(image, Page) else (str(image), 0)
            table.write([path, frame, *_cells(pose)])
            if drawings is not None:
                with inputs.attempt(str(image)):
                    write_image(drawings.path_for(path, ".jpg"), target.draw(image, pose))
        for video in inputs.videos():
            with inputs.attempt(video):
                drawn = None if drawings is None else drawings.path_for(video, ".mp4")
                for frame, pose in enumerate(_poses_in_video(target, video, drawn)):
                    table.write([video, frame, *_cells(pose)])


def _poses_in_video(target: PlanarTarget, path: Path, drawn: Path | None) -> Iterator[Pose | None]:
    from fernery.io.video import Video, writing_video

    video = Video(path)
    frames = video if video.count is None else Counted(video, video.count)
    with ExitStack() as stack:
        add = None if drawn is None else stack.enter_context(writing_video(drawn, video.fps))
        for pose, picture in ordered_map(
            partial(_look, target, add is not None), frames, target.n_jobs, "locating"
        ):
            if add is not None:
                add(picture)
            yield pose


def _look(target: PlanarTarget, draw: bool, frame: Pixels) -> tuple[Pose | None, Pixels]:
    pose = target.locate(frame)
    return pose, target.draw(frame, pose) if draw and pose is not None else frame


def _cells(pose: Pose | None) -> list[object]:
    if pose is None:
        return [0, 0, *[None] * (len(_CORNERS) + len(_HOMOGRAPHY))]
    return [
        1,
        pose.inliers,
        *(f"{x:.2f}" for x in pose.corners.flat),
        *(f"{h:.9g}" for h in pose.homography.flat),
    ]
