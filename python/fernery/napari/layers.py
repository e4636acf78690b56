"""A sheet as napari's layers.

napari takes far longer to add or remove a layer than to give it new data, so they serve one picture after
another.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils.colormaps import Colormap, DirectLabelColormap
from qtpy.QtWidgets import QOpenGLWidget, QWidget

from fernery import Stack
from fernery.datasets import StrokeClasses
from fernery.napari.places import Place
from fernery.napari.sheet import Sheet, View

ALL_CHANNELS = "fernery channels"
"""In the metadata of a layer that shows one channel: the whole array, with the channels last."""

_DYES = ("green", "magenta", "cyan", "yellow", "red", "blue")
_MAPS = ("result", "objects", "uncertainty", "strokes")  # from the bottom up
_CLOSE_UP = 200  # pixels of the picture that span the canvas, at most, at a place to paint


class Layers:
    """`panel` is any widget in the viewer's window. `watch` is given each new layer of strokes."""

    result: Any
    objects: Any
    uncertainty: Any
    strokes: Any
    sheet: Sheet
    _array: Any

    def __init__(self, viewer: Any, panel: QWidget, watch: Callable[[Any], object]) -> None:
        self._viewer, self._panel, self._watch = viewer, panel, watch
        self._layers: dict[int | str, Any] = {}  # by channel or by name
        self._changed: Callable[[Sheet], object] | None = None
        self._units: tuple[str, ...] = ()
        self._classes: StrokeClasses | None = None

    @property
    def images(self) -> list[Any]:
        return [layer for role, layer in self._layers.items() if role not in _MAPS]

    def are_showing(self, sheet: Sheet) -> bool:
        """False if the user has deleted one of them."""
        is_open = self._changed is not None and self.sheet is sheet
        return is_open and all(layer in self._viewer.layers for layer in self._layers.values())

    def show(
        self, sheet: Sheet, classes: StrokeClasses, changed: Callable[[Sheet], object]
    ) -> Iterator[bool]:
        """Turns to a sheet in steps for a Stepper, which may be broken off for another's.

        `changed` is then called with the sheet whenever its strokes may have changed.
        """
        picture, arrays = sheet.picture, _arrays(sheet)
        is_another = not hasattr(self, "sheet") or self.sheet is not sheet
        self.let_go()
        for role, layer in reversed(list(self._layers.items())):
            suits = role in arrays and layer.ndim == len(picture.axes)
            if not suits or layer not in self._viewer.layers or (role == 0 and layer.rgb != picture.is_rgb):
                self._remove(role)
                yield False
        units = _units(picture.axes, picture.unit) or ("pixel",) * len(picture.axes)
        if units != self._units:  # in one step, as napari warns when it draws layers whose units differ
            yield True
            for layer in self._layers.values():
                layer.units = units
            self._units = units
            yield True
        place = {"scale": picture.scale, "axis_labels": tuple(picture.axes)}
        for role, array in arrays.items():
            if (layer := self._layers.get(role)) is None:
                layer = _new_layer(role, array, picture, classes, units=units, **place)
                yield False
                self._add(role, layer, list(arrays))
            else:
                layer.data = array
                for name, value in place.items():
                    if tuple(getattr(layer, name)) != value:
                        yield False
                        setattr(layer, name, value)
            yield False
            if isinstance(role, int):
                _dress(layer, role, picture)
                yield False
        self.result, self.objects, self.uncertainty, self.strokes = (self._layers[name] for name in _MAPS)
        if classes is not self._classes:
            self.recolour(classes)
            yield False
        if is_another:
            self._viewer.reset_view()
        self.result.editable = self.objects.editable = False
        self.strokes.editable = sheet.can_paint
        self.sheet, self._array, self._changed = sheet, self.strokes.data, changed

    def let_go(self) -> None:
        """Ends painting on the present sheet."""
        # napari tells of no unfinished stroke, nor of undoing on a hidden layer.
        if self._changed is not None:
            self._changed(self.sheet)
        self._changed = None
        if "strokes" in self._layers:
            self._layers["strokes"].editable = False  # which forgets what could be undone

    def remove(self) -> None:
        self.let_go()
        with self._viewer.layers.batched_update():
            for role in reversed(list(self._layers)):
                self._remove(role)

    def _add(self, role: int | str, layer: Any, order: list[int | str]) -> None:
        layers = self._viewer.layers
        above = [self._layers.get(later) for later in order[order.index(role) :]]
        layers.insert(min((layers.index(own) for own in above if own in layers), default=len(layers)), layer)
        self._layers[role] = layer
        if role == "strokes":
            # Undoing is no paint event, but it sets the data shown.
            for event in (layer.events.paint, layer.events.set_data, layer.events.data):
                event.connect(lambda _: self._on_strokes())  # held strongly, so saving outlasts the panel
            self._watch(layer)

    def _remove(self, role: int | str) -> None:
        if (layer := self._layers.pop(role)) in self._viewer.layers:
            # napari frees a layer's buffers in whichever GL context is current, and may then crash.
            for canvas in self._panel.window().findChildren(QOpenGLWidget):
                canvas.makeCurrent()
            self._viewer.layers.remove(layer)

    def paint_with(self, value: int) -> None:
        self._viewer.layers.selection.active = self.strokes
        self.strokes.selected_label, self.strokes.visible = value, True
        if self.sheet.can_paint:
            self.strokes.mode = "paint"

    def recolour(self, classes: StrokeClasses) -> None:
        for name in self._layers.keys() & {"result", "strokes"}:
            self._layers[name].colormap = _colormap(classes)
        self._classes = classes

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
        if self._changed is None:
            return
        if (given := self.strokes.data) is not self._array:  # as from the console, or another plugin
            if np.shape(given) == self._array.shape:
                self._array[...] = given
            self.strokes.data = self._array
        self._changed(self.sheet)


