"""From the end of a stroke to the updated layer, and the interface's longest stall meanwhile.

python bench/paint.py [work] [window]

`work` has no window, and times the session on one thread by CPU time. `window` uses napari under Xvfb with
xdotool's mouse, on every core by the wall clock; it needs the extra `napari`.
"""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from fernery.datasets import StrokeFolder
from fernery.io.images import write_image
from fernery.napari.session import Session
from fernery.napari.sheet import View
from fernery.segment.demo import draw_tissue, paint_strokes
from harness import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from painting.desk import Desk, virtual_screen

ROUNDS = 3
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


def time_stroke(desk, y, x):
    """Seconds to the updated layer; the longest call of ours; the longest stall, less drawing; a redraw."""
    from qtpy.QtCore import QTimer

    layers, canvas = desk.panel.layers, desk.viewer.window._qt_viewer.canvas._scene_canvas
    painted, shown, calls, ticks, draws = [], [], [0], [], []

    def refresh(pages):
        start = time.thread_time()
        type(layers).refresh(layers, pages)
        shown.append(time.perf_counter())
        calls.append(time.thread_time() - start)

    def paint_canvas():
        start = time.perf_counter()
        type(canvas.native).paintGL(canvas.native)
        draws.append((start, time.perf_counter() - start))

    desk.drag(1, (y, x), (y, x + 6))
    desk.pause(0.3)
    layers.refresh, canvas.native.paintGL = refresh, paint_canvas
    note = layers.strokes.events.paint.connect(
        lambda _: painted.append(time.perf_counter()), position="first"
    )
    timer = QTimer(interval=2, timeout=lambda: painted and ticks.append(time.perf_counter()))
    timer.start()
    desk.xdo("mouseup", 1)
    desk.until(lambda: shown)
    desk.settle()
    timer.stop()
    layers.strokes.events.paint.disconnect(note)
    gaps = [
        end - start - sum(took for at, took in draws if start <= at < end) for start, end in pairwise(ticks)
    ]
    return shown[0] - painted[0], max(calls), max(gaps), max((took for _, took in draws), default=np.nan)


def window():
    rows = []
    with tempfile.TemporaryDirectory() as folder, virtual_screen(folder):
        desk = Desk()
        for number, (name, (side, seen, places)) in enumerate(CASES.items()):
            images, spots = write_case(Path(folder, str(number)), side, places)
            desk.open(images)
            desk.viewer.scene.camera.zoom = max(desk.viewer.canvas.size) / seen * 0.95
            desk.settle()
            delays, *stalls = np.transpose([time_stroke(desk, y, x) for y, x in spots])
            rows.append([name, f"{np.median(delays):.2f}", *(f"{1000 * max(own):.0f}" for own in stalls)])
        desk.panel.finish()
        desk.close()
    print_table(
        "A stroke in the window",
        ["picture", "s to the layer", "our longest call, CPU ms", "longest stall, ms", "a redraw, ms"],
        rows,
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (work, window)}
    for name in sys.argv[1:] or parts:
        parts[name]()
