"""Follows a card that turns, grows, is taken away and comes back somewhere else."""

import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.posters import camera, photograph, poster
from fernery.evaluation.tracking import tracking_scores
from fernery.io.video import Video, writing_video
from fernery.reports.page import Section, new_plot
from fernery.reports.showcase import Showcase
from fernery.tracker import Tracker, draw_sighting

FIRST_BOX = (46, 56, 94, 104)

_FRAMES, _AWAY, _RATE = 150, range(70, 100), 25
_SHOWN = (0, 35, 65, 85, 105, 149)


def _film(path: Path) -> list[NDArray[np.float64] | None]:
    """Writes the video, and returns the card's box in each frame."""
    card, wall = poster(2, 96, 96), poster(3, 400, 240) // 2 + np.uint8(40)
    boxes: list[NDArray[np.float64] | None] = []
    with writing_video(path, _RATE) as add_frame:
        for number in range(_FRAMES):
            scene = np.ascontiguousarray(wall[:, number // 2 : number // 2 + 320])
            if number in _AWAY:
                add_frame(scene)
                boxes.append(None)
                continue
            sway, back = np.sin(number / 15), number - _AWAY.stop
            x, y = (70 + 2.5 * number, 80 + 25 * sway) if back < 0 else (60 + 2 * back, 180 + 10 * sway)
            zoom = 0.5 + 0.2 * np.sin(number / 45)
            add_frame(photograph(card, camera(card, (x, y), zoom, turn=20 * sway), scene))
            boxes.append(np.array([x, y, x, y]) + zoom * len(card) / 2 * np.array([-1, -1, 1, 1]))
    return boxes


def run(folder: Path) -> Showcase:
    truth = _film(folder / "card.avi")
    frames = list(Video(folder / "card.avi"))
    tracker = Tracker()
    start = time.perf_counter()
    sightings = [tracker.init(frames[0], FIRST_BOX), *map(tracker.update, frames[1:])]
    rate = len(frames) / (time.perf_counter() - start)
    drawn = list(map(draw_sighting, frames, sightings))
    with writing_video(folder / "tracked.avi", _RATE) as add_frame:
        for picture in drawn:
            add_frame(picture)

    score = tracking_scores(sightings, truth).f_measure
    axes = new_plot(7, 2.5)
    axes.axvspan(_AWAY.start, _AWAY.stop - 1, color="0.9", label="card away")
    axes.plot([np.nan if sighting is None else sighting.confidence for sighting in sightings])
    axes.set(xlabel="frame", ylabel="confidence", ylim=(0, 1.05))
    axes.legend(loc="lower left")
    section = Section("One box, followed through a video")
    section.figures({"F-measure": f"{score:.2f}", "frames a second": f"{rate:,.0f}"})
    section.gallery([(drawn[n], f"frame {n}" + ("" if sightings[n] else ": lost")) for n in _SHOWN], size=240)
    section.plot(axes, "The confidence in each frame, with a gap while the card is lost.")
    headline = f"F-measure {score:.2f} at {rate:,.0f} frames a second"
    return Showcase("Track", "one box", headline, drawn[_SHOWN[1]], [section])
