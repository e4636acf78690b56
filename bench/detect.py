"""The detector on INRIA Person beside HOG and DETR, on parts and cells, on Caltech and on a huge image.

bench/run detect [default] [best] [paper] [structure] [rescore] [peer] [windows]
                 [pcb] [blood] [aircraft] [caltech] [large]
bench/run --networks detect [detr] [detr_speed]
"""

import sys
import time
import warnings
from functools import partial

import harness

# isort: split
import cv2
import numpy as np

import fernery
from fernery.datasets import read_boxes
from fernery.detect import Detections
from fernery.evaluation import box_iou, corner_iou, detection_scores

warnings.filterwarnings("ignore", ".*too small")  # one of INRIA's people is

METHODS = {
    "default": {},
    "best": {"preset": "best"},
    "paper": {"preset": "paper"},
    "structure": {"method": "structure"},
    "rescore": {"rescore": True},
}
FIELD = ("pcb", "blood", "aircraft")


def upright(boxes):
    """Pedestrians are scored with every box set to the aspect ratio 0.41."""
    x0, y0, x1, y1 = np.asarray(boxes, float).reshape(-1, 4).T
    return np.c_[(x0 + x1) / 2 - 0.205 * (y1 - y0), y0, (x0 + x1) / 2 + 0.205 * (y1 - y0), y1]


def opencv_hog():
    """OpenCV's people detector on a scan of the same fineness, with our suppression."""
    descriptor = cv2.HOGDescriptor()
    descriptor.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())

    def detect(image):
        windows, scores = descriptor.detectMultiScale(image, -0.5, (8, 8), (16, 16), 1.05, 0)
        order = np.argsort(-np.ravel(scores))
        corner, size = np.hsplit(np.reshape(windows, (-1, 4))[order], 2)
        boxes = upright(np.hstack([corner + size / 8, corner + size * 7 / 8]))
        inside = box_iou(boxes, boxes, crowd=True)
        kept = []
        for k in range(len(boxes)):
            if max(inside[k, kept].max(initial=0), inside[kept, k].max(initial=0)) <= 0.65:
                kept.append(k)
        return Detections(boxes[kept], np.ravel(scores)[order][kept], np.zeros(len(kept)))

    return detect


def fit_people(settings):
    train = read_boxes(harness.data("inria/train"))
    return fernery.Detector(**settings, threshold=0, n_jobs=2).fit(train.images, train.boxes)


def people_frames(test):
    return [
        cv2.resize(fernery.read_image(path), (640, 480), interpolation=cv2.INTER_AREA)
        for path in test.images[::24]
    ]


def people_scores(found, test):
    """(the miss rate, the average precision) in percent."""
    found = [Detections(upright(one.boxes), one.scores, one.labels) for one in found]
    scores = detection_scores(found, map(upright, test.boxes))
    return f"{100 * scores.log_average_miss_rate:.2f}", 100 * scores.ap50


def people(names):
    test, peer = read_boxes(harness.data("inria/test")), opencv_hog()
    accuracy, frames = partial(people_scores, test=test), people_frames(test)
    (peer_time,) = harness.milliseconds([peer], frames, 3)
    scores = (
        accuracy([peer(fernery.read_image(path)) for path in test.images])
        if "peer" in names
        else (None, None)
    )
    rows = [("OpenCV HOG", *scores, peer_time, 1.0, None, None)]
    for name in (name for name in METHODS if name in names):
        model, seconds, megabytes = harness.in_new_process(fit_people, METHODS[name])
        scores = accuracy(model.predict(test.images))
        each, beside = harness.milliseconds([model.set_params(n_jobs=1).detect, peer], frames, 3)
        rows.append((name, *scores, each, beside / each, seconds, megabytes))
    header = ["", "miss rate, %", "AP, %", "ms a frame", "× peer", "fit on two cores, s", "fit, MB"]
    harness.print_table("INRIA Person; 640 × 480 frames on one thread", header, rows)


def detr_answers(paths):
    from networks import detr_people

    return [detr_people(fernery.read_image(path)) for path in paths]


def detr():
    """INRIA leaves small people unboxed, and DETR finds them, so it is also scored without those."""
    from networks import kept_on_disk

    test, rows = read_boxes(harness.data("inria/test")), []
    answers = kept_on_disk(detr_answers)(list(map(str, test.images)))
    for least_height in 0, 80:
        found = []
        for boxes, scores in answers:
            kept = boxes[:, 3] - boxes[:, 1] >= least_height
            found.append(Detections(boxes[kept], scores[kept], np.zeros(kept.sum())))
        rows.append([least_height, *people_scores(found, test)])
    harness.print_table("DETR on INRIA Person", ["least height", "miss rate, %", "AP, %"], rows)


