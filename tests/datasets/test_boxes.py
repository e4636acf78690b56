"""Each format's pixel convention leads to the same box."""

import json

import numpy as np
import pytest
from PIL import Image

from fernery.datasets import read_boxes

VOC = """<annotation><filename>old name.jpg</filename><object><name>no</name><difficult>1</difficult>
<part><name>ear</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>
<bndbox><xmin>11</xmin><ymin>6</ymin><xmax>30</xmax><ymax>25</ymax></bndbox></object></annotation>"""
SIZE = "<size><width>{}</width><height>{}</height></size><object>"
COCO = {
    "images": [{"id": 5, "file_name": "a.png"}, {"id": 6, "file_name": "b.png"}],
    "categories": [{"id": 3, "name": "no"}],
    "annotations": [{"id": 1, "image_id": 5, "category_id": 3, "bbox": [10, 5, 20, 20], "iscrowd": 1}],
}
YOLO = "1 0.25 0.3 0.25 0.4\n"
SETS = {
    "csv": (
        "images",
        {"boxes.csv": "Image;Label;x0;y0;x1;y1\nimages/a.png;no;10;5;30;25\nimages/b.png;;;;;\n"},
    ),
    "voc": ("JPEGImages", {"Annotations/a.xml": VOC, "Annotations/b.XML": "<annotation/>"}),
    "voc beside": (".", {"a.xml": VOC, "b.xml": "<annotation/>"}),
    "coco": ("val2017", {"annotations/instances_val2017.json": json.dumps(COCO)}),
    "yolo": (
        "images/train",
        {"labels/train/a.txt": YOLO, "data.yaml": "train: images/train\nnames: [yes, no]"},
    ),
    "yolo split": (
        "images/train2017",
        {"labels/train2017/a.txt": YOLO, "images/val2017/c.png": None, "classes.txt": "yes\nno"},
    ),
    "voc nested": (
        "day2",
        {"day2/a.xml": VOC, "z.xml": "<annotation><filename>b.png</filename></annotation>"},
    ),
    "csv from windows": (
        "images",
        {"boxes.csv": "image,labels,x0,y0,x1,y1\nImages\\A.PNG,no,10,5,30,25\n.\\images\\b.png"},
    ),
    "voc listed loosely": (
        "JPEGImages/day 1",
        {
            "Annotations/day 1/a.xml": VOC,
            "Annotations/day 1/b.xml": "<annotation/>",
            "imagesets/main/Train.txt": "day 1\\a -1\r\n\r\nB.png\r\n",
        },
    ),
    "yolo from windows": (
        "images/train",
        {"Labels/train/A.TXT": YOLO.replace(".", ","), "Labels/train/Classes.txt": "yes\nno"},
    ),
    "yolo poses listed by cvat": (
        "images/train",
        {
            "labels/train/a.txt": YOLO.strip() + " 0.2 0.2 0.3 0.3",
            "train.txt": "data/images/train/a.png\ndata/images/train/b.png",
            "data.yaml": "path: /elsewhere\ntrain: train.txt\nkpt_shape: [2, 2]\nnames: {0: yes, 1: no}",
        },
    ),
    "yolo in folders of classes": (
        "train",
        {"train/a.txt": YOLO, "valves/notes.md": "", "obj.names": "yes\nno"},
    ),
    "yolo beside": (".", {"a.txt": "1 .125 .1 .375 .1 .2 .5", "classes.txt": "yes\r\nno\r\n"}),
}


def write(root, folder, files):
    for name, text in {f"{folder}/a.png": None, f"{folder}/b.png": None, **files}.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (80, 50)).save(path) if text is None else path.write_bytes(text.encode())


@pytest.mark.parametrize("kind", SETS)
def test_every_format_gives_the_same_boxes(tmp_path, kind):
    write(tmp_path, *SETS[kind])
    data = read_boxes(tmp_path)
    assert [name[-5:] for name in data.images] == ["a.png", "b.png"]
    np.testing.assert_allclose(data.boxes[0], [(10, 5, 30, 25)])
    assert data.boxes[1].shape == (0, 4)
    assert data.labels[0].tolist() == ["no"]
    assert (data.difficult[0][0], data.crowd[0][0]) == (kind.startswith("voc"), kind == "coco")


def test_a_folder_of_negatives_is_background(tmp_path):
    write(tmp_path, "negatives", {"c.png": None, "boxes.csv": "image,x0,y0,x1,y1\nc.png,1,2,3,4"})
    data = read_boxes(tmp_path)
    assert [labels.tolist() for labels in data.labels] == [["object"], [], []]


def coco_of(name):
    return json.dumps(COCO | {"images": [{"id": 5, "file_name": name}]})


