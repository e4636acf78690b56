"""`fernery train objects`, and `predict`, `evaluate` and `info` for an object segmenter."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

from fernery.commands.batch import Batch, Input
from fernery.commands.jobs import Evaluation, Training
from fernery.commands.options import Count, Spacing, Volumes, takes_volumes, volume_settings
from fernery.commands.sources import Picture
from fernery.commands.terminal import note
from fernery.errors import naming
from fernery.io.csv_tables import as_cells
from fernery.io.images import Pixels
from fernery.io.volumes import Volume
from fernery.objects import ObjectSegmenter
from fernery.objects.drawing import draw_objects
from fernery.objects.measures import Scale, Table, empty_table, measure_objects, require_slices
from fernery.objects.outputs import GeoJsonFiles, NumberedMaps, Rings, RoiSets, outlines_of

_DEFAULT_FOLDER = Path("predicted")
_LEAST_SCORE = 0.1

_Answer = tuple[NDArray[np.int32], Table]


def train(
    job: Training,
    data: Annotated[
        Path,
        typer.Argument(
            metavar="DATA",
            help="A folder with images/ and objects/ or strokes/, or polygons from COCO or LabelMe.",
        ),
    ],
    *,
    strokes: Annotated[
        bool, typer.Option("--strokes", help="Learn from strokes: 1 background, 2 object, 3 border.")
    ] = False,
    min_size: Annotated[
        int | None,
        typer.Option(metavar="PIXELS", help="Of an object. By default held-out images decide."),
    ] = None,
    volumes: Volumes = False,
    spacing: Spacing = None,
) -> None:
    """Learn to count and measure objects, from numbered maps, outlines or strokes."""
    from fernery.datasets.object_sets import read_objects

    model = job.configure(ObjectSegmenter, min_size=min_size, **volume_settings(volumes, spacing))
    found = job.read(read_objects, data, strokes=strokes)
    if found.is_strokes:
        model.fit(found.images, strokes=found.masks)
    else:
        model.fit(found.images, found.objects)
    if model.held_out_score_ is not None and model.held_out_score_ < _LEAST_SCORE:
        note("Hardly any held-out object was found. Check that each map belongs to its image.")
    described = describe(model)
    facts = {name: described[name] for name in ("smallest object", "brightness", "expected score")}
    job.finish(model, {"images": len(found.images), **facts})


def predict(
    model: ObjectSegmenter,
    batch: Batch,
    *,
    count: Count = False,
    rois: Annotated[bool, typer.Option("--rois", help="Also write the outlines as ImageJ ROIs.")] = False,
    geojson: Annotated[
        bool, typer.Option("--geojson", help="Also write the outlines as GeoJSON, for QuPath.")
    ] = False,
    volumes: Volumes = False,
    spacing: Spacing = None,
) -> None:
    """Writes a numbered map for each file, and prints a row for each object."""
    if volumes := takes_volumes(model, volumes, spacing):
        batch.take_volumes()
    folder, outlines = batch.out_folder(_DEFAULT_FOLDER), partial(_outlines, volumes)
    batch.add(NumberedMaps(folder, _map, "map of objects", min_size=model.min_size_))
    if rois:
        batch.add(RoiSets(folder, outlines))
    if geojson:
        batch.add(GeoJsonFiles(folder, outlines))
    batch.draw(_drawing, "-outlines", ".png")
    with batch.table(["count"] if count else list(empty_table(model.n_channels_, volumes))) as write:
        tables: Iterator[tuple[Picture, Table]]
        if volumes:
            tables = ((at, own[1]) for at, own in batch.map_volumes(partial(_slices, model, count)))
        else:
            tables = batch.map_inputs(partial(_answer, model, count), itemgetter(1))
        for picture, table in tables:
            for row in zip(*map(as_cells, table.values()), strict=True):
                write(picture, row)


def _answer(model: ObjectSegmenter, counts: bool, given: Input) -> _Answer:
    (numbers,) = model.predict([given.pixels])
    if counts:
        return numbers, {"count": np.array([numbers.max()])}
    return numbers, measure_objects(numbers[None], [given.pixels], Scale.of(given.path), model.n_channels_)


def _slices(model: ObjectSegmenter, counts: bool, volume: Volume) -> Iterator[_Answer]:
    """A slab's rows go with its first slice, and the count with the volume's last."""
    with naming(volume.name):
        require_slices(volume)
    done = count = 0
    for slab in model.stream(volume, measure=not counts):
        table, count = slab.table or {}, max(count, int(slab.numbers.max()))
        for numbers in slab.numbers:
            done += 1
            yield numbers, {"count": np.array([count])} if counts and done == len(volume) else table
            table = {}


def _map(_: Pixels, answer: _Answer) -> NDArray[np.int32]:
    return answer[0]


def _outlines(in_pieces: bool, _: Pixels, answer: _Answer) -> list[tuple[int, Rings]]:
    return outlines_of(answer[0], in_pieces=in_pieces)


def _drawing(pixels: Pixels, answer: _Answer) -> NDArray[np.uint8]:
    return draw_objects(pixels, answer[0])


def evaluate(
    model: ObjectSegmenter,
    job: Evaluation,
    *,
    volumes: Volumes = False,
    spacing: Spacing = None,
) -> None:
    from fernery.datasets.object_sets import read_objects
    from fernery.objects.report import headline_figures, mistakes, object_sections

    takes_volumes(model, volumes, spacing)
    found = job.read(read_objects)
    if found.is_strokes:
        raise ValueError(f"{job.data}: strokes show no whole object, so they cannot score a model")
    scores = model.evaluate(found.images, found.objects)
    facts = headline_figures(scores) | mistakes(scores)
    job.finish(facts, "Object report", partial(object_sections, model, found, scores))


def describe(model: ObjectSegmenter) -> dict[str, object]:
    expected = "unknown, as strokes show no whole object"
    if model.held_out_score_ is not None:
        expected = f"{model.held_out_score_:.1%} ± {model.held_out_error_:.1%} (standard error), held out"
    return {
        "channels": model.n_channels_,
        **({"volumes": f"slices {model.gap_:.3g} pixels apart"} if model.gap_ else {}),
        "brightness": "gain and offset are ignored" if model.normalise_ else "absolute",
        "smallest object": f"{model.min_size_} {'voxels' if model.gap_ else 'pixels'}",
        "stages": model.stages_,
        "step": model.step_,
        "expected score": expected,
    }
