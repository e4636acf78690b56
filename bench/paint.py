"""From the end of a stroke to the updated layer, and the interface's longest stall then and on opening.

python bench/paint.py [work] [window]

`work` has no window, and times the session on one thread by CPU time. `window` uses napari under Xvfb with
xdotool's mouse, on every core by the wall clock; it needs the extra `napari`.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import tifffile

from fernery.datasets import StrokeFolder
from fernery.io.images import read_image, write_image
from fernery.napari.session import Session
from fernery.napari.sheet import View
from fernery.segment.demo import draw_tissue, paint_strokes
from harness import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from painting.desk import Desk, virtual_screen

ROUNDS = 3
STALLS = ["our longest stall, ms", "its CPU ms", "napari's redraw, CPU ms", "its adding or removing a layer"]
# The picture's side, that of what is in view, and where the earlier strokes lie, in patches of 15.
NEAR, APART = [(0.5, 0.5)], [(0.2, 0.2), (0.2, 0.8), (0.5, 0.5), (0.8, 0.2), (0.8, 0.8)]
CASES = {
    "512²": (512, 512, NEAR),
    "4,096², 800² in view": (4096, 800, NEAR),
    "4,096², 800² in view, strokes in five places": (4096, 800, APART),
    "4,096², all in view": (4096, 4096, NEAR),
}


def write_case(folder, side, places):
    """The folder of the picture, and the (y, x) at which to paint class 1."""
    rng = np.random.default_rng(0)
    picture, mask = (np.tile(own, (18, 13, 1)[: own.ndim])[:side, :side] for own in draw_tissue(rng))
    strokes = np.zeros_like(mask)
    for place in places:
        y, x = np.int64(np.multiply(place, side)) - 150
        strokes[y : y + 300, x : x + 300] = paint_strokes(mask[y : y + 300, x : x + 300].copy(), rng)
    write_image(folder / "images/a.png", picture)
    write_image(folder / "strokes/a.png", strokes)
    middle = np.s_[side // 2 - 100 : side // 2 + 100]
    free = np.argwhere((mask[middle, middle] == 1) & (strokes[middle, middle] == 0))
    return folder / "images", rng.choice(free, ROUNDS) + side // 2 - 100


def time_session(images, side, seen, spots):
    times, low = [], (side - seen) // 2

    def hear(news, _):
        if news == "result":
            times.append(time.process_time())
            session._learner.cancel()  # what is out of view is not timed

    session = Session(StrokeFolder([images]), hear, n_jobs=1)
    session.wait()
    session.look_at(View(0, (low, low, low + seen, low + seen)))
    for y, x in spots:
        session.wait()
        times.clear()
        session.sheet.strokes[0, y : y + 3, x : x + 6] = 1
        start = time.process_time()
        session.strokes_changed(session.sheet)
        session.wait()
        yield times[0] - start


def work():
    rows = []
    for name, (side, seen, places) in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            images, spots = write_case(Path(folder), side, places)
            rows.append([name, f"{np.median(list(time_session(images, side, seen, spots))):.2f}"])
    print_table("A stroke, with no window", ["picture", "CPU s, one thread"], rows)


class Watch:
    """Times the interface's turns, and napari's drawing, adding and removing of layers in them."""

    def __init__(self, desk):
        self.desk, self.ticks, self.spans = desk, [], {"drawing": [], "layers": []}

    def _timed(self, kind, function):
        def call(*arguments):
            start = now()
            function(*arguments)
            self.spans[kind].append((start[0], now() - start))

        return call

    @contextmanager
    def running(self):
        from qtpy.QtCore import QTimer

        canvas, layers = self.desk.canvas, type(self.desk.viewer.layers)
        canvas.paintGL = self._timed("drawing", partial(type(canvas).paintGL, canvas))
        timer = QTimer(interval=1, timeout=lambda: self.ticks.append(now()))
        timed = {name: self._timed("layers", getattr(layers, name)) for name in ("insert", "remove")}
        with mock.patch.multiple(layers, **timed):
            self.ticks.append(now())
            timer.start()
            yield self
            timer.stop()

    def longest(self, *less):
        """The longest turn less those kinds of work, in milliseconds by the clock and of the thread's CPU."""
        spans = [span for kind in less for span in self.spans[kind]]
        turns = [
            end - start - sum(took for at, took in spans if start[0] <= at < end[0])
            for start, end in pairwise(self.ticks)
        ]
        return 1000 * np.max(turns, axis=0)

    def figures(self):
        """As STALLS lists them."""
        napari = (1000 * max((took[1] for _, took in own), default=0) for own in self.spans.values())
        return *self.longest(*self.spans), *napari


