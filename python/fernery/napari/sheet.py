"""The open picture's strokes and results, and the order in which a model fills those in."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import fernery

Box = tuple[int, int, int, int]
Strokes = NDArray[np.uint8]
"""Pages × H × W, where 0 is unpainted."""

_LARGE = 1024**2  # pixels, of a page on which what is in view is worth a pass of its own
_HUGE = 1800**2  # of a view, which then has several to each of the screen's
_DRAFT_STEP = 8
_SLAB = 8  # slices of a volume, between looks at what is in view


class View(NamedTuple):
    page: int = 0
    box: Box | None = None


class Sheet:
    """Each array is pages × H × W. napari's layers show these very arrays, and paint on `strokes`."""

    def __init__(self, name: Path, picture: fernery.Stack, strokes: Strokes | None) -> None:
        shape = picture.pages.shape[:3]
        self.name, self.picture, self.can_paint = name, picture, strokes is not None
        self.strokes = np.zeros(shape, np.uint8) if strokes is None else strokes.copy()
        self.labels, self.uncertainty = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)
        self.objects = np.zeros(shape, np.int32)
        self.done: frozenset[int] = frozenset()
        """The pages that hold the present model's whole result."""
        self.count = 0
        """Of the objects on those."""
        self._model: object = None

    def clear(self) -> None:
        if self._model is not None:
            self._model, self.done, self.count = None, frozenset(), 0
            for values in (self.labels, self.uncertainty, self.objects):
                values.fill(0)

    def fill(self, model: "fernery.Segmenter | fernery.ObjectSegmenter", view: View) -> Iterator[list[int]]:
        """Does what is in view, and then the rest, nearest first. Yields the pages that each step changed."""
        if model is not self._model:
            self._model, self.done, self.count = model, frozenset(), 0
        if isinstance(model, fernery.Segmenter) and view.page not in self.done:
            yield from self._glance(model, view)
        for page in sorted(range(len(self.labels)), key=lambda page: abs(page - view.page)):
            if page in self.done:
                continue
            if isinstance(model, fernery.Segmenter):
                pages = self._label(model, page, None, 1 if page == view.page else _SLAB)
            else:
                pages = self._number(model, page)
            self.done = self.done.union(pages)
            yield pages

    def _glance(self, model: "fernery.Segmenter", view: View) -> Iterator[list[int]]:
        if view.box is None or (whole := self.labels[0].size) < _LARGE:
            return
        x0, y0, x1, y1 = view.box
        if (area := (x1 - x0) * (y1 - y0)) > _HUGE:
            yield self._label(model, view.page, view.box, 1, _DRAFT_STEP)
        if 0 < area < whole / 2:
            yield self._label(model, view.page, view.box, 1)

    def _label(
        self, model: "fernery.Segmenter", page: int, box: Box | None, most: int, step: int | None = None
    ) -> list[int]:
        """Up to `most` slices around a page, or the page alone if the model is of pictures."""
        x0, y0, x1, y1 = box or (0, 0, None, None)
        if model.volumes:
            run, volume = next(own for own in self.picture.volumes if page in own[0])
            first = run.index(page) // most * most
            slices = range(first, min(first + most, len(run)))
            part = model.predict_part(volume, box, slices, step=step, uncertainty=step is None)
            pages = run[first : slices.stop]
        else:
            part = model.predict_part(self.picture.pages[page], box, step=step, uncertainty=step is None)
            pages = [page]
        self.labels[pages, y0:y1, x0:x1] = part.labels
        if part.uncertainty is not None:
            self.uncertainty[pages, y0:y1, x0:x1] = np.multiply(part.uncertainty, 255, out=part.uncertainty)
        return pages

    def _number(self, model: "fernery.ObjectSegmenter", page: int) -> list[int]:
        if model.volumes:
            pages, volume = next(own for own in self.picture.volumes if page in own[0])
        else:
            pages, volume = [page], None
        image: Any = self.picture.pages[page] if volume is None else volume
        (numbers,) = model.predict([image])
        self.objects[pages] = numbers
        self.count += int(numbers.max())
        return pages
