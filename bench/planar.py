"""PlanarTarget beside OpenCV's ORB, SIFT and template matching, and the speed of PatchFerns.

Name the parts to run, or none for all.
"""

import sys
import time
from functools import partial

import harness

# isort: split
import cv2
import numpy as np

import fernery
from fernery.datasets.parts import belt, catalogue, picture_of
from fernery.datasets.posters import camera, corner_error, photograph, poster

# How each kind of synthetic view departs from a mild one: ranges of zoom, tilt, blur, gain and JPEG quality.
MILD = {"zoom": (0.6, 1.3), "tilt": (0, 45), "blur": (0.3, 1), "gain": (0.7, 1), "quality": (85, 95)}
KINDS = {
    "mild": {},
    "tilt 60–70°": {"tilt": (60, 70)},
    "size 0.25–0.35": {"zoom": (0.25, 0.35)},
    "size 2–4": {"zoom": (2, 4)},
    "blur 3–6 px": {"blur": (3, 6)},
    "JPEG quality 3–8": {"quality": (3, 8)},
    "light 5–20%": {"gain": (0.05, 0.2)},
}


def ours(reference):
    target = fernery.PlanarTarget().fit(reference)
    return lambda image: (pose := target.locate(image)) and pose.homography


def matcher(features, norm):
    """The usual recipe: nearest descriptors, Lowe's ratio test and MAGSAC."""

    def learn(reference):
        known, table = features.detectAndCompute(reference, None)

        def locate(image):
            seen, descriptors = features.detectAndCompute(image, None)
            if len(seen) < 2:
                return None
            pairs = [
                (known[best.queryIdx].pt, seen[best.trainIdx].pt)
                for best, second in cv2.BFMatcher(norm).knnMatch(table, descriptors, 2)
                if best.distance < 0.8 * second.distance
            ]
            if len(pairs) < 8:
                return None
            return cv2.findHomography(*np.float32(pairs).swapaxes(0, 1).copy(), cv2.USAC_MAGSAC, 3)[0]

        return locate

    return learn


METHODS = {
    "fernery": ours,
    "ORB": matcher(cv2.ORB_create(1000), cv2.NORM_HAMMING),
    "SIFT": matcher(cv2.SIFT_create(2000), cv2.NORM_L2),
}


def grey(path):
    return cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)


def error(found, truth, reference):
    return np.inf if found is None else corner_error(found, truth, reference.shape[::-1])


def oxford():
    scenes = {
        s: [grey(s / f"img{i}.jpg") for i in range(1, 7)] for s in sorted(harness.data("oxford").iterdir())
    }
    rows = []
    for name, learn in METHODS.items():
        errors, present, absent, wrong = [], [], [], 0
        repeat = 1 if name == "SIFT" else 2
        for scene, (reference, *images) in scenes.items():
            locate = learn(reference)
            for number, image in enumerate(images, 2):
                found, seconds = harness.timed(partial(locate, image), repeat, time.process_time)
                errors.append(error(found, np.loadtxt(scene / f"H1to{number}.txt"), reference))
                present.append(seconds)
            for image in (image for other in scenes if other != scene for image in scenes[other]):
                found, seconds = harness.timed(partial(locate, image), clock=time.process_time)
                wrong += found is not None
                absent.append(seconds)
        within = [int((np.array(errors) < limit).sum()) for limit in (10, 5)]
        rows.append(
            [name, *within, f"{wrong} of {len(absent)}", 1e3 * np.mean(present), 1e3 * np.mean(absent)]
        )
    header = ["", "within 10 px, of 20", "within 5 px", "found when absent", "ms, present", "ms, absent"]
    harness.print_table("Oxford pairs", header, rows)

    rows = []
    for scene, (reference, *_) in scenes.items():
        target, seconds = harness.timed(lambda: fernery.PlanarTarget(n_jobs=2).fit(reference))  # noqa: B023
        rows.append([scene.name, seconds, len(target.to_archive().to_bytes()) / 1e6])
    harness.print_table("Learning a target", ["", "seconds on two threads", "MB"], rows)


def synthetic_view(reference, background, ranges, random):
    drawn = {name: random.uniform(*limits) for name, limits in (MILD | ranges).items()}
    turn, axis = random.uniform(0, 360, 2)
    truth = camera(
        reference, random.uniform((240, 180), (400, 300)), drawn["zoom"], turn, drawn["tilt"], axis
    )
    image = cv2.GaussianBlur(photograph(reference, truth, background), (0, 0), drawn["blur"])
    image = np.uint8(random.normal(image * drawn["gain"], 2).clip(0, 255))
    data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(drawn["quality"])])[1]
    return cv2.imdecode(data, cv2.IMREAD_GRAYSCALE), truth


def synthetic():
    photos = [grey(path) for path in sorted(harness.data("msrc/test/images").iterdir())]
    references, random = photos[5::13], np.random.default_rng(0)
    clutter = [cv2.resize(photo, (320, 240)) for photo in photos[::13]]
    found = {name: dict.fromkeys(KINDS, 0) for name in METHODS}
    for reference in references:
        locators = {name: learn(reference) for name, learn in METHODS.items()}
        for kind, ranges in KINDS.items():
            a, b, c, d = (clutter[index] for index in random.permutation(len(clutter))[:4])
            image, truth = synthetic_view(reference, np.block([[a, b], [c, d]]), ranges, random)
            for name, locate in locators.items():
                found[name][kind] += int(error(locate(image), truth, reference) < 5)
    rows = [[name, *counts.values()] for name, counts in found.items()]
    harness.print_table(f"Synthetic views within 5 px, of {len(references)}", ["", *KINDS], rows)