def now():
    return np.array([time.perf_counter(), time.thread_time()])


def time_stroke(desk, y, x):
    """Seconds to the updated layer, and the stalls."""
    layers, painted, shown, watch = desk.panel.layers, [], [], Watch(desk)

    def refresh(pages):
        type(layers).refresh(layers, pages)
        shown.append(time.perf_counter())

    desk.drag(1, (y, x), (y, x + 6))
    desk.pause(0.3)
    note = layers.strokes.events.paint.connect(
        lambda _: painted.append(time.perf_counter()), position="first"
    )
    with mock.patch.object(layers, "refresh", refresh), watch.running():
        mouse = subprocess.Popen(["xdotool", "mouseup", "1"])
        desk.until(lambda: shown)
        desk.settle()
    mouse.wait()
    layers.strokes.events.paint.disconnect(note)
    return shown[0] - painted[0], *watch.figures()


def time_opening(desk, action):
    """Seconds until the picture can be painted on, and the stalls until its result is whole."""
    with Watch(desk).running() as watch:
        start = time.perf_counter()
        action()
        desk.until(lambda: not desk.panel.is_opening)
        seconds = time.perf_counter() - start
        desk.settle()
    return seconds, *watch.figures()


def write_kinds(folder):
    """Pictures, in the order in which they are opened."""
    images, _ = write_case(folder, 512, NEAR)
    picture = read_image(images / "a.png")
    grey, notes = picture[..., 0], {"imagej": True, "resolution": (2, 2)}
    write_image(images / "b.png", picture[::-1])
    write_image(images / "c.png", np.tile(picture, (8, 8, 1)))
    write_image(images / "d.png", grey)
    tifffile.imwrite(images / "e.tif", grey, metadata={"unit": "um"}, **notes)
    tifffile.imwrite(images / "f.tif", np.stack([grey] * 9), metadata={"axes": "ZYX", "unit": "um"}, **notes)
    return images, ["another like it", "4,096²", "grey", "with a pixel size", "a stack"]


def as_row(name, seconds, *stalls):
    return [name, f"{seconds:.2f}", *(f"{own:.0f}" for own in stalls)]


def window():
    strokes, openings = [], []
    with tempfile.TemporaryDirectory() as folder, virtual_screen(folder):
        images, kinds = write_kinds(Path(folder, "kinds"))
        start = time.perf_counter()
        desk = Desk(StrokeFolder([images]))
        seconds, (_, *stalls) = time.perf_counter() - start, time_opening(desk, lambda: None)
        openings.append(as_row("the first, with starting napari", seconds, *stalls))
        for number, kind in enumerate(kinds, 1):
            choose = partial(desk.panel.pictures.activated.emit, number)
            openings.append(as_row(kind, *time_opening(desk, choose)))
        for number, (name, (side, seen, places)) in enumerate(CASES.items()):
            images, spots = write_case(Path(folder, str(number)), side, places)
            opening = time_opening(desk, partial(desk.panel.start, StrokeFolder([images])))
            if number < 2:
                openings.append(as_row(f"another folder, of {side:,}²", *opening))
            desk.viewer.scene.camera.zoom = max(desk.viewer.canvas.size) / seen * 0.95
            desk.settle()
            delays, *stalls = np.transpose([time_stroke(desk, y, x) for y, x in spots])
            strokes.append(as_row(name, np.median(delays), *map(max, stalls)))
        desk.panel.finish()
        desk.close()
    print_table("A stroke in the window", ["picture", "s to the layer", *STALLS], strokes)
    print_table("Opening one picture after another", ["picture", "s to the brush", *STALLS], openings)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (work, window)}
    for name in sys.argv[1:] or parts:
        parts[name]()
