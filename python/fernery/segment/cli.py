"""`fernery train segment`, and `predict`, `evaluate` and `info` for a segmenter."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray

from fernery.commands.batch import Batch
from fernery.commands.jobs import Evaluation, Training
from fernery.commands.options import Spacing, Volumes, takes_volumes, volume_settings
from fernery.commands.products import Maps
from fernery.commands.terminal import note
from fernery.datasets.segmentation import SegmentationSet, read_segmentation_folder
from fernery.errors import naming
from fernery.io.images import Pixels
from fernery.io.volumes import Volume
from fernery.segment import Segmenter
from fernery.segment.estimator import Slice
from fernery.segment.outputs import blank_label, file_type, write_png
from fernery.segment.overlays import Overlay
from fernery.segment.settings import class_factors

_DEFAULT_FOLDER = Path("predicted")

Strokes = Annotated[bool, typer.Option("--strokes", help="0 in a mask is unpainted.")]
ClassWeights = Annotated[
    list[str] | None,
    typer.Option(
        "--class-weight",
        metavar="CLASS=FACTOR",
        help="Above 1 a class grows, and below 1 it shrinks. May be repeated.",
    ),
]


def train(
    job: Training,
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A folder with images/ and masks/ or strokes/.")
    ],
    *,
    strokes: Strokes = False,
    volumes: Volumes = False,
    spacing: Spacing = None,
    void: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="What marks unlabelled pixels: auto, none, a number or R,G,B."),
    ] = None,
    normalise: Annotated[
        bool | None,
        typer.Option(
            "--normalise/--no-normalise",
            help="Ignore each image's gain and offset. By default held-out pixels decide.",
        ),
    ] = None,
    class_weight: ClassWeights = None,
) -> None:
    """Learn to label every pixel, from masks or a few strokes."""
    model = job.configure(
        Segmenter,
        void=_parse_void(void),
        normalise=normalise,
        class_weight=_parse_weights(class_weight),
        **volume_settings(volumes, spacing),
    )
    found = job.read(read_segmentation_folder, data, strokes=strokes)
    model.fit(found.images, **_labels(found), names=found.names)
    note(f"In the masks, {model.mask_classes_.ignoring()}.")
    if model.learned_ is False:
        note(
            "The model learned nothing: held-out pixels were labelled about as well as by chance. "
            "Check that each mask belongs to its image, and that the classes differ in their look."
        )
    elif found.is_strokes and model.learned_:
        note("Strokes are a small sample, so their held-out IoU is only a rough guide.")
    described = describe(model)
    facts = {name: described[name] for name in ("classes", "brightness")}
    job.finish(model, {"images": len(found.images), **facts, **_expectations(model)})


def _expectations(model: Segmenter) -> dict[str, object]:
    """A line for each class, unless the model has no record of its training."""
    classes, facts = model.mask_classes_, {}
    for key, pixels, iou in zip(
        classes.keys.tolist(), model.labelled_pixels_, model.held_out_iou_, strict=True
    ):
        held_out = "none held out" if np.isnan(iou) else f"held-out IoU {iou:.1%}"
        if pixels:
            facts[f"class {classes.name(key, model.class_names_)}"] = (
                f"{pixels:,} labelled pixels; {held_out}"
            )
    return dict(facts)


def _parse_weights(given: list[str] | None) -> dict[str, float] | None:
    weights = {}
    for text in given or ():
        name, _, factor = text.rpartition("=")
        try:
            weights[name] = float(factor if name else "")
        except ValueError:
            raise ValueError(f"--class-weight must be CLASS=FACTOR, such as 2=0.5, not {text!r}") from None
    return weights or None


def _reweigh(model: Segmenter, given: list[str] | None) -> None:
    """Replaces the factors of the classes given, and keeps those that the model has for the others."""
    if weights := _parse_weights(given):
        kept = {key: factor for key, factor in (model.class_weight or {}).items() if key not in weights}
        model.set_params(class_weight=kept | weights)
        class_factors(model.class_weight, model.mask_classes_, model.class_names_)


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


def predict(
    model: Segmenter,
    batch: Batch,
    *,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Also write each class's probability, as TIFF.")
    ] = False,
    uncertainty: Annotated[
        bool, typer.Option("--uncertainty", help="Also write where the model is unsure, as TIFF.")
    ] = False,
    style: Annotated[
        str | None, typer.Option(metavar="NAME", help="How --draw shows classes: fill or outline.")
    ] = None,
    class_weight: ClassWeights = None,
    volumes: Volumes = False,
    spacing: Spacing = None,
) -> None:
    """Writes a mask for each file, and prints how many pixels of each picture or volume each class has."""
    _reweigh(model, class_weight)
    if takes_volumes(model, volumes, spacing):
        batch.take_volumes()
    painter = model.painter(style=style or "fill")
    folder, classes, names = batch.out_folder(_DEFAULT_FOLDER), model.mask_classes_, _column_names(model)
    png = partial(write_png, mask_classes=classes) if file_type(classes).itemsize <= 2 else None
    rgb, blank = classes.form == "colours", blank_label(classes)
    batch.add(Maps(folder, partial(_mask, model), "mask", write_png=png, rgb=rgb, blank=blank))
    if probabilities:
        batch.add(Maps(folder, _probabilities, "probability map", "-probabilities", channel_names=names))
    if uncertainty:
        batch.add(Maps(folder, _uncertainty, "uncertainty map", "-uncertainty"))
    batch.draw(partial(_drawing, painter), "-overlay", ".png")
    with batch.table(["mask", *names]) as write:
        if model.gap_ is None:
            rows = batch.map(partial(_answer, model, probabilities, uncertainty), partial(_areas, len(names)))
        else:
            stream = partial(model.stream, probabilities=probabilities, uncertainty=uncertainty)
            slices = batch.map_volumes(partial(_counted, stream, len(names)))
            rows = ((picture, answer.areas) for picture, answer in slices if answer.areas)
        for picture, areas in rows:
            write(picture, [batch.file_of(picture), *areas])


def _column_names(model: Segmenter) -> list[str]:
    """Each class's name, or its value if it has none. Where two columns would share a name, both."""
    classes, given = model.mask_classes_, model.class_names_
    names = [given.get(key, classes.name(key)) for key in classes.keys.tolist()]
    if len({*names, "image", "frame", "mask"}) == len(names) + 3:
        return names
    return [classes.name(key, given) for key in classes.keys.tolist()]


