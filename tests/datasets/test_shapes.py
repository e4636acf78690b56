"""Turned boxes and outlines, from each tool that draws them."""

import io
import json
import pickle

import numpy as np
import pytest
from PIL import Image

from datasets.layouts import put
from fernery.datasets import read_boxes, read_segmentation_folder
from fernery.datasets.coco import CocoWriter
from fernery.datasets.mask_pairs import pair_up
from fernery.datasets.outlines import number_objects, read_outlines

# A box of 20 × 10 about (40, 25), turned clockwise by the angle whose cosine is 0.8.
ANGLE = float(np.degrees(np.arccos(0.8)))
CORNERS = np.array([[35, 15], [51, 27], [45, 35], [29, 23]])
TRIANGLE = [[10, 10], [30, 10], [10, 40]]


@pytest.fixture(autouse=True)
def one_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put("s/images/a.png")


def joined(points, separator=" "):
    return separator.join(map(str, np.ravel(points)))


def labelme(*shapes, **more):
    listed = [{"label": "x", "shape_type": kind, "points": points, "group_id": 1} for kind, points in shapes]
    return {"s/labels/a.json": {"shapes": listed, "imagePath": "..\\images\\a.png"} | more}


def coco(**item):
    listing = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "x"}]}
    return {"s/c.json": listing | {"annotations": [{"image_id": 1, "category_id": 1} | item]}}


def cvat(shape):
    return {"s/annotations.xml": f'<annotations><image name="a.png">{shape}</image></annotations>'}


def studio(kind, **value):
    result = {"type": kind, "value": {kind: ["x"]} | value}
    return {"s/p.json": [{"annotations": [{"result": [result]}], "data": {"image": "/data/0a1b2c3d-a.png"}}]}


def yolo(line):
    return {"s/labels/a.txt": f"0 {line}", "s/classes.txt": "x"}


HEADER = ",".join(f"corner_{axis}{corner}" for corner in range(4) for axis in "xy")
TURNED = {
    "yolo": yolo(joined(CORNERS / (80, 50))),
    "dota": {"s/labelTxt/a.txt": f"imagesource:GoogleEarth\ngsd:0.1\n{joined(CORNERS)} x 0"},
    "csv": {"s/t.csv": f"image,label,{HEADER}\na.png,x,{joined(CORNERS, ',')}"},
    "labelme, anticlockwise": labelme(("polygon", CORNERS[[1, 0, 3, 2]].tolist())),
    "cvat's coco": coco(bbox=[30, 20, 20, 10], attributes={"rotation": ANGLE}),
    "cvat's xml": cvat(f'<box label="x" xtl="30" ytl="20" xbr="50" ybr="30" rotation="{ANGLE}"/>'),
    "cvat's voc": {
        "s/Annotations/a.xml": "<annotation><object><name>x</name><bndbox><xmin>31</xmin><ymin>21</ymin>"
        "<xmax>50</xmax><ymax>30</ymax></bndbox><attributes><attribute><name>rotation</name>"
        f"<value>{ANGLE}</value></attribute></attributes></object></annotation>"
    },
    "label studio": studio("rectanglelabels", x=43.75, y=30, width=25, height=20, rotation=ANGLE),
}
OUTLINED = {
    "labelme": labelme(("polygon", TRIANGLE)),
    "coco": coco(bbox=[10, 10, 20, 30], segmentation=[np.ravel(TRIANGLE).tolist()]),
    "cvat": cvat('<polygon label="x" points="10,10;30,10;10,40"/>'),
    "yolo": yolo(joined(np.divide(TRIANGLE, (80, 50)))),
    "label studio": studio("polygonlabels", points=np.divide(TRIANGLE, (0.8, 0.5)).tolist()),
}
UPRIGHT = {
    "labelme, drawn backwards": labelme(("rectangle", [[30, 10], [10, 40]])),
    "labelme, in pieces": labelme(*(("polygon", [[x, 10], [x + 5, 10], [x, 40]]) for x in (10, 25))),
    "cvat's coco": coco(bbox=[10, 10, 20, 30], attributes={"rotation": 0.0}),
    "cvat's ellipse": cvat('<ellipse label="x" cx="20" cy="25" rx="15" ry="10" rotation="90"/>'),
    "label studio": studio("rectanglelabels", x=12.5, y=20, width=25, height=60),
    "shares": {"s/t.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax\na,x,.125,.375,.2,.8"},
    "yolo's poses": yolo(".25 .5 .25 .6 .2 .3 2 0 0 0"),
}


