"""Sets as their tools lay them out: which pictures each reader finds, and in which split."""

import pytest

from datasets.layouts import names, put
from fernery.datasets import read_boxes, read_labelled, read_segmentation_folder
from fernery.datasets.coco import read_listing

pytestmark = pytest.mark.usefixtures("empty_folder")

VOC = "<annotation><object><name>x</name><bndbox><xmin>2</xmin><ymin>2</ymin><xmax>9</xmax><ymax>9</ymax>"
VOC += "</bndbox></object></annotation>"
YOLO = "0 .5 .5 .2 .2"
CVAT = '<annotations><image name="a.png" subset="Train"/><image name="a.png" subset="Test"/></annotations>'
LABELME = {"shapes": [{"label": "x", "shape_type": "rectangle", "points": [[1, 1], [9, 9]]}]}


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def boxes(*images):
    return "filename,width,height,class,xmin,ymin,xmax,ymax\n" + "".join(
        f"{i},80,50,x,1,1,9,9\n" for i in images
    )


def coco(*images):
    listed = [{"id": number, "file_name": name} for number, name in enumerate(images)]
    return {"images": listed, "categories": [], "annotations": []}


def found_by_each(file, name):
    """The picture that a table of labels, a table of boxes and a COCO file find for one name."""
    for suffix, content, read in (
        ("csv", f"image,label\n{name},x", read_labelled),
        ("csv", boxes(name), read_boxes),
        ("json", coco(name), read_boxes),
    ):
        put("", {f"{file}.{suffix}": content})
        yield lambda: names(read(f"{file}.{suffix}").images)  # noqa: B023


@pytest.mark.parametrize(
    ("file", "name", "pictures"),
    [
        ("s/train", "7", "s/train_images/7.jpg s/test_images/7.jpg"),
        ("s/trainLabels", "7", "s/train/train/7.png s/test/7.png"),
        ("s/labels", "1.2.3", "s/scans/1.2.3.png"),
        ("s/labels", "a.jpg", "s/photos/a.png"),
        ("s/labels", "a.png", "s/photos/a.png s/masks/a.png s/train_gt/a.png"),
        ("s/labels", "a.jpg", "s/deep/er/a.jpg s/a.png elsewhere/a.jpg"),
        ("s/labels", "C:\\My birds\\Day1\\A.png", "s/day1/a.png s/day2/a.png"),
        ("s/labels", "/kaggle/input/s/train/a.png", "s/train/a.png s/test/a.png"),
        ("s/data/test_labels", "a.jpg", "s/images/test/a.jpg s/images/train/a.jpg"),
        ("s/annotations/all", "a.png", "s/images/a.png s/annotations/a.png"),
        ("s/day1/labels", "day2/a.png", "s/day2/a.png s/day1/a.png"),
        ("s/result", "..\\..\\label-studio\\media\\upload\\4\\cb0618f6-a.png", "s/images/cb0618f6-a.png"),
        ("s/result", "/data/upload/4/cb0618f6-a.png", "s/mine/a.png"),
        ("s/result", "/data/local-files/?d=d%C3%ADa/a.png", "s/día/a.png s/other/a.png"),
        ("s/result", "s3://bucket/day1/a.png?signed=1", "s/day1/a.png"),
    ],
)
def test_a_picture_is_found_by_the_tail_of_its_name(file, name, pictures):
    put(pictures)
    assert [read() for read in found_by_each(file, name)] == [pictures.split()[0]] * 3


@pytest.mark.parametrize(
    ("file", "name", "pictures", "cause"),
    [
        ("s/labels", "a.png", "s/day1/a.png s/day2/a.png", "both .*day1.* and .*day2"),
        ("s/labels", "a", "s/a.png s/a.jpg", "both .*jpg and .*png"),
        ("s/train", "a.png", "s/test/a.png", "no image .*another split"),
        ("s/train/labels", "a.png", "s/valid/a.png", "no image"),
        ("s/labels", "train/a.png", "s/test/a.png", "no image"),
        ("s/labels", "cats/a.png", "s/cats/b.png s/dogs/a.png", "no image"),
        ("s/labels", "a.jpg", "s/masks/a.png s/SegmentationClass/a.png", "no image"),
        ("s/t/labels", "a.png", "a.png other/a.png", "no image"),
        ("s/labels", "a.png", "other/images/a.png other/labels/b.png", "no image"),
    ],
)
def test_a_doubtful_picture_is_not_taken(file, name, pictures, cause):
    put(pictures)
    for read in found_by_each(file, name):
        with pytest.raises(ValueError, match=cause):
            read()