class _Answer(NamedTuple):
    indices: NDArray[np.uint8]
    probabilities: NDArray[np.float32] | None = None
    uncertainty: NDArray[np.float32] | None = None
    areas: list[int] | None = None  # in a volume, with its last slice


def _answer(model: Segmenter, probabilities: bool, uncertainty: bool, pixels: Pixels) -> _Answer:
    if not (probabilities or uncertainty):
        return _Answer(model.class_indices([pixels])[0])
    with naming("images[0]", instead_of="image"):  # for the batch to replace with the file's name
        found = model.predict_part(pixels, probabilities=probabilities, uncertainty=uncertainty)
    return _Answer(found.class_indices, found.probabilities, found.uncertainty)


def _counted(stream: Callable[[Volume], Iterable[Slice]], classes: int, volume: Volume) -> Iterator[_Answer]:
    areas = np.zeros(classes, np.int64)
    for count, found in enumerate(stream(volume), 1):
        answer = _Answer(found.class_indices, found.probabilities, found.uncertainty)
        areas += _areas(classes, answer)
        yield answer._replace(areas=areas.tolist() if count == len(volume) else None)


def _mask(model: Segmenter, _: Pixels, answer: _Answer) -> NDArray[Any]:
    return model.mask_classes_.decode(answer.indices.copy()).astype(
        file_type(model.mask_classes_), copy=False
    )


def _probabilities(_: Pixels, answer: _Answer) -> NDArray[np.float32]:
    return np.asarray(answer.probabilities)


def _uncertainty(_: Pixels, answer: _Answer) -> NDArray[np.float32]:
    return np.asarray(answer.uncertainty)


def _drawing(painter: Overlay, pixels: Pixels, answer: _Answer) -> NDArray[np.uint8]:
    return painter(pixels, answer.indices)


def _areas(classes: int, answer: _Answer) -> list[int]:
    indices = answer.indices
    bands = np.array_split(indices, 1 + indices.size // 2**20)  # counting copies its input to 64 bits
    return list(np.sum([np.bincount(rows.ravel(), minlength=classes) for rows in bands], axis=0))


def evaluate(
    model: Segmenter,
    job: Evaluation,
    *,
    strokes: Strokes = False,
    class_weight: ClassWeights = None,
    volumes: Volumes = False,
    spacing: Spacing = None,
) -> None:
    from fernery.segment.report import segmentation_sections

    _reweigh(model, class_weight)
    unit = "slices" if takes_volumes(model, volumes, spacing) else "images"
    found = job.read(read_segmentation_folder, strokes=strokes)
    scores = model.evaluate(found.images, **_labels(found))
    facts: dict[str, object] = {
        unit: len(scores.image_accuracy),
        "global accuracy": f"{scores.accuracy:.1%}",
        "class-average accuracy": f"{scores.mean_class_accuracy:.1%}",
        "mean IoU": f"{scores.mean_iou:.1%}",
    }
    for key, iou in zip(scores.classes.tolist(), scores.iou, strict=True):
        if not np.isnan(iou):
            facts[f"IoU of {model.mask_classes_.name(key, found.names or model.class_names_)}"] = f"{iou:.1%}"
    job.finish(facts, "Segmentation report", partial(segmentation_sections, model, found, scores))


def describe(model: Segmenter) -> dict[str, object]:
    mask_classes = model.mask_classes_
    names = [mask_classes.name(key, model.class_names_) for key in mask_classes.keys.tolist()]
    return {
        "classes": f"{len(names)} ({', '.join(names)})",
        "masks": f"{mask_classes.form}; {mask_classes.ignoring()}",
        "channels": model.n_channels_,
        **({"volumes": f"slices {model.gap_:.3g} pixels apart"} if model.gap_ else {}),
        "brightness": "gain and offset are ignored" if model.normalise_ else "absolute levels count",
        "stages": model.stages_,
        "step": model.step_,
        "image-level prior": "yes" if model.prior_ else "no",
    } | _expectations(model)