@pytest.mark.parametrize("kind", TURNED)
def test_turned_boxes_keep_their_corners(kind):
    put("", TURNED[kind])
    found = read_boxes("s")
    np.testing.assert_allclose(found.corners, [[CORNERS]])
    np.testing.assert_allclose(found.boxes, [[[29, 15, 51, 35]]])
    assert found.labels[0].tolist() == ["x"]


@pytest.mark.parametrize("files", [*OUTLINED.values(), *UPRIGHT.values()], ids=[*OUTLINED, *UPRIGHT])
def test_other_shapes_give_the_box_around_them(files):
    put("", files)
    found = read_boxes("s")
    np.testing.assert_allclose(found.boxes, [[[10, 10, 30, 40]]])
    assert (found.labels[0].tolist(), found.corners) == (["x"], None)


@pytest.mark.parametrize("kind", OUTLINED)
def test_outlines_are_kept_and_drawn(kind):
    put("", OUTLINED[kind])
    (outlines,) = read_outlines("s").outlines
    np.testing.assert_allclose(outlines, [[TRIANGLE]])
    numbered = number_objects(outlines, (50, 80))
    assert (numbered[15, 15], numbered[35, 25], numbered.sum()) == (1, 0, pytest.approx(300, rel=0.15))


def test_labelmes_shapes_are_masks_that_every_split_numbers_alike():
    ground = {"label": "b", "shape_type": "rectangle", "points": [[0, 0], [40, 50]]}
    drawn = {"train/a.json": [ground, {"label": "a", "points": TRIANGLE}], "test/a.json": [ground]}
    put("train/a.png test/a.png", {name: {"shapes": shapes} for name, shapes in drawn.items()})
    for part, values in (("train", [1, 2, 0]), ("test", [2, 2, 0])):
        found = read_segmentation_folder(part)
        (pair,) = pickle.loads(pickle.dumps(pair_up(found.images, found.masks, None)))
        assert pair.read()[1].pixels[15, [15, 35, 60]].tolist() == values
        assert found.names == {0: "background", 1: "a", 2: "b"}


def test_a_box_is_no_outline():
    put("", coco(bbox=[1, 2, 3, 4]))
    with pytest.raises(ValueError, match="no polygon"):
        read_outlines("s")


def test_corners_on_the_stored_pixels_are_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (80, 50)).save("s/images/a.png", exif=exif)
    put("", labelme(("polygon", CORNERS.tolist()), imageWidth=80, imageHeight=50))
    np.testing.assert_allclose(read_boxes("s").corners, [[[[50 - y, x] for x, y in CORNERS]]])


def test_shapes_without_an_area_are_pointed_out():
    put("", labelme(("point", [[1, 1]]), ("circle", [[20, 20], [23, 24]])))
    with pytest.warns(UserWarning, match="1 of the kind point"):
        np.testing.assert_allclose(read_boxes("s").boxes, [[[15, 15, 25, 25]]])


def test_the_coco_writer_keeps_given_ids():
    writer = CocoWriter(stream := io.StringIO(), ["new", "old"], {"old": 1, "unseen": 2})
    writer.add({"id": 50, "file_name": "a.png"}, np.ones((2, 4)), ["old", "new"], np.ones(2))
    writer.finish()
    items = json.loads(stream.getvalue())["annotations"]
    assert [(item["image_id"], item["category_id"]) for item in items] == [(50, 1), (50, 3)]
