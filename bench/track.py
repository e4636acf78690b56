"""The tracker beside OpenCV's, on eleven real videos and on generated ones. All run on one thread.

python bench/track.py [videos] [starts] [hidden] [plain] [sizes] [endurance] [--peers csrt kcf tld]
"""

import argparse
import time
from functools import partial

import cv2
import numpy as np

import fernery
import harness
from fernery.datasets.posters import poster
from fernery.evaluation import box_iou, tracking_scores
from fernery.io.video import Video


def ours(frames, box):
    tracker = fernery.Tracker()
    return [tracker.init(frames[0], box), *map(tracker.update, frames[1:])]


def opencv(kind, frames, box):
    make = {"csrt": cv2.TrackerCSRT_create, "kcf": cv2.TrackerKCF_create, "tld": cv2.legacy.TrackerTLD_create}
    tracker = make[kind]()
    tracker.init(frames[0], np.int32([*box[:2], *np.subtract(box[2:], box[:2])]).tolist())
    answers = map(tracker.update, frames[1:])
    return [box, *((x, y, x + w, y + h) if seen else None for seen, (x, y, w, h) in answers)]


def contest(frames, truth, peers):
    """The mean IoU, F-measure and frames a second of ours and then of each peer. Decoding is not timed."""
    in_bgr = [cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) for frame in frames]
    figures = []
    for work in [partial(ours, frames), *(partial(opencv, kind, in_bgr) for kind in peers)]:
        found, seconds = harness.timed(partial(work, truth[0]), clock=time.process_time)
        scores = tracking_scores(found, truth)
        figures.append((100 * scores.mean_overlap, scores.f_measure, len(frames) / seconds))
    ratios = [figures[0][-1] / rate for *_, rate in figures[1:]]
    return [value for three in figures for value in three] + ratios


def contest_header(first, peers):
    columns = [f"{name} {what}" for name in ("fernery", *peers) for what in ("IoU", "F", "frames/s")]
    return [first, *columns, *(f"times {name}'s speed" for name in peers)]


def real_videos(name):
    """(name, frames, true boxes) for each video of a set."""
    for folder in sorted(harness.data(name).iterdir()):
        truth = np.loadtxt(folder / "truth.csv", delimiter=",")
        frames = list(Video(next(folder.glob("video.*"))))[: len(truth)]
        yield folder.name, frames, truth[: len(frames)]


def mean_row(title, rows):
    return [title, *np.mean([row[1:] for row in rows], axis=0).tolist()]


def videos(peers):
    otb, tld = ([[name, *contest(*video, peers)] for name, *video in real_videos(s)] for s in ("otb", "tld"))
    rows = [*otb, mean_row("mean of OTB and VOT", otb), *tld, mean_row("mean of TLD", tld)]
    harness.print_table(
        "Real videos", contest_header("video", peers), [*rows, mean_row("mean of all", otb + tld)]
    )


def starts(_):
    """One run says little, as a tracker is chaotic. Each of these has its first box moved by up to 4%."""
    rows, random = [], np.random.default_rng(0)
    for name, frames, truth in real_videos("otb"):
        rows.append([name])
        third = len(frames) // 3
        for cut in (np.s_[:], np.s_[::-1], np.s_[third:], np.s_[-third::-1], np.s_[::2]):
            first = truth[cut][0]
            box = first + np.tile(first[2:] - first[:2], 2) * random.uniform(-0.04, 0.04, 4)
            rows[-1].append(100 * tracking_scores(ours(frames[cut], box), truth[cut]).mean_overlap)
    header = ["video", "forward", "backward", "last two thirds", "first two, backward", "every other frame"]
    harness.print_table("Mean IoU from other starts", header, [*rows, mean_row("mean", rows)])


def pasted(scene, thing, x, y):
    """(frame, box) with the thing's top-left corner at whole x and y."""
    frame, (height, width) = scene.copy(), thing.shape[:2]
    frame[y : y + height, x : x + width] = thing
    return frame, (x, y, x + width, y + height)