def test_two_names_do_not_share_a_picture():
    put(
        "s/a.png",
        {"s/t.csv": "image,label\ncats/a.png,x\ndogs/a.png,x", "s/u.csv": "image,label\na.jpg,x\na.png,x"},
    )
    for table in ("s/t.csv", "s/u.csv"):
        with pytest.raises(ValueError, match="one of the images missing"):
            read_labelled(table)


def test_a_coco_listing_needs_no_annotations():
    put("s/images/a.png", {"s/c.json": {"images": [{"id": 9, "file_name": "a.png"}]}})
    ((path, number, name),), categories = read_listing("s/c.json")
    assert (names([path]), number, name, categories) == ("s/images/a.png", 9, "a.png", {})


def each(pattern, content=None):
    return {pattern.format(part): content for part in ("train", "val")}


# Each set has a training picture, a held-out one and other files.
LABELLED = {
    "lists": ("images/x/a.png", "images/x/b.png", {"meta/train.txt": "x/a", "meta/test.txt": "x/b"}),
    "any headers": ("train_images/a.png", "val_images/a.png", each("{}.csv", "id_code;diagnosis\na;x")),
    "folders": ("Training/x/a.png", "Validation/x/a.png", {}),
    "named folders": ("seg_train/seg_train/x/a.png", "seg_test/seg_test/x/a.png", {"seg_pred/a.png": None}),
    "tables": ("train/1.png", "val/1.png", each("{}.csv", "id,breed\n1,x")),
    "tables in folders": ("train/a.png", "val/a.png", each("{}/_classes.csv", "filename, w, x\na.png, 0, 1")),
    "one table": ("train/a.png", "test/a.png", {"all.csv": "path,label\ntrain/a.png,x\ntest/a.png,x"}),
    "a column": ("images/a.png", "images/b.png", {"all.csv": "image,label,split\na,x,train\nb,x,valid"}),
}
BOXED = {
    "lists": (
        "a.png",
        "b.png",
        {"a.json": LABELME, "b.json": LABELME, "train.txt": "a 1", "val.txt": "b.png"},
    ),
    "tensorflow": (
        "images/train/a.png",
        "images/test/a.png",
        {f"data/{p}_labels.csv": boxes("a.png") for p in ("train", "test")},
    ),
    "tensorflow with voc": (
        "images/train/a.png",
        "images/val/a.png",
        each("images/{}/a.xml", VOC) | each("data/{}_labels.csv", boxes("a.png")),
    ),
    "roboflow": ("train/a.png", "val/a.png", each("{}/_annotations.csv", boxes("a.png"))),
    "one table": ("train/a.png", "val/a.png", {"boxes.csv": boxes("train/a.png", "val/a.png")}),
    "voc lists": (
        "JPEGImages/a.png",
        "JPEGImages/b.png",
        {f"Annotations/{n}.xml": VOC for n in "ab"}
        | {"ImageSets/Main/train.txt": "a", "ImageSets/Main/val.txt": "b"},
    ),
    "voc in xmls": ("images/train/a.png", "images/val/a.png", each("xmls/{}/a.xml", VOC)),
    "voc in labels": ("train/images/a.png", "val/images/a.png", each("{}/labels/a.xml", VOC)),
    "coco": (
        "train2017/a.png",
        "val2017/a.png",
        each("annotations/instances_{}2017.json", coco("a.png"))
        | each("annotations/captions_{}2017.json", coco("a.png")),
    ),
    "named coco": (
        "images/a.png",
        "images/b.png",
        {"birds_train.json": coco("a.png"), "birds_val.json": coco("b.png")},
    ),
    "yolo": (
        "images/train/a.png",
        "images/val/a.png",
        each("labels/{}/a.txt", YOLO) | {"notes.json": {"categories": []}},
    ),
    "yolo by its yaml": (
        "t/images/a.png",
        "h/images/a.png",
        {f"{p}/labels/a.txt": YOLO for p in "th"}
        | {"d.yaml": "path: ../datasets/s\ntrain: t/images\nval: h/images\nnames: [x]"},
    ),
    "yolo from colab": (
        "train/images/a.png",
        "val/images/a.png",
        each("{}/labels/a.txt", YOLO)
        | {"data.yaml": "train: /content/p-1/train/images\nval: p-1/val/images\nnc: 1"},
    ),
    "labelme": ("train/a.png", "val/a.png", each("{}/a.json", LABELME)),
    "dota": ("train/images/a.png", "val/images/a.png", each("{}/labelTxt/a.txt", "1 1 9 1 9 9 1 9 x 0")),
    "cvat": ("images/Train/a.png", "images/Test/a.png", {"annotations.xml": CVAT}),
}
MASKED = {
    "labelme": ("train/a.png", "val/a.png", each("{}/a.json", LABELME)),
    "folders": ("train/img/a.png", "val/img/a.png", each("{}/gt/a.png")),
    "inside": ("images/training/a.png", "images/validation/a.png", each("annotations/{}/a.png")),
    "named": ("train_images/a.png", "val_images/a.png", each("{}_masks/a_mask.png")),
    "camvid": ("train/a.png", "val/a.png", each("{}annot/a_L.png")),
    "nnu-net": (
        "imagesTr/a_0000.png",
        "imagesTs/a_0000.png",
        {"labelsTr/a.png": None, "labelsTs/a.png": None},
    ),
    "images alone": ("images/train/a.png", "images/val/b.png", {"masks/a.png": None, "masks/b.png": None}),
    "masks alone": ("images/a.png", "images/b.png", {"masks/train/a.png": None, "masks/val/b.png": None}),
    "side by side": ("train/a.tif", "val/a.tif", each("{}/a_mask.tif")),
    "voc": (
        "JPEGImages/a.jpg",
        "JPEGImages/b.jpg",
        dict.fromkeys(
            [
                "JPEGImages/c.jpg",
                "SegmentationClass/a.png",
                "SegmentationClass/b.png",
                "SegmentationObject/a.png",
            ]
        )
        | {
            "ImageSets/Segmentation/train.txt": "a",
            "ImageSets/Segmentation/val.txt": "b",
            "Annotations/a.xml": VOC,
        },
    ),
}
SETS = {
    f"{read.__name__} {kind}": (read, *layout)
    for read, layouts in ((read_labelled, LABELLED), (read_boxes, BOXED), (read_segmentation_folder, MASKED))
    for kind, layout in layouts.items()
}