# The training image's folder, the held-out image's, and the other files.
SPLIT_SETS = {
    "voc lists": (
        "JPEGImages/t",
        "JPEGImages/h",
        {f"Annotations/{part}/a.xml": VOC for part in "th"}
        | {
            "ImageSets/Main/trainval.txt": "t/a",
            "ImageSets/Main/val.txt": "t/a",
            "ImageSets/Main/test.txt": "h/a",
        },
    ),
    "voc folders": ("train", "valid", {"train/a.xml": VOC, "valid/a.xml": VOC}),
    "voc subfolders": (
        "JPEGImages/train",
        "JPEGImages/val",
        {"Annotations/train/a.xml": VOC, "Annotations/val/a.xml": VOC},
    ),
    "coco files": (
        "train2017",
        "val2017",
        {f"annotations/instances_{part}2017.json": coco_of("a.png") for part in ("train", "val")},
    ),
    "coco folders": (
        "train",
        "test",
        {f"{part}/_annotations.coco.json": coco_of("a.png") for part in ("train", "test")},
    ),
    "yolo from cvat": (
        "obj_train_data",
        "obj_valid_data",
        {"obj_train_data/a.txt": YOLO, "obj_valid_data/a.txt": YOLO},
    ),
    "yolo lists": (
        "t",
        "h",
        {"t/a.txt": YOLO, "h/a.txt": YOLO, "train.txt": "t/a.png", "test.txt": "h/a.png"},
    ),
    "yolo from roboflow": (
        "train/images",
        "valid/images",
        {f"{part}/labels/a.txt": YOLO for part in ("train", "valid")}
        | {"data.yaml": "train: ../train/images\nval: ../valid/images\nnc: 2"},
    ),
}


@pytest.mark.parametrize("kind", SPLIT_SETS)
def test_splits_are_kept_apart_though_their_images_share_a_name(tmp_path, kind):
    *folders, files = SPLIT_SETS[kind]
    write(tmp_path, ".", files | {f"{folder}/a.png": None for folder in folders})
    for name in ("a.png", "b.png"):
        (tmp_path / name).unlink()
    for split, folder in zip(("train", "val"), folders, strict=True):
        data = read_boxes(tmp_path, split)
        assert data.images == [str(tmp_path / folder / "a.png")]
        np.testing.assert_allclose(data.boxes, [[(10, 5, 30, 25)]])


@pytest.mark.parametrize(("stated", "box"), [((80, 50), (25, 10, 45, 30)), ((50, 80), (10, 5, 30, 25))])
def test_the_stated_size_tells_whether_boxes_are_on_the_stored_pixels(tmp_path, stated, box):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (80, 50)).save(tmp_path / "a.jpg", exif=exif)
    (tmp_path / "a.xml").write_text(VOC.replace("<object>", SIZE.format(*stated)))
    np.testing.assert_allclose(read_boxes(tmp_path).boxes, [[box]])


def test_names_that_look_the_same_are_one_class(tmp_path):
    rows = "a.png,1,2,3,4,café noir\nb.png,1,2,3,4,cafe\u0301\xa0noir"
    write(tmp_path, ".", {"boxes.csv": "image,x0,y0,x1,y1,label\n" + rows})
    assert np.concatenate(read_boxes(tmp_path).labels).tolist() == ["café noir"] * 2


@pytest.mark.parametrize(("column", "warning"), [("label", "letter case"), ("species", "not read: species")])
def test_doubtful_classes_are_pointed_out(tmp_path, column, warning):
    write(tmp_path, ".", {"boxes.csv": f"image,x0,y0,x1,y1,{column}\na.png,1,2,3,4,Cat\nb.png,1,2,3,4,cat"})
    with pytest.warns(UserWarning, match=warning):
        read_boxes(tmp_path)


def test_a_voc_list_chooses_its_images(tmp_path):
    write(tmp_path, "JPEGImages", SETS["voc"][1] | {"ImageSets/Main/val.txt": "b -1\n"})
    assert len(read_boxes(tmp_path / "ImageSets/Main/val.txt").images) == 1
    assert len(read_boxes(tmp_path, "val").images) == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no boxes"),
        ({"b.csv": "image,x0,y0,x1,y1\nz.png,1,2,3,4"}, "line 2: there is no image"),
        ({"b.csv": "image,x0,y0,x1,y1\na.png,9,2,3,4"}, "line 2: .*reversed"),
        ({"b.csv": "", "c.json": ""}, "both b.csv and c.json"),
        ({"a.xml": VOC[:50]}, "a.xml: it is not valid XML"),
        ({"a.xml": VOC.replace("30", "wide")}, "xmax must be a number"),
        ({"c.json": "[]"}, "c.json: it is not a COCO"),
        ({"c.json": json.dumps(COCO | {"categories": []})}, "category_id 3 is not listed"),
        (
            {"c.json": json.dumps(COCO).replace('"id": 5,', '"id": 5, "width": 160, "height": 100,')},
            "resized",
        ),
        ({"a.xml": VOC.replace("<object>", SIZE.format(160, 100))}, "80 x 50 pixels, but .* 160 x 100"),
        ({"a.xml": VOC, "copy.xml": VOC.replace("old name", "a")}, "both it and .*a.xml describe"),
        ({"a.xml": VOC, "b.xml": VOC, "ImageSets/Main/val.txt": "b"}, "no train split, only val"),
        ({"a.xml": VOC, "ImageSets/Main/train.txt": ""}, "lists no images"),
        ({"a.txt": "0 10 5 20 20"}, "a.txt: line 1: .*shares"),
        ({"a.txt": YOLO, "classes.txt": "only"}, "no class number 1"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, files, message):
    write(tmp_path, ".", files)
    with pytest.raises(ValueError, match=message):
        read_boxes(tmp_path)
