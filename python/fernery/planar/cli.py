"""`fernery find`, and `predict` and `info` for a planar target."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fernery.commands.batch import Batch
from fernery.commands.options import Config, Draw, Inputs, Jobs, Overwrite, Preset, Seed, VideoFormat
from fernery.config import configure
from fernery.estimator import load_model
from fernery.io.images import Pixels
from fernery.planar import PlanarTarget, Pose

_CORNERS = [f"{axis}{corner}" for corner in range(4) for axis in "xy"]
_HOMOGRAPHY = [f"h{row}{column}" for row in "123" for column in "123"]
HEADER = ["image", "frame", "found", "inliers", *_CORNERS, *_HOMOGRAPHY]


def find(
    reference: Annotated[
        Path,
        typer.Argument(metavar="REFERENCE", help="A head-on picture of the object, or a saved .fern file."),
    ],
    inputs: Inputs,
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
) -> None:
    """Find a flat object, known from one picture, in images and videos.

    Each image and frame gets a CSV row with the object's corners and homography, which are empty where it is
    absent. A bad file is named, the rest are finished, and the status is 1.
    """
    is_learned = reference.suffix.lower() == ".fern"
    if not is_learned:
        target = configure(PlanarTarget, config, preset=preset, n_jobs=jobs, random_state=seed)
    elif (preset, config, seed) != (None, None, None):
        raise ValueError(f"{reference}: it is learned already, so --preset, --config and --seed do not apply")
    else:
        target = load_model(reference, lambda _: PlanarTarget).set_params(n_jobs=jobs)
    with Batch(
        inputs,
        PlanarTarget.kind,
        kept=[reference, config],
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
            target.fit(reference)
        if save is not None:
            save.parent.mkdir(parents=True, exist_ok=True)
            target.save(save)
        _search(target, batch)


def predict(model: PlanarTarget, batch: Batch) -> None:
    batch.draw(model.draw)
    _search(model, batch)


def describe(model: PlanarTarget) -> dict[str, object]:
    return {"reference": "{} x {} pixels".format(*model.size_), "keypoints": len(model.keypoints_)}


def _search(target: PlanarTarget, batch: Batch) -> None:
    with batch.rows(HEADER) as write:
        for picture, pose in batch.map(partial(_locate, target)):
            write([picture.source.name, picture.number, *_cells(pose)])


def _locate(target: PlanarTarget, pixels: Pixels) -> Pose | None:
    return target.predict([pixels])[0]


def _cells(pose: Pose | None) -> list[object]:
    if pose is None:
        return [0, 0, *[None] * (len(_CORNERS) + len(_HOMOGRAPHY))]
    return [
        1,
        pose.inliers,
        *(f"{x:.2f}" for x in pose.corners.flat),
        *(f"{h:.9g}" for h in pose.homography.flat),
    ]
