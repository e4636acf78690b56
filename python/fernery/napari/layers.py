"""A sheet as napari's layers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.utils.colormaps import Colormap, DirectLabelColormap

from fernery.datasets import StrokeClasses
from fernery.napari.places import Place
from fernery.napari.sheet import Sheet, View

ALL_CHANNELS = "fernery channels"
"""In the metadata of a layer that shows one channel: the whole array, with the channels last."""

_DYES = ("green", "magenta", "cyan", "yellow", "red", "blue")
_CLOSE_UP = 200  # pixels of the picture that span the canvas, at most, at a place to paint


class Layers:
    """`changed` is called with the sheet whose strokes may have changed."""

    def __init__(
        self, viewer: Any, sheet: Sheet, classes: StrokeClasses, changed: Callable[[Sheet], object]
    ) -> None:
        self._viewer, self._changed, self._is_turning = viewer, changed, False
        picture = sheet.picture
        place: dict[str, Any] = {"scale": picture.scale, "axis_labels": tuple(picture.axes)}
        if units := _units(picture.axes, picture.unit):
            place["units"] = units
        *planes, labels, objects, doubts, strokes = _arrays(sheet)
        dyes = _DYES if len(planes) > 1 else ("gray",)
        self.images = [
            viewer.add_image(
                plane,
                rgb=picture.is_rgb,
                colormap=dyes[number % len(dyes)],
                blending="additive" if number else "translucent",
                **place,
            )
            for number, plane in enumerate(planes)
        ]
        self.result = viewer.add_labels(
            labels, name="result", opacity=0.35, colormap=_colormap(classes), **place
        )
        self.objects = viewer.add_labels(objects, name="objects", opacity=0.55, visible=False, **place)
        look = {
            "colormap": Colormap([(1, 1, 0, 0), (1, 1, 0, 1)], name="glow"),
            "contrast_limits": (0, 255),
            "rgb": False,
        }
        self.uncertainty = viewer.add_image(doubts, name="uncertainty", visible=False, **look, **place)
        self.strokes = viewer.add_labels(
            strokes, name="strokes", opacity=1, colormap=_colormap(classes), **place
        )
        self.strokes.brush_size = 4
        # Undoing is no paint event, but it sets the data shown.
        for event in (self.strokes.events.paint, self.strokes.events.set_data, self.strokes.events.data):
            event.connect(lambda _: self._on_strokes())  # held strongly, so saving outlasts the panel
        viewer.canvas.overlays.scale_bar.visible = bool(units)
        self._adopt(sheet)

    @property
    def all(self) -> list[Any]:
        return [*self.images, self.result, self.objects, self.uncertainty, self.strokes]

    def turn_to(self, sheet: Sheet) -> bool:
        """Shows another sheet if these layers suit it, which is far quicker than making new ones."""
        kinds = {
            (own.axes, own.unit, own.is_rgb, len(own.limits)) for own in (sheet.picture, self.sheet.picture)
        }
        if len(kinds) > 1 or not all(layer in self._viewer.layers for layer in self.all):
            return False
        self._is_turning = True
        self.strokes.editable = False  # which forgets what could be undone
        for layer, array in zip(self.all, _arrays(sheet), strict=True):
            layer.data = array
            if tuple(layer.scale) != sheet.picture.scale:
                layer.scale = sheet.picture.scale
        self._is_turning = False
        self._adopt(sheet)
        return True

    def _adopt(self, sheet: Sheet) -> None:
        self.sheet, self._array, picture = sheet, self.strokes.data, sheet.picture
        for number, layer in enumerate(self.images):
            layer.name = picture.path.name + f" [{number}]" * (len(self.images) > 1)
            if not picture.is_rgb:
                layer.contrast_limits_range = layer.contrast_limits = picture.limits[number]
            if len(self.images) > 1:
                layer.metadata[ALL_CHANNELS] = picture.pages.reshape(*picture.shape, -1)
        self.result.editable = self.objects.editable = False
        self.strokes.editable = sheet.can_paint
        self._viewer.reset_view()

    def remove(self) -> None:
        layers = self._viewer.layers
        with layers.batched_update():
            for layer in filter(layers.__contains__, self.all[::-1]):
                layers.remove(layer)

    def paint_with(self, value: int) -> None:
        if self.strokes not in self._viewer.layers:
            self._viewer.add_layer(self.strokes)
        self._viewer.layers.selection.active = self.strokes
        self.strokes.selected_label, self.strokes.visible = value, True
        if self.sheet.can_paint:
            self.strokes.mode = "paint"

    def recolour(self, classes: StrokeClasses) -> None:
        self.strokes.colormap, self.result.colormap = _colormap(classes), _colormap(classes)

    def refresh(self, pages: list[int]) -> None:
        dims = self._viewer.dims
        if self.view().page in pages or tuple(dims.displayed) != (dims.ndim - 2, dims.ndim - 1):
            for layer in (self.result, self.objects, self.uncertainty):
                layer.refresh(extent=False, highlight=False)

    def view(self) -> View:
        shape, camera = self.sheet.picture.shape, self._viewer.scene.camera
        point = np.rint(self.strokes.world_to_data(self._viewer.dims.point)).astype(int)
        page = int(np.ravel_multi_index(tuple(point[:-2]), shape[:-2], mode="clip")) if len(shape) > 2 else 0
        half = np.divide(self._viewer.canvas.size, 2 * camera.zoom)
        corners = (np.array(camera.center[-2:]) + np.array([-half, half])) / self.strokes.scale[-2:]
        (y0, x0), (y1, x1) = (
            (np.floor(corners) + np.array([[0], [2]])).clip(0, shape[-2:]).astype(int).tolist()
        )
        return View(page, (x0, y0, x1, y1))

    def move_to(self, place: Place) -> None:
        (page, y, x), shape = place, self.sheet.picture.shape
        dims, camera = self._viewer.dims, self._viewer.scene.camera
        world = self.strokes.data_to_world(
            (*(np.unravel_index(page, shape[:-2]) if len(shape) > 2 else ()), y, x)
        )
        for axis, value in enumerate(world[:-2], dims.ndim - len(shape)):
            dims.set_point(axis, value)
        camera.center = tuple(world[-2:])
        camera.zoom = max(camera.zoom, min(self._viewer.canvas.size) / (_CLOSE_UP * self.strokes.scale[-1]))

    def _on_strokes(self) -> None:
        if self._is_turning:
            return
        if (given := self.strokes.data) is not self._array:  # as from the console, or another plugin
            if np.shape(given) == self._array.shape:
                self._array[...] = given
            self.strokes.data = self._array
        self._changed(self.sheet)


def _arrays(sheet: Sheet) -> list[Any]:
    """For each layer in turn."""
    picture = sheet.picture
    pixels = picture.pages.reshape(*picture.shape, -1)
    maps = sheet.labels, sheet.objects, sheet.uncertainty, sheet.strokes
    return [
        *([pixels] if picture.is_rgb else np.moveaxis(pixels, -1, 0)),
        *(own.reshape(picture.shape) for own in maps),
    ]


def _colormap(classes: StrokeClasses) -> DirectLabelColormap:
    colours: dict[int | None, str] = {
        value: classes.colour(value) for value in range(1, classes.max_count + 1)
    }
    return DirectLabelColormap(color_dict=colours | {None: "white", 0: "transparent"})


def _units(axes: str, unit: str | None) -> tuple[str, ...] | None:
    """None unless napari knows the unit."""
    from pint import get_application_registry

    if unit is None or not unit.isalpha() or unit not in get_application_registry():
        return None
    return tuple(unit if axis in "IZYX" else "pixel" for axis in axes)
