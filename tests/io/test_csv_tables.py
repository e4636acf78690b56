"""CSV as people save it."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fernery.io.csv_tables import TableWriter, read_table


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    rows = read_table(tmp_path / "t.csv", ["image", "label"], ["x0"])
    return [(row.text("image").replace("\\", "/"), row.text("label"), row.number("x0")) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "image,label,x0\na/b.jpg,007,1.5",
        "\ufeffImage;LABEL;X0\r\na\\b.jpg;007;1,5\r\n",
        "sep=;\nimage;label;x0\na/b.jpg;007;1.5\n;;\n",
        "My birds, 2024\n\n,,\nimage,label,x0\n\na/b.jpg,007,1.5\n\n",
        "x0\tnote\tFile name\tclass\r1.5\thello, you\ta/b.jpg\t007\r",
        ' image , label , x0 ,\n a/b.jpg , "007" , "1,5",\nimage,label,x0\n',
    ],
)
def test_the_same_table_saved_in_other_ways(tmp_path, text):
    assert read(tmp_path, text) == [("a/b.jpg", "007", 1.5)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "it is empty"),
        ("a.jpg,cat,1\n", "no header row names the columns image, label"),
        ("image,label,label\n", "more than one column"),
        ("image,label,x0\na.jpg,cat,1,5\n", "line 2: it has 4 cells"),
        ("image,label,x0\n\na.jpg,,1\n", "line 3: the label is missing"),
        ("image,label,x0\na.jpg,cat,nan\n", "line 2: x0 must be a number"),
        ("image;label;x0\na.jpg;cat;1,234\n", "thousands or decimals"),
        ("image;label;x0\na.jpg;cat;1.234\nb.jpg;cat;2,5\n", "thousands or decimals"),
        ('image,x0,label\na.jpg,1,"cat\nb.jpg,2,dog\n', "quote"),
        ('image,label,x0,note\na.jpg,cat,1,"5 inch\nb.jpg,dog,2,\n', "quote"),
    ],
)
def test_an_error_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=rf"t\.csv: .*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    with pytest.raises(ValueError, match="save it as UTF-8"):
        read(tmp_path, "image,label,x0\na.jpg,é,1", encoding)


@pytest.mark.parametrize("rows", ["a;b;1,234\na;b;0,5", "a;b;1.234\na;b;0.5"])
def test_other_numbers_settle_what_a_mark_means(tmp_path, rows):
    assert [x0 for *_, x0 in read(tmp_path, "image;label;x0\n" + rows)] == [1.234, 0.5]


def written(*cells):
    stream = io.StringIO()
    TableWriter(stream, ["image", "label"]).write(cells)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("cell", "stored"),
    [("=1+1", "'=1+1"), ("@x", "'@x"), ("-2+3", "'-2+3"), ("-2.5", "-2.5"), ("a,b", "a,b"), ("007", "007")],
)
def test_formulas_are_written_as_text_and_numbers_as_numbers(cell, stored):
    assert list(csv.reader(io.StringIO(written("a.jpg", cell))))[1] == ["a.jpg", stored]


@given(st.text("=+-@'\",;|\t 0a猫", min_size=1).filter(lambda text: text == text.strip()))
def test_a_written_label_is_read_back(tmp_path_factory, label):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text(written("a.jpg", label), encoding="utf-8")
    assert [row.text("label") for row in read_table(path, ["image", "label"])] == [label]
