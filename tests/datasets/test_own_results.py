"""fernery's own results, read as data."""

import numpy as np
import pytest

from fernery.datasets import read_boxes, read_segmentation_folder
from fernery.datasets.coco import CocoWriter
from fernery.io.images import write_image
from fernery.io.outputs import Output

PIXELS = np.zeros((40, 40), np.uint8)


def test_a_predicted_mask_is_not_taken_for_the_true_one_beside_it(tmp_path):
    for path in (
        tmp_path / "images/a.tif",
        tmp_path / "masks/a.png",
        Output(tmp_path / "masks/a.tif", "mask"),
    ):
        write_image(path, PIXELS)
    with pytest.raises(ValueError, match=r"a\.png and the predicted .*a\.tif"):
        read_segmentation_folder(tmp_path)


def test_turned_boxes_keep_their_corners_through_coco(tmp_path):
    write_image(tmp_path / "a.png", PIXELS)
    corners = np.float32([[[10, 2], [30, 12], [26, 20], [6, 10]]])
    with (tmp_path / "found.json").open("w") as file:
        writer = CocoWriter(file, ["bolt"])
        writer.add({"file_name": "a.png"}, np.float32([[6, 2, 30, 20]]), ["bolt"], np.ones(1), corners)
        writer.finish()
    np.testing.assert_allclose(read_boxes(tmp_path / "found.json").corners[0], corners)
