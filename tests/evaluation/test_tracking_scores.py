import numpy as np
import pytest

from fernery.evaluation import TrackingScores, tracking_scores
from fernery.tracker import Sighting

BOX, HALF, ABSENT = (0, 0, 10, 10), (0, 0, 10, 5), (np.nan,) * 4


def test_counts_hits_misses_and_false_boxes():
    found = [Sighting(BOX, 1), HALF, (20, 20, 30, 30), None, ABSENT, BOX, None]
    truth = [BOX, BOX, BOX, BOX, BOX, ABSENT, None]
    assert tracking_scores(found, truth) == TrackingScores(2 / 4, 2 / 5, 4 / 9, 1.5 / 5)
    assert tracking_scores(found, truth, overlap=0.6).recall == 1 / 5


def test_rightly_reporting_nothing_is_perfect():
    assert tracking_scores([None], [ABSENT]).f_measure == 1


def test_lengths_must_agree():
    with pytest.raises(ValueError, match="for 1 frames, but true boxes for 2"):
        tracking_scores([BOX], [BOX, BOX])
