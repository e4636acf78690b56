"""Any model's answers as the data of napari's layers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Layer = tuple[Any, dict[str, Any], str]
"""Its data, its keyword arguments and its type."""

_CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]  # of a box


class Answer(NamedTuple):
    layers: list[Layer]
    line: str


def answer(model: Any, pixels: NDArray[Any], shape: tuple[int, ...], spacing: Sequence[float]) -> Answer:
    """`shape` is that of the pixels less any channels, which come last. Its last two axes are a picture's."""
    if model.kind not in _KINDS:
        raise ValueError(f"A {model.kind} model does not take whole pictures.")
    if getattr(model, "volumes", False) and len(shape) > 2:
        if len(set(spacing[-3:])) > 1:
            model = model.set_params(spacing=tuple(spacing[-3:]))
        return _KINDS[model.kind](model, [list(pixels[at]) for at in np.ndindex(shape[:-3])], shape)
    return _KINDS[model.kind](model, [pixels[at] for at in np.ndindex(shape[:-2])], shape)


def _classes(model: Any, images: list[Any], shape: tuple[int, ...]) -> Answer:
    """Labels are the masks' own values, unless those are colours or no whole numbers."""
    values = model.classes_
    if values.ndim > 1 or values.dtype.kind not in "iu":
        values = np.arange(1, len(values) + 1, dtype=np.uint16)
    colours = {None: (0, 0, 0, 0)} | {
        value: (*(colour / 255), int(place != model.background_))
        for place, (value, colour) in enumerate(zip(values.tolist(), model.colours_, strict=True))
    }
    labels = values[np.stack(model.class_indices(images))].reshape(shape)
    return Answer([(labels, {"name": "classes", "colormap": colours}, "labels")], f"{len(values)} classes.")


def _objects(model: Any, images: list[Any], shape: tuple[int, ...]) -> Answer:
    maps = model.predict(images)
    layer = np.stack(maps).reshape(shape), {"name": "objects"}, "labels"
    return Answer([layer], f"{sum(int(own.max()) for own in maps):,} objects.")


def _detections(model: Any, images: list[Any], shape: tuple[int, ...]) -> Answer:
    found = model.predict(images)
    outlines = [own.outlines for own in found]
    texts = [
        f"{label} {score:.2f}" for own in found for label, score in zip(own.labels, own.scores, strict=True)
    ]
    return Answer(_outlines("boxes", outlines, texts, shape), f"{len(texts):,} found.")


def _defects(model: Any, images: list[Any], shape: tuple[int, ...]) -> Answer:
    found = model.predict(images)
    worst = max(found, key=lambda own: own.score)
    look = {"colormap": "inferno", "opacity": 0.5, "contrast_limits": (0, max(worst.score, worst.threshold))}
    heat = np.stack([own.map for own in found]).reshape(shape), {"name": "heat map", **look}, "image"
    texts = ["defect" for own in found for _ in own.boxes]
    boxes = _outlines("defects", [own.boxes[:, _CORNERS] for own in found], texts, shape)
    verdict = "Defective" if worst.defective else "Good"
    return Answer([heat, *boxes], f"{verdict}: {worst.score:.2f}, where up to {worst.threshold:.2f} passes.")


def _names(model: Any, images: list[Any], shape: tuple[int, ...]) -> Answer:
    texts = [f"{model.classes_[row.argmax()]} {row.max():.0%}" for row in model.predict_proba(images)]
    frames = [np.array([[0, 0, shape[-1], shape[-2]]])[:, _CORNERS]] * len(images)
    line = texts[0] if len(texts) == 1 else f"{len(texts)} pictures named."
    return Answer(_outlines("label", frames, texts, shape), line)


def _copies(model: Any, images: list[Any], shape: tuple[int, ...]) -> Answer:
    found = [model.locate_all(image) for image in images]
    outlines = [np.reshape([pose.corners + 0.5 for pose in poses], (-1, 4, 2)) for poses in found]
    texts = [f"{pose.score:.2f}" for poses in found for pose in poses]
    return Answer(_outlines("copies", outlines, texts, shape), f"{len(texts):,} found.")


def _outlines(
    name: str, corners: list[NDArray[Any]], texts: list[str], shape: tuple[int, ...]
) -> list[Layer]:
    """From (n, 4, 2) values of x and y for each picture. In napari a pixel's centre is a whole number."""
    shapes = [
        np.column_stack([np.tile(at, (4, 1)), outline[:, ::-1] - 0.5])
        for at, own in zip(np.ndindex(shape[:-2]), corners, strict=True)
        for outline in own
    ]
    look = {"edge_color": "lime", "face_color": "transparent", "edge_width": max(1, max(shape[-2:]) / 300)}
    text = {"string": "{text}", "color": "lime", "anchor": "upper_left", "size": 9}
    about = {"name": name, "shape_type": "polygon", "features": {"text": texts}, "text": text}
    return [(shapes, about | look, "shapes")] if shapes else []


_KINDS = {
    "segmenter": _classes,
    "object_segmenter": _objects,
    "detector": _detections,
    "inspector": _defects,
    "classifier": _names,
    "planar_target": _copies,
}
