"""Locates plain parts on a belt, and a poster among others, each from one picture."""

import time
from pathlib import Path

import cv2
import numpy as np

from fernery.datasets.parts import belt, catalogue, picture_of
from fernery.datasets.posters import camera, corner_error, photograph, poster
from fernery.io.drawing import class_colour, draw_outlines
from fernery.io.images import write_image
from fernery.planar import PlanarTarget
from fernery.reports.page import Section
from fernery.reports.showcase import Showcase, panel

# Zoom, turn and tilt.
_VIEWS = [(1.2, 25, 45), (0.4, 160, 20), (1.3, -70, 65), (2.0, 110, 30), (0.7, -140, 55)]


def run(folder: Path) -> Showcase:
    parts = catalogue()
    scene, placed = belt(parts, 0, count=14)
    write_image(folder / "flange.png", picture_of(parts["flange"]))
    write_image(folder / "flange-mask.png", picture_of(parts["flange"], 0, 255))
    write_image(folder / "belt.png", scene)

    picture, rows, errors = scene, [], []
    for number, (name, cover) in enumerate(parts.items()):
        poses = PlanarTarget(motion="rigid").fit(picture_of(cover)).locate_all(scene)
        edges, _ = cv2.findContours((cover > 0.5).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        for pose in poses:
            for edge in edges:
                outline = cv2.perspectiveTransform(edge.astype(float), pose.homography).reshape(1, -1, 2)
                picture = draw_outlines(picture, outline, colours=[class_colour(number)])
            true = [(part.x, part.y) for part in placed if part.name == name]
            errors.append(np.hypot(*(np.reshape(true, (-1, 2)) - pose.centre).T).min(initial=np.inf))
            rows.append([name, *(f"{value:.1f}" for value in (*pose.centre, pose.angle))])

    section = Section("Every part on a belt")
    section.gallery([(picture_of(cover), name) for name, cover in parts.items()], size=120)
    section.gallery([(picture, "each kind's outline, where it was found")], size=480)
    section.table(["part", "x", "y", "degrees clockwise"], rows)
    return Showcase(
        "Locate parts",
        "one picture of each",
        f"{len(errors)} of {len(placed)} parts found, to within {max(errors, default=0):.1f} pixels",
        panel([(picture, f"{len(errors)} places and angles")]),
        [section, _find_poster(folder)],
    )


def _find_poster(folder: Path) -> Section:
    reference, wall = poster(0), poster(1, 640, 480) // 2 + np.uint8(40)
    write_image(folder / "poster.png", reference)
    start = time.perf_counter()
    target = PlanarTarget().fit(reference)
    learning = time.perf_counter() - start
    target.save(folder / "poster.fern")

    gallery = []
    for number, (zoom, turn, tilt) in enumerate(_VIEWS):
        truth = camera(reference, (320, 240), zoom, turn, tilt, axis=70 * number)
        scene = photograph(reference, truth, wall)
        write_image(folder / "scenes" / f"{number}.jpg", scene)
        pose = target.locate(folder / "scenes" / f"{number}.jpg")
        outcome = "missed"
        if pose is not None:
            outcome = f"corners off by {corner_error(pose.homography, truth, target.size_):.2f} pixels"
        gallery.append((target.draw(scene, pose), f"zoom {zoom}, tilt {tilt}°\n{outcome}"))
    write_image(folder / "scenes" / "empty.jpg", wall)
    pose = target.locate(wall)
    gallery.append(
        (target.draw(wall, pose), f"no poster\n{'nothing found' if pose is None else 'wrongly found'}")
    )

    section = Section("One picture, found from any side")
    section.figures({"learning": f"{learning:.2f} s", "keypoints": len(target.keypoints_)})
    return section.gallery([(reference, "the reference"), *gallery], size=240)
