"""`fernery find`, and `predict` and `info` for a planar target."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fernery.commands.batch import Batch
from fernery.commands.options import (
    Config,
    Draw,
    Inputs,
    Jobs,
    Overwrite,
    Preset,
    Scheduler,
    Seed,
    VideoFormat,
)
from fernery.config import configure
from fernery.estimator import load_model
from fernery.io.images import Pixels
from fernery.parallel import on_cluster
from fernery.planar import PlanarTarget, Pose

_CORNERS = [f"{axis}{corner}" for corner in range(4) for axis in "xy"]
_HOMOGRAPHY = [f"h{row}{column}" for row in "123" for column in "123"]
_PLACE = ["centre_x", "centre_y", "angle", "scale", "score"]
HEADER = ["image", "frame", "found", "inliers", *_CORNERS, *_HOMOGRAPHY, *_PLACE]

AllCopies = Annotated[
    bool, typer.Option("--all", help="Give every copy of a planar target a row, best first.")
]


def find(
    reference: Annotated[
        Path,
        typer.Argument(metavar="REFERENCE", help="A head-on picture of the object, or a saved .fern file."),
    ],
    inputs: Inputs,
    all_copies: AllCopies = False,
    motion: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="What may differ in a copy: rigid, similar or perspective. [default: perspective]",
        ),
    ] = None,
    mask: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A picture that is white where the reference is the object."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE.csv", help="A file for the table.")
    ] = None,
    draw: Draw = None,
    video_format: VideoFormat = "mp4",
    save: Annotated[
        Path | None, typer.Option(metavar="MODEL.fern", help="Also save the learned target.")
    ] = None,
    preset: Preset = None,
    config: Config = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    seed: Seed = None,
    scheduler: Scheduler = None,
) -> None:
    """Find a flat object, known from one picture, in images and videos.

    Each image and frame gets a CSV row with the object's corners, homography, centre and angle, which are
    empty where it is absent. A bad file is named, the rest are finished, and the status is 1.
    """
    is_learned = reference.suffix.lower() == ".fern"
    if not is_learned:
        target = configure(PlanarTarget, config, motion=motion, preset=preset, n_jobs=jobs, random_state=seed)
    elif any(option is not None for option in (motion, mask, preset, config, seed)):
        options = "--motion, --mask, --preset, --config and --seed"
        raise ValueError(f"{reference}: it is learned already, so {options} do not apply")
    else:
        target = load_model(reference, lambda _: PlanarTarget).set_params(n_jobs=jobs)
    with Batch(
        inputs,
        PlanarTarget.kind,
        kept=[reference, mask, config],
        out=out,
        draw=draw,
        video_format=video_format,
        overwrite=overwrite,
        n_jobs=jobs,
    ) as batch:
        batch.draw(target.draw)
        if save is not None:
            batch.claims.model(save, PlanarTarget.kind)
        batch.claim()
        if not is_learned:
            target.fit(reference, mask)
        if save is not None:
            save.parent.mkdir(parents=True, exist_ok=True)
            target.save(save)
        with on_cluster(scheduler):
            _search(target, batch, all_copies)


def predict(model: PlanarTarget, batch: Batch, *, all_copies: AllCopies = False) -> None:
    batch.draw(model.draw)
    _search(model, batch, all_copies)


def describe(model: PlanarTarget) -> dict[str, object]:
    return {"reference": "{} x {} pixels".format(*model.size_), "keypoints": len(model.keypoints_)}


def _search(target: PlanarTarget, batch: Batch, all_copies: bool) -> None:
    with batch.rows(HEADER) as write:
        for picture, poses in batch.map(partial(_locate, target, all_copies)):
            for pose in poses or [None]:
                write([picture.source.name, picture.number, *_cells(pose)])


def _locate(target: PlanarTarget, all_copies: bool, pixels: Pixels) -> list[Pose]:
    if all_copies:
        return target.predict_all([pixels])[0]
    return [pose for pose in target.predict([pixels]) if pose]


def _cells(pose: Pose | None) -> list[object]:
    if pose is None:
        return [0, 0, *[None] * (len(_CORNERS) + len(_HOMOGRAPHY) + len(_PLACE))]
    return [
        1,
        pose.inliers,
        *(f"{x:.2f}" for x in pose.corners.flat),
        *(f"{h:.9g}" for h in pose.homography.flat),
        *(f"{x:.2f}" for x in (*pose.centre, round(pose.angle, 2) % 360)),
        f"{pose.scale:.4f}",
        f"{pose.score:.3f}",
    ]