def warm_up() -> None:
    """napari imports and compiles for a second or two at its first layers. Any thread may bear that."""
    Image(np.zeros((2, 2), np.uint8))
    for kind in (np.uint8, np.int32):
        Labels(np.zeros((2, 2), kind))
    _units("YX", "um")


def _arrays(sheet: Sheet) -> dict[int | str, Any]:
    """For each layer, from the bottom up."""
    picture = sheet.picture
    pixels = picture.pages.reshape(*picture.shape, -1)
    maps: list[Any] = [sheet.labels, sheet.objects, sheet.uncertainty, sheet.strokes]
    arrays: dict[int | str, Any] = dict(enumerate([pixels] if picture.is_rgb else np.moveaxis(pixels, -1, 0)))
    return arrays | {name: own.reshape(picture.shape) for name, own in zip(_MAPS, maps, strict=True)}


def _new_layer(role: int | str, array: Any, picture: Stack, classes: StrokeClasses, **place: Any) -> Any:
    if isinstance(role, int):
        limits = (0, 255) if picture.is_rgb else picture.limits[role]
        blending = "additive" if role else "translucent"
        return Image(array, rgb=picture.is_rgb, contrast_limits=limits, blending=blending, **place)
    if role == "uncertainty":
        glow = Colormap([(1, 1, 0, 0), (1, 1, 0, 1)], name="glow")
        return Image(
            array, name=role, rgb=False, colormap=glow, contrast_limits=(0, 255), visible=False, **place
        )
    if role == "objects":
        return Labels(array, name=role, opacity=0.55, visible=False, **place)
    layer = Labels(
        array, name=role, opacity=0.35 if role == "result" else 1, colormap=_colormap(classes), **place
    )
    layer.brush_size = 4
    return layer


def _dress(layer: Any, channel: int, picture: Stack) -> None:
    is_dye = len(picture.limits) > 1 and not picture.is_rgb
    layer.name = picture.path.name + f" [{channel}]" * is_dye
    if is_dye != (ALL_CHANNELS in layer.metadata):
        layer.colormap = _DYES[channel % len(_DYES)] if is_dye else "gray"
    layer.metadata.pop(ALL_CHANNELS, None)
    if is_dye:
        layer.metadata[ALL_CHANNELS] = picture.pages.reshape(*picture.shape, -1)
    if not picture.is_rgb:
        layer.contrast_limits_range = layer.contrast_limits = picture.limits[channel]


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