def hidden(_):
    """A Caltech object crosses an INRIA scene, vanishes for 300 frames as the camera pans, and returns."""
    scenes = sorted(harness.data("inria/train/negatives").iterdir())
    things = sorted(harness.data("caltech101").glob("*/image_0001.jpg"))[2::5]
    false_frames, delays = [], []
    for scene_path, thing_path in zip(scenes[::25], things, strict=False):
        wide = cv2.resize(cv2.imread(str(scene_path)), (420, 240))
        thing = cv2.resize(cv2.imread(str(thing_path)), (52, 44), interpolation=cv2.INTER_AREA)
        tracker = fernery.Tracker()
        tracker.init(*pasted(wide[:, :320], thing, 30, 30))
        for step in range(30):
            tracker.update(pasted(wide[:, :320], thing, 30 + 2 * step, 30 + step)[0])
        false_frames.append(
            sum(tracker.update(wide[:, n // 3 : n // 3 + 320]) is not None for n in range(300))
        )
        for delay in range(1, 31):
            frame, box = pasted(wide[:, 100:], thing, 230 - delay, 170)
            if (sighting := tracker.update(frame)) and box_iou(sighting.box, box).item() >= 0.5:
                break
        delays.append(delay)
    header = ["objects", "hidden frames with a box", "frames to find it: median", "most (30: never)"]
    row = [len(delays), f"{sum(false_frames)} of {300 * len(delays)}", int(np.median(delays)), max(delays)]
    harness.print_table("Hidden for 300 frames", header, [row])


def plain(_):
    """A plain square crosses an INRIA scene, is away for 30 frames, and returns. A third are grey."""
    rows, noise = [], np.random.default_rng(0).normal(0, 3, (330, 320, 3)).astype(np.int16)
    for name, level in [("white", 250), ("grey", 128), ("black", 5)]:
        right = wrong = missed = 0
        for index, path in enumerate(sorted(harness.data("inria/train/negatives").iterdir())[3::30]):
            wide = cv2.resize(cv2.imread(str(path)), (380, 240))[
                ..., [1, 1, 1] if index % 3 == 0 else [0, 1, 2]
            ]
            frames, truth = [], []
            for n in range(90):
                frame, box = wide[:, n // 2 : n // 2 + 320], None
                if not 40 <= n < 70:
                    place = (30 + 4 * n, 150 - 2 * n) if n < 40 else (450 - 3 * n, 170)
                    frame, box = pasted(frame, np.full((36, 36, 3), level), *place)
                frames.append(np.uint8((frame + noise[n : n + 240]).clip(0, 255)))
                truth.append(box)
            for sighting, box in zip(ours(frames, truth[0]), truth, strict=True):
                hit = bool(sighting and box and box_iou(sighting.box, box).item() >= 0.3)
                right += hit
                wrong += bool(sighting) and not hit
                missed += bool(box) and not sighting
        rows.append([name, right, missed, wrong])
    harness.print_table(
        "Frames of plain targets", ["target", "followed", "called lost", "box elsewhere"], rows
    )


def sizes(peers):
    rows = []
    for width, height, side in [(640, 480, 64), (1920, 1080, 64), (1920, 1080, 320), (3840, 2160, 128)]:
        scene, thing = (
            cv2.resize(poster(0, 960, 540), (width, height)),
            cv2.resize(poster(1, 96, 96), (side, side)),
        )
        frames, truth = zip(*(pasted(scene, thing, 50 + 3 * n, 50 + 2 * n) for n in range(40)), strict=True)
        tracker = fernery.Tracker()
        _, first = harness.timed(partial(tracker.init, frames[0], truth[0]), clock=time.process_time)
        costs = []
        for batch in (frames[1:], [scene] * 12):
            start = time.process_time()
            for frame in batch:
                tracker.update(frame)
            costs.append(1e3 * (time.process_time() - start) / len(batch))
        name = f"{width} x {height}, target {side}"
        rows.append([name, *contest(frames, truth, peers), 1e3 * first, *costs])
    header = [*contest_header("frame", peers), "init, ms", "following, ms", "lost, ms"]
    harness.print_table("Large frames, 40 of each", header, rows)


def _endure():
    """The target circles in changing light, and is away for a tenth of the time."""
    scene, thing, random = poster(0, 400, 240), poster(1, 48, 48), np.random.default_rng(0)
    noise = random.integers(0, 8, (300, 320, 3), np.uint8)
    tracker, rows = fernery.Tracker(), []
    tracker.init(*pasted(scene[:, 40:360], thing, 136, 166))
    for first in range(0, 50_000, 10_000):
        seconds, found, truth = 0, [], []
        for n in range(first, first + 10_000):
            pan = int(40 + 40 * np.sin(n / 170))
            frame, box = scene[:, pan : pan + 320], None
            if n % 500 < 450:
                frame, box = pasted(
                    frame, thing, int(136 + 110 * np.sin(n / 31)), int(96 + 70 * np.cos(n / 43))
                )
            frame = cv2.addWeighted(frame, 0.7 + 0.25 * np.sin(n / 97), noise[n % 60 : n % 60 + 240], 1, 0)
            sighting, took = harness.timed(partial(tracker.update, frame), clock=time.process_time)
            seconds += took
            found.append(sighting)
            truth.append(box)
        score = tracking_scores(found, truth).f_measure
        rows.append([f"{first + 10_000:,}", score, seconds / 10, f"{harness.peak_megabytes():.1f}"])
    return rows


def endurance(_):
    header = ["frames so far", "F", "ms a frame", "peak MB of the process"]
    harness.print_table("50,000 frames", header, harness.in_new_process(_endure)[0])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (videos, starts, hidden, plain, sizes, endurance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--peers", nargs="*", default=["csrt"], choices=["csrt", "kcf", "tld"])
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.peers)