def detr_speed():
    from networks import PRECISIONS, detr_people

    ways = {"fernery": fit_people({}).set_params(n_jobs=1).detect}
    ways |= {f"DETR, {precision}": partial(detr_people, precision=precision) for precision in PRECISIONS}
    each = harness.milliseconds(ways.values(), people_frames(read_boxes(harness.data("inria/test")))[:3])
    rows = zip(ways, each, each / each[0], strict=True)
    harness.print_table("A 640 × 480 frame on one thread", ["", "ms", "× fernery's"], rows)


def windows():
    """Test people and their mirrors, against ten times as many random windows from 150 unseen negatives."""
    from sklearn.metrics import average_precision_score

    from fernery.datasets.annotations import annotate
    from fernery.detect.draft import Draft
    from fernery.detect.examples import Cut, WindowSource
    from fernery.detect.settings import Settings
    from fernery.detect.shapes import plan_shapes
    from fernery.detect.structure import StructureTrainer
    from fernery.training.views import MIRRORED

    train, test = (read_boxes(harness.data(f"inria/{part}")) for part in ("train", "test"))
    empty = sorted(path for path, boxes in zip(train.images, train.boxes, strict=True) if not len(boxes))
    boxed = [pair for pair in zip(train.images, train.boxes, strict=True) if len(pair[1])]
    _, (shape,) = plan_shapes(annotate(len(train.images), train.boxes, None, None), Settings())
    images, boxes = zip(*boxed, *((path, []) for path in empty[:-150]), strict=True)
    draft = Draft(fernery.Detector("structure", parts=0, refine=False).fit(images, boxes).to_archive())
    generator = np.random.default_rng(0)

    def cut(images, boxes, sides):
        data = WindowSource(images, annotate(len(images), boxes, None, None), None)
        cuts = [
            Cut.exactly(i, 0, np.append(frame, 0), side)
            for i, own in enumerate(boxes)
            for frame in shape.frame(own)
            for side in sides
        ]
        return np.concatenate(data.cut(draft, cuts, 0))

    def random_boxes(path, count):
        size = np.array(fernery.read_image(path).shape[1::-1])
        sides = np.outer(np.exp(generator.uniform(np.log(96), np.log(0.9 * size[1]), count)), (0.34, 1))
        corners = generator.uniform(0, size - sides)
        return np.hstack([corners, corners + sides])

    def examples(images, boxes, backgrounds, ratio):
        objects = cut(images, boxes, (0, MIRRORED))
        counts = np.bincount(np.arange(ratio * len(objects)) % len(backgrounds))
        return objects, cut(backgrounds, list(map(random_boxes, backgrounds, counts)), (0,))

    # As in a whole fit, the background is random windows and the whole-window detector's mistakes.
    objects, background = examples(*zip(*boxed, strict=True), empty[:-150], 2)
    data = WindowSource(images, annotate(len(images), boxes, None, None), None)
    hard = data.mine(draft, [3000], Settings(), 0, "mining")[0].windows
    trainer = StructureTrainer(draft, 0, objects, np.concatenate([background, hard]), Settings().C, 0, None)
    objects, background = examples(test.images, test.boxes, empty[-150:], 10)
    truth, unseen = np.arange(11 * len(objects)) < len(objects), np.concatenate([objects, background])
    whole, rows = trainer.whole_window(), []
    studies = [("linear", parts, trainer.C) for parts in (4, 0, 2, 3, 5)]
    for kernel, parts, penalty in studies + [(name, 4, 0.1) for name in ("linear", "rbf", "polynomial")]:
        trainer.C = penalty
        scorer = trainer.with_parts(whole, shape.for_hog(2).object_size, parts, kernel) if parts else whole
        scores = draft.with_scorer(0, scorer).explain(0, unseen, None)[:, -1]
        rows.append((kernel, parts, str(trainer.C), f"{average_precision_score(truth, scores):.4f}"))
        print(*rows[-1], file=sys.stderr, flush=True)
    harness.print_table("The structure kernel on INRIA windows", ["base kernel", "parts", "C", "AP"], rows)


