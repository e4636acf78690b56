import pytest

from fernery.datasets import read_labelled


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [str(root / name) for name in names]


def test_a_folder_for_each_class(tmp_path):
    paths = make(
        tmp_path, "007/b.JPG", "007/day2/a.png", "猫/a.tif", "猫/Thumbs.db", ".git/a.png", "README.txt"
    )
    images, labels, boxes = read_labelled(tmp_path)
    assert (images, labels.tolist(), boxes) == (paths[:3], ["007", "007", "猫"], None)


def test_splits_are_not_taken_for_classes(tmp_path):
    make(tmp_path, "train/cat/1.jpg", "test/cat/2.jpg")
    found = read_labelled(tmp_path, "val")
    assert (found.images, found.split) == ([str(tmp_path / "test/cat/2.jpg")], "test")
    with pytest.raises(ValueError, match="no val split, only test, train"):
        read_labelled(tmp_path, "val", exact=True)
    with pytest.raises(ValueError, match="no test split"):
        read_labelled(tmp_path / "train", "test", exact=True)


@pytest.mark.filterwarnings("ignore:.*left out")
def test_specimens_are_groups(tmp_path):
    make(tmp_path, "a/1.jpg", "a/s/1.jpg", "a/s/x/2.jpg", "a/t/1.jpg", "b/s/1.jpg", "b/s/2.jpg")
    assert read_labelled(tmp_path).groups == [None, "a/s", "a/s", "a/t", None, None]
    assert read_labelled(tmp_path / "a").groups is None
    (tmp_path / "set.csv").write_text("image,label,group\na/1.jpg,a,\nb/s/1.jpg,b,7")
    assert read_labelled(tmp_path / "set.csv").groups == [None, "7"]


@pytest.mark.parametrize(("extra", "named"), [("loose.jpg", r"loose\.jpg"), ("empty/notes.txt", "empty")])
def test_what_is_left_out_is_named(tmp_path, extra, named):
    make(tmp_path, "a/1.jpg", extra)
    with pytest.warns(UserWarning, match=f"{named}: .*left out"):
        assert len(read_labelled(tmp_path).images) == 1


@pytest.mark.parametrize(("names", "cause"), [([], "holds no images"), (["a.jpg"], "not in folders")])
def test_a_folder_without_classes_is_named(tmp_path, names, cause):
    make(tmp_path, *names)
    with pytest.raises(ValueError, match=f"{tmp_path.name}: .*{cause}"):
        read_labelled(tmp_path)


def test_both_spellings_of_an_accent_are_one_class(tmp_path):
    make(tmp_path, "e\u0301/a.jpg", "\u00e9/b.jpg")
    assert read_labelled(tmp_path).labels.tolist() == ["é", "é"]


def test_a_csv_with_boxes_and_a_repeated_row(tmp_path):
    paths = make(tmp_path, "x/a.jpg", "b.jpg")
    rows = "image,label,x0,y0,x1,y1\nx/a.jpg,1,0,1,2,3\nb.jpg,01,4,5,6,7.5\nx\\a.jpg,1,0,1,2,3\n"
    (tmp_path / "set.csv").write_text(rows)
    images, labels, boxes = read_labelled(tmp_path / "set.csv")
    assert (images, labels.tolist(), boxes.tolist()) == (paths, ["1", "01"], [[0, 1, 2, 3], [4, 5, 6, 7.5]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,label\n", "no rows"),
        ("image,label\nabsent.jpg,cat\n", r"line 2: there is no image .*absent\.jpg"),
        ("image,label\na.jpg,cat\na.jpg,dog\n", "line 3: .*another label on line 2"),
        ("image,label,x0,y0,x1,y1\na.jpg,cat,5,0,1,1\n", r"line 2: the box of a\.jpg is empty or reversed"),
        ("image,label,x1,y1,x2,y2\na.jpg,cat,0,0,1,1\n", "x0 is missing"),
    ],
)
def test_a_mistake_in_a_csv_is_named(tmp_path, text, cause):
    make(tmp_path, "a.jpg")
    (tmp_path / "set.csv").write_text(text)
    with pytest.raises(ValueError, match=rf"set\.csv: .*{cause}"):
        read_labelled(tmp_path / "set.csv")
