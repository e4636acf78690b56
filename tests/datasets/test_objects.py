import json
import pickle

import numpy as np
import pytest
import tifffile
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from fernery.datasets import read_objects
from fernery.datasets.object_maps import pair_objects

SQUARES = [[[2, 3], [8, 3], [8, 9], [2, 9]], [[8, 3], [12, 3], [12, 9], [8, 9]]]
NUMBERS = np.zeros((12, 16), np.uint8)
NUMBERS[3:9, 2:8], NUMBERS[3:9, 8:12] = 1, 2
IMAGE = 100 * NUMBERS


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def as_map(path):
    save(path, np.uint16(NUMBERS))


def as_rois(path):
    roiwrite(path, [ImagejRoi.frompoints(square) for square in SQUARES])


def as_array(path):
    np.save(path, NUMBERS.astype(np.int64))


def as_labelme(path):
    shapes = [{"label": "cell", "points": square, "shape_type": "polygon"} for square in SQUARES]
    path.write_text(json.dumps({"shapes": shapes, "imagePath": "a.png", "imageHeight": 12, "imageWidth": 16}))


def as_coco(path):
    own = {"image_id": 1, "category_id": 1, "bbox": [2, 3, 6, 6]}
    annotations = [
        {**own, "id": k, "segmentation": [np.ravel(square).tolist()]} for k, square in enumerate(SQUARES)
    ]
    images = [{"id": 1, "file_name": "a.png", "width": 16, "height": 12}]
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "c"}]})
    )


def maps_of(images, objects):
    return [pair.read()[1] for pair in pickle.loads(pickle.dumps(pair_objects(images, objects)))]


@pytest.mark.parametrize(
    ("image", "labels", "write"),
    [
        ("images/a.png", "objects/a.png", as_map),
        ("images/a.png", "masks/a.tif", as_map),
        ("a.png", "a_masks.tif", as_map),
        ("a.png", "a_cp_masks.png", as_map),
        ("images/a.png", "rois/a.zip", as_rois),
        ("a.png", "a_rois.zip", as_rois),
        ("a.png", "RoiSet_a.zip", as_rois),
        ("images/a.png", "labels/a.npy", as_array),
        ("a.png", "a.json", as_labelme),
        ("images/a.png", "annotations/instances.json", as_coco),
    ],
)
def test_every_form_gives_the_same_map(tmp_path, image, labels, write):
    for split in ("train", "test"):
        save(tmp_path / split / image, IMAGE)
        (tmp_path / split / labels).parent.mkdir(exist_ok=True)
        write(tmp_path / split / labels)
    found = read_objects(tmp_path, "test")
    assert (found.images, found.is_strokes, found.split) == ([tmp_path / "test" / image], False, "test")
    assert np.array_equal(maps_of(found.images, found.objects), [NUMBERS])
    assert np.array_equal(maps_of([IMAGE], [tmp_path / "test" / labels]), [NUMBERS])


def test_objects_come_before_masks_and_strokes_are_taken_when_asked_for(tmp_path):
    for folder in ("images", "masks", "objects", "strokes"):
        save(tmp_path / folder / "a.png", NUMBERS)
    assert read_objects(tmp_path).objects == [tmp_path / "objects/a.png"]
    assert read_objects(tmp_path, strokes=True)[1:3] == ([tmp_path / "strokes/a.png"], True)
    with pytest.raises(ValueError, match="images/ and objects/"):
        read_objects(tmp_path / "images")


class Loud:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


def test_cellposes_pickle_is_never_loaded_and_its_other_files_are_passed_over(tmp_path):
    save(tmp_path / "a.png", IMAGE)
    np.save(tmp_path / "a_seg.npy", {"masks": Loud()})
    with pytest.raises(ValueError, match=r"a_seg\.npy.*never loaded"):
        maps_of(*read_objects(tmp_path)[:2])
    as_map(tmp_path / "a_masks.png")
    save(tmp_path / "a_flows.tif", IMAGE)
    assert read_objects(tmp_path)[:2] == ([tmp_path / "a.png"], [tmp_path / "a_masks.png"])


@pytest.mark.parametrize("levels", [(0, 255), (False, True), (1, 2), ((255, 255, 255), (200, 0, 0))])
def test_a_two_level_mask_is_split_into_its_parts(levels):
    parts = np.array([[1, 0, 0, 2], [0, 1, 0, 2], [0, 0, 0, 0]])
    assert np.array_equal(maps_of([np.uint8(parts)], [np.array(levels)[np.sign(parts)]]), [parts])


def test_an_object_in_two_pieces_stays_one_but_a_number_used_everywhere_is_split():
    occluded, reused = np.array([[1, 2, 1, 0]] * 2), np.array([[1, 2, 0] * 3] * 2)
    assert [own.max() for own in maps_of([occluded, reused], [occluded, reused])] == [2, 6]


def test_rois_go_to_their_pages(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.zeros((2, 3, 12, 16), np.uint8), imagej=True, metadata={"axes": "TZYX"}
    )
    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, left=2, top=1, right=12, bottom=11, position=2, name="oval")
    roiwrite(tmp_path / "a.zip", [ImagejRoi.frompoints(SQUARES[0], z=0, t=1), oval])
    assert [own.sum() for own in maps_of([tmp_path / "a.tif"], [tmp_path / "a.zip"])] == [0, 80, 0, 36, 0, 0]
    roiwrite(tmp_path / "a.zip", [ImagejRoi.frompoints(SQUARES[0], name="lost")])
    with pytest.raises(ValueError, match=r"a\.zip: the ROI 'lost' is on none"):
        maps_of([tmp_path / "a.tif"], [tmp_path / "a.zip"])


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.png", lambda path: save(path, NUMBERS[1:]), "16 x 11 pixels, but its image is 16 x 12"),
        ("a.jpg", lambda path: save(path, np.uint8(np.arange(192).reshape(12, 16))), "JPEG"),
        ("a.npy", lambda path: np.save(path, -np.int8(NUMBERS)), "holds -2"),
        ("a.npy", lambda path: path.write_bytes(b""), "no plain array"),
        ("a.zip", lambda path: path.write_text("no"), "cannot be read"),
        ("a.roi", lambda path: path.write_bytes(b"Iout"), ""),
        ("a.roi", lambda path: ImagejRoi(roitype=ROI_TYPE.LINE).tofile(path), "encloses no object"),
        ("a.roi", lambda path: ImagejRoi.frompoints(np.add(SQUARES[0], 50)).tofile(path), "enclose nothing"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(ValueError, match=rf"{name}: .*{message}"):
        maps_of([IMAGE], [tmp_path / name])
