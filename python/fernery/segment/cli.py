"""`fernery train segment`, and `predict`, `evaluate` and `info` for a segmenter."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

from fernery.commands.files import Inputs, check_output, print_facts, result_table
from fernery.commands.options import Config, Jobs, ModelOut, Preset, Scheduler, Seed
from fernery.commands.terminal import note
from fernery.config import configure
from fernery.datasets.segmentation import SegmentationSet, read_segmentation_folder
from fernery.io.decoding import count_pages
from fernery.io.images import Page, anchored, read_pages, write_image
from fernery.io.outputs import OutputFolder
from fernery.parallel import on_cluster
from fernery.segment import Segmenter
from fernery.segment.outputs import draw_overlay, mask_suffix, write_mask, write_stack

_DEFAULT_FOLDER = Path("predicted")


def train(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A folder with images/ and masks/ or strokes/.")
    ],
    out: ModelOut,
    strokes: Annotated[bool, typer.Option("--strokes", help="0 in a mask is unpainted.")] = False,
    void: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="What marks unlabelled pixels: auto, none, a number or R,G,B."),
    ] = None,
    preset: Preset = None,
    config: Config = None,
    jobs: Jobs = None,
    seed: Seed = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn to label every pixel, from masks or a few strokes."""
    model = configure(
        Segmenter, config, preset=preset, void=_parse_void(void), n_jobs=jobs, random_state=seed
    )
    found = read_segmentation_folder(data, strokes=strokes)
    check_output(out, [config, *found.images, *found.masks])
    with on_cluster(scheduler):
        model.fit(found.images, **_labels(found))
    model.save(out)
    classes = ", ".join(map(model.mask_classes_.name, model.mask_classes_.keys))
    note(
        f"Learned the classes {classes} from {len(found.images)} image(s); {model.mask_classes_.ignoring()}."
    )
    note(f"Wrote {out}")


def _parse_void(text: str | None) -> int | tuple[int, ...] | str | None:
    if text is None or text.lower() in ("auto", "none"):
        return text and text.lower()
    try:
        numbers = tuple(map(int, text.split(",")))
    except ValueError:
        raise ValueError(f"--void must be auto, none, a number or R,G,B, not {text!r}") from None
    return numbers[0] if len(numbers) == 1 else numbers


def _labels(found: SegmentationSet) -> dict[str, list[Path]]:
    return {"strokes" if found.is_strokes else "masks": found.masks}


class _Targets(NamedTuple):
    """The files to write for one input."""

    mask: Path
    probabilities: Path | None
    overlays: list[Path]  # one for each page, or none


def predict(
    model: Segmenter,
    inputs: Inputs,
    *,
    out: Path = _DEFAULT_FOLDER,
    draw: Path | None = None,
    probabilities: bool = False,
) -> None:
    """Writes a mask for each file, and prints how many pixels of each picture each class has."""
    masks = OutputFolder(out, inputs)
    drawings = None if draw is None else OutputFolder(draw, inputs)
    if draw is not None and draw.samefile(out):
        drawings = masks  # one list of the names that are taken
    targets: dict[Path, _Targets | None] = {}  # by absolute path, as a worker may have started elsewhere
    for path in inputs:
        if path.absolute() in targets:
            continue
        targets[path.absolute()] = None
        with inputs.attempt(path):
            pages = count_pages(path)
            endings = ["-overlay.png"] if pages == 1 else [f"-overlay-{n + 1}.png" for n in range(pages)]
            targets[path.absolute()] = _Targets(
                masks.path_for(path, mask_suffix(model.mask_classes_, pages)),
                masks.path_for(path, "-probabilities.tif") if probabilities else None,
                [drawings.path_for(path, ending) for ending in endings] if drawings else [],
            )
    work = partial(_segment_file, model, targets, Path.cwd())
    with result_table(
        None, ["image", "mask", *map(model.mask_classes_.name, model.mask_classes_.keys)]
    ) as table:
        for path, areas in inputs.map_files(work, model.n_jobs):
            if target := targets[path.absolute()]:
                for number, area in enumerate(areas):
                    table.write([path if len(areas) == 1 else Page(path, number), target.mask, *area])


def _segment_file(
    model: Segmenter, targets: dict[Path, _Targets | None], folder: Path, path: Path
) -> list[list[int]]:
    """Writes one input's files, and gives each page's pixels in each class."""
    target, areas = targets[path.absolute()], []
    if target is None:
        return []

    def label_maps() -> Iterator[NDArray[Any]]:
        for number, pixels in enumerate(read_pages(path)):
            indices = model._indices(pixels)
            areas.append(
                sum(np.bincount(rows.ravel(), minlength=len(model.classes_)) for rows in _bands(indices))
            )
            if target.overlays:
                overlay = draw_overlay(pixels, indices, model.colours_)
                write_image(anchored(target.overlays[number], folder), overlay)
            yield model.mask_classes_.decode(indices)

    write_mask(anchored(target.mask, folder), label_maps(), model.mask_classes_)
    if target.probabilities:
        write_stack(anchored(target.probabilities, folder), map(model._probabilities, read_pages(path)))
    return [np.ravel(area).tolist() for area in areas]


def _bands(indices: NDArray[np.uint8]) -> list[NDArray[np.uint8]]:
    """Parts of about a megapixel, since counting copies its input to 64 bits."""
    return np.array_split(indices, 1 + indices.size // 2**20)


def evaluate(model: Segmenter, data: Path, *, report: Path | None = None, strokes: bool = False) -> None:
    found = read_segmentation_folder(data, strokes=strokes)
    check_output(report, [*found.images, *found.masks])
    scores = model.evaluate(found.images, **_labels(found))
    facts: dict[str, object] = {
        "images": len(scores.image_accuracy),
        "global accuracy": f"{scores.accuracy:.1%}",
        "class-average accuracy": f"{scores.mean_class_accuracy:.1%}",
        "mean IoU": f"{scores.mean_iou:.1%}",
    }
    for key, iou in zip(scores.classes.tolist(), scores.iou, strict=True):
        if not np.isnan(iou):
            facts[f"IoU of {model.mask_classes_.name(key, found.names)}"] = f"{iou:.1%}"
    print_facts(facts)
    if report is not None:
        from fernery.reports import write_report
        from fernery.segment.report import segmentation_sections

        sections = segmentation_sections(model, found, scores)
        write_report(report, "Segmentation report", sections, f"{model!r} on {data}")


def describe(model: Segmenter) -> dict[str, object]:
    mask_classes = model.mask_classes_
    return {
        "classes": f"{len(mask_classes.keys)} ({', '.join(map(mask_classes.name, mask_classes.keys))})",
        "masks": f"{mask_classes.form}; {mask_classes.ignoring()}",
        "channels": model.n_channels_,
        "stages": model.stages_,
        "step": model.step_,
        "image-level prior": "yes" if model.prior_ else "no",
    }