@pytest.mark.parametrize("given", ["project/s", "project"])
@pytest.mark.parametrize("kind", SETS)
def test_splits_are_found_wherever_the_annotations_are(kind, given):
    read, trained, held_out, files = SETS[kind]
    put("", {f"project/s/{name}": text for name, text in ({trained: None, held_out: None} | files).items()})
    for split, picture in (("train", trained), ("val", held_out)):
        found = read(given, split)
        assert names(found.images) == f"project/s/{picture}"
        assert found.split
    assert read is not read_labelled or found.labels.tolist() == ["x"]


def test_splits_inside_classes_are_not_specimens():
    put("x/train/a.png x/test/a.png y/train/a.png y/test/a.png")
    found = read_labelled(".")
    assert (names(found.images), found.groups, found.split) == ("x/train/a.png y/train/a.png", None, "train")


def test_a_table_counts_for_more_than_folders_of_patients():
    put("train/p/1.png train/q/2.png test/r/3.png test/s/4.png", {"train.csv": "id,ill\n1,yes\n2,no"})
    assert read_labelled(".").labels.tolist() == ["yes", "no"]


def test_one_table_for_the_training_folder_is_not_scored_on():
    put("train/a.png test/b.png", {"labels.csv": "id,breed\na,x"})
    assert read_labelled(".").split == "train"
    with pytest.raises(ValueError, match="no val split"):
        read_labelled(".", "val")


def test_a_test_folder_without_labels_is_no_class_and_no_split():
    put(
        "s/train/0.png s/test/1.png",
        {"s/train.csv": "id,kind\n0,x", "s/sample_submission.csv": "id,kind\n1,x"},
    )
    assert (read_labelled("s").labels.tolist(), read_labelled("s").split) == (["x"], "train")
    with pytest.raises(ValueError, match="no val split"):
        read_labelled("s", "val")


@pytest.mark.parametrize("classes", ["bus car train", "invalid valid", "mask no_mask", "test_tube train_car"])
def test_classes_are_not_taken_for_splits(classes):
    put(" ".join(f"s/{name}/a.png" for name in classes.split()))
    put("", {"s/t.csv": "image,label\n" + "".join(f"a.png,{name}\n" for name in classes.split())})
    for found in map(read_labelled, ("s", "s/t.csv")):
        assert (found.labels.tolist(), found.split) == (classes.split(), None)


