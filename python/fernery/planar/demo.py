"""Learns a poster from one picture, and finds it among others; then picks one kind of part off a belt."""

import time
from pathlib import Path

import numpy as np

from fernery.datasets.parts import belt, catalogue, picture_of
from fernery.datasets.posters import camera, corner_error, photograph, poster
from fernery.io.images import write_image
from fernery.planar import PlanarTarget
from fernery.reports.page import Section
from fernery.reports.showcase import Showcase

# Zoom, turn and tilt.
_VIEWS = [(1.2, 25, 45), (0.4, 160, 20), (1.3, -70, 65), (2.0, 110, 30), (0.7, -140, 55)]


def run(folder: Path) -> Showcase:
    reference, wall = poster(0), poster(1, 640, 480) // 2 + np.uint8(40)
    write_image(folder / "poster.png", reference)
    start = time.perf_counter()
    target = PlanarTarget().fit(reference)
    learning = time.perf_counter() - start
    target.save(folder / "poster.fern")

    gallery, errors = [], []
    for number, (zoom, turn, tilt) in enumerate(_VIEWS):
        truth = camera(reference, (320, 240), zoom, turn, tilt, axis=70 * number)
        scene = photograph(reference, truth, wall)
        write_image(folder / "scenes" / f"{number}.jpg", scene)
        pose = target.locate(folder / "scenes" / f"{number}.jpg")
        outcome = "missed"
        if pose is not None:
            errors.append(corner_error(pose.homography, truth, target.size_))
            outcome = f"corners off by {errors[-1]:.2f} pixels"
        gallery.append((target.draw(scene, pose), f"zoom {zoom}, tilt {tilt}°\n{outcome}"))
    write_image(folder / "scenes" / "empty.jpg", wall)
    pose = target.locate(wall)
    gallery.append(
        (target.draw(wall, pose), f"no poster\n{'nothing found' if pose is None else 'wrongly found'}")
    )

    section = Section("One picture, found from any side")
    section.figures({"learning": f"{learning:.2f} s", "keypoints": len(target.keypoints_)})
    section.gallery([(reference, "the reference"), *gallery], size=240)
    headline = f"found in {len(errors)} of {len(_VIEWS)} views, to within {max(errors, default=0):.1f} pixels"
    return Showcase("Find", headline, gallery[0][0], [section, _pick_parts(folder)])


def _pick_parts(folder: Path) -> Section:
    parts = catalogue()
    reference, (scene, placed) = picture_of(parts["flange"]), belt(parts, 0, count=14)
    write_image(folder / "flange.png", reference)
    write_image(folder / "flange-mask.png", picture_of(parts["flange"], 0, 255))
    write_image(folder / "belt.png", scene)
    target = PlanarTarget(motion="rigid").fit(reference)
    poses = target.locate_all(scene)
    section = Section("Every copy of a plain part")
    section.figures({"on the belt": sum(part.name == "flange" for part in placed), "found": len(poses)})
    angles = ", ".join(f"{pose.angle:.1f}°" for pose in poses)
    section.gallery(
        [(reference, "the reference"), (target.draw(scene, poses), f"keyways at {angles}")], size=240
    )
    return section