def frame_sizes():
    reference, tile = poster(0)[..., 1].copy(), poster(1, 640, 480)[..., 1]
    locators, rows = [METHODS[name](reference) for name in ("fernery", "ORB")], []
    for width, height in (320, 240), (640, 480), (1920, 1080), (6000, 4000):
        wall = np.pad(tile, [(0, height), (0, width)], "wrap")[:height, :width].copy()
        truth = camera(reference, (width / 2, height / 2), 0.5, 30, 30)
        image, row = photograph(reference, truth, wall), [f"{width} × {height}"]
        for locate in locators:
            found, seconds = harness.timed(lambda: locate(image), 2)  # noqa: B023
            row += [1e3 * seconds, "yes" if error(found, truth, reference) < 5 else "no"]
        rows.append(row)
    harness.print_table(
        "A 160-pixel target in clutter", ["frame", "fernery, ms", "found", "ORB, ms", "found"], rows
    )


def copy_finder(reference, **params):
    target = fernery.PlanarTarget(**params).fit(reference)
    return lambda scene: [(*pose.centre, pose.angle) for pose in target.locate_all(scene)]


def turned_templates(reference):
    """The peaks of normalised correlation with the reference, turned in steps of 5°."""
    middle, angles = (np.array(reference.shape[::-1]) - 1) / 2, np.arange(0, 360, 5)
    turn = partial(cv2.warpAffine, reference, dsize=reference.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    templates = [turn(cv2.getRotationMatrix2D(middle, -float(angle), 1))[8:-8, 8:-8] for angle in angles]

    def find(scene):
        scores = np.stack([cv2.matchTemplate(scene, each, cv2.TM_CCOEFF_NORMED) for each in templates])
        best = scores.max(axis=0)
        rows, columns = np.nonzero(best >= np.maximum(0.7, cv2.dilate(best, np.ones((41, 41)))))
        return np.c_[
            columns + middle[0] - 8, rows + middle[1] - 8, angles[scores[:, rows, columns].argmax(axis=0)]
        ]

    return find


def belt_row(learn, scenes):
    """Percentages of the parts that are found closely and loosely, and of other answers; and ms a search."""
    close = loose = answers = seconds = 0
    parts = catalogue()
    for name, cover in parts.items():
        find = learn(picture_of(cover))
        for scene, placed in scenes:
            poses, spent = harness.timed(partial(find, scene), clock=time.process_time)
            poses, seconds, answers = np.reshape(poses, (-1, 3)), seconds + spent, answers + len(poses)
            for place in (place for place in placed if place.name == name):
                distances = np.hypot(*(poses[:, :2] - (place.x, place.y)).T)
                turns = abs((poses[:, 2] - place.angle + 180) % 360 - 180)
                close += ((distances <= 1) & (turns <= 1)).any()
                loose += ((distances <= 3) & (turns <= 4)).any()
    count = sum(len(placed) for _, placed in scenes)
    return [
        *(100 * n / count for n in (close, loose, answers - loose)),
        1e3 * seconds / len(scenes) / len(parts),
    ]


def belts():
    fixed = [belt(catalogue(), seed) for seed in range(20)]
    zoomed = [belt(catalogue(), seed, scales=(0.6, 1.5)) for seed in range(8)]
    rows = [
        ["rigid", *belt_row(partial(copy_finder, motion="rigid"), fixed)],
        ["similar, sizes 0.6–1.5", *belt_row(partial(copy_finder, motion="similar"), zoomed)],
        ["perspective", *belt_row(copy_finder, fixed[:8])],
        ["turned templates", *belt_row(turned_templates, fixed[:4])],
    ]
    header = ["", "% within 1 px and 1°", "within 3 px and 4°", "other answers", "ms a scene and kind"]
    harness.print_table("Plain parts on a belt", header, rows)


def belt_sizes():
    find, (tile, placed) = copy_finder(picture_of(catalogue()["tee"]), motion="rigid"), belt(catalogue(), 0)
    each, rows = sum(place.name == "tee" for place in placed), []
    for side in 1, 3, 10:
        poses, seconds = harness.timed(partial(find, np.tile(tile, (side, side))), 2, time.process_time)
        rows.append([f"{640 * side} × {480 * side}", each * side**2, len(poses), 1e3 * seconds])
    harness.print_table("A rigid part on larger belts", ["frame", "copies", "found", "ms"], rows)


def patches():
    examples, rows = np.random.default_rng(0).integers(0, 256, (40_000, 32, 32), np.uint8), []
    for classes in 2, 400:
        model, labels = fernery.PatchFerns(n_jobs=1), np.arange(len(examples)) % classes
        works = (lambda: model.fit(examples, labels), lambda: model.predict(examples))  # noqa: B023
        rows.append([classes, *(1e6 * harness.timed(work)[1] / len(examples) for work in works)])
    harness.print_table(
        "PatchFerns, 40,000 patches", ["classes", "µs to learn one", "µs to predict one"], rows
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (oxford, synthetic, frame_sizes, belts, belt_sizes, patches)}
    for name in sys.argv[1:] or parts:
        parts[name]()