@pytest.mark.parametrize("place", ["parts", "datasets/parts"])
def test_yolos_path_is_followed_from_the_working_folder_or_its_datasets(place):
    description = "path: parts\ntrain: images/train\nnames: [x]"
    put(f"{place}/images/train/a.png", {f"{place}/labels/train/a.txt": YOLO, "my/own/d.yaml": description})
    assert names(read_boxes("my/own/d.yaml").images) == f"{place}/images/train/a.png"


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("image/a.ome.tif", "label/a.tif"),
        ("imgs/a.tif", "ground_truth/a.ome.tif"),
        ("Images/a.jpg", "GT/a.jpg.png"),
        ("raw/img_01.png", "Masks/mask_01.png"),
        ("images/a.ome.tiff", "masks/a_labels.ome.tif"),
    ],
)
def test_the_usual_names_of_images_and_masks(image, mask):
    put(f"{image} {mask}")
    found = read_segmentation_folder(".")
    assert (names(found.images), names(found.masks), found.split) == (image, mask, None)


def test_only_some_images_need_strokes():
    put("images/a.png images/b.png strokes/b.png")
    found = read_segmentation_folder(".")
    assert (names(found.images), names(found.masks), found.is_strokes) == (
        "images/b.png",
        "strokes/b.png",
        True,
    )


@pytest.mark.parametrize(
    "table", ["id,name\n1,x\n2,y", "Art,Datei\nx,1.png\ny,2.png", "Unnamed: 0,file,kind\n0,1,x\n1,2,y"]
)
def test_the_images_are_in_the_column_that_names_them(table):
    put("set/all/1.png set/all/2.png", {"set/a.csv": table})
    images, labels, _ = read_labelled("set")
    assert (names(images), labels.tolist()) == ("set/all/1.png set/all/2.png", ["x", "y"])


@pytest.mark.parametrize(("train", "other"), [("trainset", "testset"), ("train", "unseen")])
def test_splits_of_other_names_are_not_classes(train, other):
    put(" ".join(f"set/{part}/{label}/a.png" for part in (train, other) for label in "xy"))
    assert names(read_labelled("set").images) == f"set/{train}/x/a.png set/{train}/y/a.png"


def test_a_row_of_an_unknown_split_does_not_bring_the_test_rows_in():
    put("a.png b.png c.png", {"all.csv": "image,label,split\na.png,x,train\nb.png,x,test\nc.png,x,spare"})
    with pytest.warns(UserWarning, match="1 row.*'spare'"):
        assert names(read_labelled("all.csv").images) == "a.png"


def test_a_video_in_a_set_is_named():
    put("set/x/a.png set/y/a.png", {"set/x/clip.mp4": ""})
    with pytest.warns(UserWarning, match=r"clip\.mp4"):
        read_labelled("set")


@pytest.mark.parametrize(
    ("pictures", "files"),
    [
        (
            "images/a.png images/b.png",
            {"labels/a.txt": YOLO, "autosplit_train.txt": "a", "autosplit_val.txt": "b"},
        ),
        ("train_images/a.png val_images/b.png", {"train_labels/a.txt": YOLO, "val_labels/b.txt": YOLO}),
        ("JPEGImages/a.png", {"labels/a.txt": YOLO, "labels/old.yaml/notes": ""}),
        ("images/a.png", {"labels/0a1b2c3d-a.txt": YOLO}),
        (
            "JPEGImages/a.png JPEGImages/b.png",
            {"Annotations/a.xml": VOC, "Annotations/b.xml": VOC}
            | {"ImageSets/Main/trainval.txt": "a", "ImageSets/Main/train_train.txt": "a -1\nb -1"},
        ),
    ],
)
def test_other_tools_layouts_of_boxes(pictures, files):
    put(pictures, files)
    found = read_boxes(".")
    assert (names(found.images), len(found.boxes[0])) == (pictures.split()[0], 1)


def test_label_studio_may_keep_a_label_apart_from_its_shape():
    value = {"x": 10, "y": 10, "width": 50, "height": 50}
    parts = [{"type": "rectangle", "value": value}, {"type": "labels", "value": value | {"labels": ["x"]}}]
    results = [part | {"id": "q", "original_width": 80} for part in parts]
    put("a.png", {"tasks.json": [{"annotations": [{"result": results}], "data": {"image": "a.png"}}]})
    found = read_boxes("tasks.json")
    assert (found.boxes[0].tolist(), found.labels[0].tolist()) == ([[8, 5, 48, 30]], ["x"])


def test_tables_may_divide_a_set_of_masks():
    put("input/a.png input/b.png target/a.png target/b.png", {"train.csv": "id\na", "test.csv": "id\nb"})
    assert names(read_segmentation_folder(".").masks) == "target/a.png"
