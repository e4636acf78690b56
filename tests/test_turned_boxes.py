"""Turned boxes: their corners, and their overlaps against OpenCV's."""

import cv2
import numpy as np
import pytest

from fernery.boxes import corner_iou, corners_of, turned_boxes
from fernery.detect import Detections
from fernery.evaluation import detection_scores


def random_boxes(count):
    generator = np.random.default_rng(0)
    starts = generator.uniform(0, 40, (count, 2))
    return np.hstack([starts, starts + generator.uniform(2, 40, (count, 2))]), generator.uniform(
        -180, 180, count
    )


def test_a_quarter_turn_is_clockwise_and_corners_give_the_box_back():
    np.testing.assert_allclose(corners_of((0, 0, 4, 2), 90), [[(3, -1), (3, 3), (1, 3), (1, -1)]], atol=1e-9)
    boxes, angles = random_boxes(50)
    np.testing.assert_allclose(np.column_stack(turned_boxes(corners_of(boxes, angles))), np.c_[boxes, angles])


def test_overlaps_are_those_of_opencv():
    corners = corners_of(*random_boxes(40)).astype(np.float32)
    shared = np.array([[cv2.intersectConvexConvex(a, b)[0] for b in corners[20:]] for a in corners[:20]])
    areas = np.array([cv2.contourArea(shape) for shape in corners])
    wanted = shared / (areas[:20, None] + areas[20:] - shared)
    np.testing.assert_allclose(corner_iou(corners[:20], corners[20:]), wanted, atol=1e-4)
    np.testing.assert_allclose(corner_iou(corners, corners).diagonal(), 1, atol=1e-4)


@pytest.mark.parametrize(("angle", "wanted"), [(45, 1), (225, 1), (135, 0)])
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0]])
def test_scores_go_by_turned_overlap(angle, wanted, order):
    bar, around = (0, 20, 50, 30), np.array([(4, 4, 46, 46)])
    found = Detections(around, np.ones(1), np.zeros(1), None, corners_of(bar, angle))
    assert detection_scores([found], [corners_of(bar, 45)[:, order]]).ap50 == wanted


def test_crossed_corners_are_refused():
    with pytest.raises(ValueError, match=r"boxes\[0\].*in order"):
        detection_scores([None], [corners_of((0, 0, 9, 9))[:, [0, 1, 3, 2]]])
