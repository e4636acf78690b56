"""The detector's commands."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray

from fernery.commands.files import Inputs, check_output, print_facts, result_stream, result_table
from fernery.commands.options import Config, Jobs, ModelOut, Preset, Scheduler, Seed
from fernery.config import configure
from fernery.datasets.box_list import UNNAMED
from fernery.datasets.boxes import read_boxes
from fernery.datasets.coco import CocoWriter
from fernery.detect import Detections, Detector
from fernery.detect.settings import check_number
from fernery.errors import naming, unknown
from fernery.io.images import Page, Pixels, image_name, write_image
from fernery.io.outputs import OutputFolder
from fernery.parallel import Counted, on_cluster, ordered_map

_FORMATS = ("csv", "coco")


def train(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="Boxes as CSV, Pascal VOC, COCO or YOLO.")],
    out: ModelOut,
    preset: Preset = None,
    config: Config = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="boosted, bayes or structure.")] = None,
    jobs: Jobs = None,
    seed: Seed = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn to find objects, from boxes."""
    model = configure(Detector, config, preset=preset, method=method, n_jobs=jobs, random_state=seed)
    examples = read_boxes(data)
    check_output(out, [data, config, *examples.images])
    count = sum(map(len, examples.boxes))
    if count == 0:
        raise ValueError(f"{data}: it has no boxes to learn from")
    with on_cluster(scheduler):
        model.fit(examples.images, examples.boxes, examples.labels, ignore=examples.ignore)
    model.save(out)
    used = count - len(model.unused_boxes_) - sum(int(flags.sum()) for flags in examples.ignore)
    facts = {
        "images": len(examples.images),
        "boxes used": f"{used} of {count}",
        "classes": len(model.classes_),
    }
    print_facts({**facts, **describe(model), "model": out})


def describe(model: Detector) -> dict[str, object]:
    sizes = ", ".join(
        f"{label} {width:.0f} x {height:.0f}" for label, width, height in model.smallest_objects_
    )
    return {"method": model.method_, "threshold": model.threshold, "smallest objects": sizes}


@dataclass
class _Result:
    found: Detections
    size: tuple[int, ...]
    picture: NDArray[np.uint8] | None


_Writer = Callable[[str, int | None, _Result], None]


def predict(
    model: Detector,
    inputs: Inputs,
    *,
    out: Path | None = None,
    draw: Path | None = None,
    threshold: float | None = None,
    format: str | None = None,
) -> None:
    format = format or ("coco" if out is not None and out.suffix.lower() == ".json" else "csv")
    if format.lower() not in _FORMATS:
        raise unknown("format", format, _FORMATS)
    if threshold is not None:
        check_number("--threshold", threshold, 0, 1)
        model.set_params(threshold=threshold)
    check_output(out, [], table=True)
    drawings = None if draw is None else OutputFolder(draw, inputs)
    work = partial(_detect, model, drawings is not None)
    with _csv(out, bool(inputs.videos())) if format.lower() == "csv" else _coco(out, model) as write:
        for image, result in inputs.map(work, model.n_jobs, skip_videos=True):
            write(image_name(image), None, result)
            if drawings is not None and result.picture is not None:
                source: Any = image.path if isinstance(image, Page) else image
                with inputs.attempt(image_name(image)):
                    write_image(drawings.path_for(source, ".jpg"), result.picture)
        for path in inputs.videos():
            with inputs.attempt(path):
                _predict_video(path, work, model.n_jobs, write, drawings)


def _predict_video(
    path: Path,
    work: Callable[[Pixels], _Result],
    n_jobs: int | None,
    write: _Writer,
    drawings: OutputFolder | None,
) -> None:
    from fernery.io.video import Video, writing_video

    video = Video(path)
    with ExitStack() as stack:
        add = drawings and stack.enter_context(writing_video(drawings.path_for(path, ".mp4"), video.fps))
        frames = video if video.count is None else Counted(video, video.count)
        for number, result in enumerate(ordered_map(work, frames, n_jobs, path.name)):
            write(str(path), number, result)
            if add and result.picture is not None:
                add(result.picture)


def _detect(model: Detector, draw: bool, pixels: Pixels) -> _Result:
    found = model.detect(pixels)
    return _Result(found, pixels.shape[1::-1], found.draw(pixels, model.classes_) if draw else None)


@contextmanager
def _csv(out: Path | None, frames: bool) -> Iterator[_Writer]:
    with result_table(out, ["image", *["frame"] * frames, "label", "x0", "y0", "x1", "y1", "score"]) as table:

        def write(name: str, frame: int | None, result: _Result) -> None:
            found = result.found
            for box, label, score in zip(
                found.boxes.tolist(), found.labels.astype(str), found.scores.tolist(), strict=True
            ):
                table.write([name, *[frame] * frames, label, *(f"{v:.1f}" for v in box), f"{score:.4f}"])

        yield write


@contextmanager
def _coco(out: Path | None, model: Detector) -> Iterator[_Writer]:
    with result_stream(out) as stream:
        writer = CocoWriter(stream, model.classes_.astype(str).tolist())

        def write(name: str, frame: int | None, result: _Result) -> None:
            image = {"file_name": name, "width": result.size[0], "height": result.size[1]}
            image |= {} if frame is None else {"frame": frame}
            writer.add(
                image, result.found.boxes, result.found.labels.astype(str).tolist(), result.found.scores
            )

        yield write
        writer.finish()


def evaluate(model: Detector, data: Path, *, report: Path | None = None) -> None:
    from fernery.detect.report import Findings, detection_sections
    from fernery.reports.page import write_report

    examples = read_boxes(data, "val")
    check_output(report, examples.images)
    present, known = np.unique(np.concatenate(examples.labels)).tolist(), model.classes_.astype(str).tolist()
    by_class = [UNNAMED] not in (present, known)
    strangers = [name for name in present if by_class and name not in known]
    with naming(data):
        if strangers and len(strangers) == len(present):
            raise ValueError(f"the model knows none of its classes, such as {strangers[0]!r}")
        if not present:
            raise ValueError("it has no boxes to score against")
    if strangers:
        warnings.warn(
            f"{data}: the model cannot find classes it never saw: {', '.join(strangers)}", stacklevel=1
        )
    findings = Findings.of(model, examples, by_class=by_class)
    print_facts(findings.figures())
    if report is not None:
        write_report(report, "Detection report", detection_sections(findings), f"{model!r} on {data}")