def field(name):
    """Default settings on a set's own training and test parts; `any_angle` where its boxes are turned."""
    if name == "aircraft":
        train, test = (read_boxes(harness.data(name), part, exact=True) for part in ("train", "val"))
    else:
        train, test = (read_boxes(harness.data(f"{name}/{part}")) for part in ("train", "test"))
    model = fernery.Detector(any_angle=train.corners is not None, threshold=0, n_jobs=2)
    start = time.process_time()
    _, seconds = harness.timed(lambda: model.fit(train.images, train.corners or train.boxes, train.labels))
    cpu_seconds = time.process_time() - start
    images = list(map(fernery.read_image, test.images))
    found, spent = harness.timed(lambda: model.set_params(n_jobs=1).predict(images), clock=time.process_time)
    scores = detection_scores(found, test.corners or test.boxes, test.labels)

    sureness, false = np.concatenate([one.scores for one in found]), np.concatenate(scores.false)
    hits = np.cumsum(~false[np.argsort(-sureness, kind="stable")])
    f1 = 200 * hits / (np.arange(1, len(hits) + 1) + sum(map(len, test.boxes)))
    accuracy = 100 * scores.ap50, 100 * model.expected_ap_.mean, f1[(sureness >= 0.5).sum() - 1], f1.max()
    error = angle_error(found, test.corners) if test.corners else None
    return name, *accuracy, error, 1000 * spent / len(images), seconds, cpu_seconds


def angle_error(found, truth):
    """The median, modulo a quarter turn, over the true boxes that a detection overlaps by half."""
    errors = []
    for one, corners in zip(found, truth, strict=True):
        for overlaps, (x, y) in zip(
            corner_iou(corners, one.corners), corners[:, 1] - corners[:, 0], strict=True
        ):
            if overlaps.max(initial=0) >= 0.5:
                errors.append(
                    abs((one.angles[overlaps.argmax()] - np.degrees(np.arctan2(y, x)) + 45) % 90 - 45)
                )
    return float(np.median(errors))


def caltech():
    """Eight classes in one model, from 20 boxes of each; up to 30 other images of each are the test."""
    data, generator = read_boxes(harness.data("caltech101-boxes.csv")), np.random.default_rng(0)
    names = np.array([labels[0] for labels in data.labels])
    chosen = ["airplanes", "brain", "butterfly", "car_side", "cellphone", "dragonfly", "kangaroo", "panda"]
    orders = [generator.permutation(np.flatnonzero(names == name)) for name in chosen]
    train, test = (
        [
            [column[i] for order in orders for i in order[part]]
            for column in (data.images, data.boxes, data.labels)
        ]
        for part in (slice(20), slice(20, 50))
    )
    rows = []
    for name in ("default", "structure"):
        model, seconds = harness.timed(
            lambda name=name: fernery.Detector(**METHODS[name], n_jobs=1).fit(*train), clock=time.process_time
        )
        scores = detection_scores(*model.predict_labelled(*test[:2]), test[2])
        rows.append(
            (name, *(100 * c.average_precision for c in scores.curves.values()), 100 * scores.ap50, seconds)
        )
    harness.print_table("Caltech-101's boxes, AP at IoU 0.5, %", ["", *chosen, "mean", "fit, CPU s"], rows)


def detect_in_large_image():
    from fernery.detect.demo import draw_scene

    generator = np.random.default_rng(0)
    model = fernery.Detector().fit(*zip(*(draw_scene(generator) for _ in range(10)), strict=True))
    scene, boxes, _ = draw_scene(generator, (256, 256))
    image = np.tile(scene, (32, 32, 1))
    found, seconds = harness.timed(lambda: model.set_params(n_jobs=1).detect(image), clock=time.process_time)
    return 32 * 32 * len(boxes), len(found), seconds, harness.peak_megabytes() - image.nbytes / 2**20


def large():
    header = ["objects", "found", "CPU s", "peak MB beyond the input"]
    harness.print_table(
        "8,192 × 8,192 pixels, two classes", header, [harness.in_new_process(detect_in_large_image)[0]]
    )


if __name__ == "__main__":
    wanted = sys.argv[1:] or [*METHODS, "peer", "windows", *FIELD, "caltech", "large"]
    if set(wanted) & {*METHODS, "peer"}:
        people(wanted)
    if rows := [field(name) for name in FIELD if name in wanted]:
        header = [
            "",
            "AP, %",
            "expected",
            "F1 at 0.5",
            "best F1",
            "angle error",
            "ms an image",
            "fit on two cores, s",
            "CPU s",
        ]
        harness.print_table("Parts and specimens", header, rows)
    for part in (detr, detr_speed, windows, caltech, large):
        if part.__name__ in wanted:
            part()
