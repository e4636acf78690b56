from pathlib import Path

import pytest

from fernery.datasets import read_inspection_folder


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def listed(found, root):
    return {Path(image).relative_to(root).as_posix(): bool(bad) for image, bad in zip(*found, strict=True)}


def test_mvtec_layout_trains_on_good_parts_and_tests_with_masks(tmp_path):
    make(tmp_path, "train/good/0.png", "validation/good/0.png", "test/good/0.png", "test/cut/0.png")
    make(tmp_path, "ground_truth/cut/0_mask.png", "readme.txt")
    assert listed(read_inspection_folder(tmp_path), tmp_path) == {"train/good/0.png": False}
    for found in (read_inspection_folder(tmp_path, "val"), read_inspection_folder(tmp_path / "test")):
        assert listed(found, tmp_path) == {"test/cut/0.png": True, "test/good/0.png": False}
        assert (found.kinds, found.masks) == (
            ["cut", "good"],
            [str(tmp_path / "ground_truth/cut/0_mask.png"), None],
        )
    assert read_inspection_folder(tmp_path, "val", exact=True).split == "validation"


@pytest.mark.parametrize(
    "expected",
    [
        {"a.PNG": False, "monday/b.jpg": False},
        {"a.png": False, "Rejects/b.png": True},
        {
            "monday/ok/a.png": False,
            "monday/dent/b.png": True,
            "friday/c.png": False,
            "friday/1/NG/d.png": True,
        },
        {"OK/a.png": False, "not OK/b.png": True, "dent/c.png": True},
        {"good parts/a.png": False, "no_defect/b.png": False, "defect/c.png": True},
    ],
    ids=str,
)
def test_folders_are_known_by_their_names(tmp_path, expected):
    assert listed(read_inspection_folder(make(tmp_path, *expected, ".hidden.png")), tmp_path) == expected


def test_the_folder_above_a_whole_set_is_refused(tmp_path):
    make(tmp_path, "nut/train/good/0.png", "nut/test/cut/0.png", "nut/ground_truth/cut/0_mask.png")
    with pytest.raises(ValueError, match="nut: it is a whole set"):
        read_inspection_folder(tmp_path)


def test_an_unsorted_image_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(ValueError, match="holds no images"):
        read_inspection_folder(tmp_path)
    with pytest.warns(UserWarning, match=r"loose\.png"):
        assert len(read_inspection_folder(make(tmp_path, "good/a.png", "loose.png")).images) == 1
