"""The container of named arrays, and the file that holds it."""

import pickle
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from conformance.checks import full_disk, make_link, write_sparse
from fernery._core import FORMAT_VERSION, Archive, ModelError

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]


def sample():
    archive = Archive()
    archive["weights"] = np.arange(6, dtype="f4").reshape(2, 3)
    archive.put_texts("names", ["猫", ""])
    return archive


def signed(body):
    return body + struct.pack("<I", zlib.crc32(body))


@given(
    arrays.arrays(st.sampled_from(DTYPES), arrays.array_shapes(min_dims=0, min_side=0)), st.lists(st.text())
)
def test_arrays_and_texts_come_back(values, texts):
    archive = Archive()
    archive["values"] = values.T
    archive.put_texts("texts", texts)
    copy = pickle.loads(pickle.dumps(archive))
    np.testing.assert_array_equal(copy["values"], values.T, strict=True)
    assert copy.texts("texts") == texts


def test_the_layout_is_the_documented_one():
    archive = Archive()
    archive["a"] = np.int16([1, -2])
    array = struct.pack("<I1sIIqQ2h", 1, b"a", DTYPES.index("i2"), 1, 2, 4, 1, -2)
    header = b"\x89FERN\r\n\x1a" + struct.pack("<IIQ", FORMAT_VERSION, 1, 24 + len(array) + 4)
    assert archive.to_bytes() == signed(header + array)


def test_sections_nest_and_copies_are_independent():
    outer = Archive()
    outer.put_section("part", sample())
    outer.put_section("part2", sample())
    outer.copy()["part/weights"] = np.zeros(1)
    outer["part/weights"][:] = 9
    assert outer.section("part").to_bytes() == sample().to_bytes()


@pytest.mark.parametrize(
    "values", [np.array(["a"]), np.array([None]), np.zeros(2, ">f4"), np.zeros(2, complex)]
)
def test_other_dtypes_are_refused(values):
    with pytest.raises(ValueError, match="dtype"):
        Archive()["values"] = values


def test_every_cut_and_every_flipped_byte_is_noticed():
    whole = sample().to_bytes()
    for at in range(len(whole)):
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :]):
            with pytest.raises(ModelError):
                Archive.from_bytes(data)


@pytest.mark.parametrize("byte", [0, 1, 0x7F, 0xFF])
def test_a_changed_byte_under_a_right_checksum_is_refused_or_read_faithfully(byte):
    body = sample().to_bytes()[:-4]
    for at in range(len(body)):
        data = signed(body[:at] + bytes([byte]) + body[at + 1 :])
        try:
            archive = Archive.from_bytes(data)
        except ModelError:
            continue
        assert len(archive.to_bytes()) == len(data)


def test_a_newer_file_says_to_upgrade(tmp_path):
    body = sample().to_bytes()[:-4]
    (tmp_path / "new.fern").write_bytes(signed(body[:8] + struct.pack("<I", FORMAT_VERSION + 1) + body[12:]))
    with pytest.raises(ModelError, match=r"new\.fern.*newer.*upgrade"):
        Archive.load(tmp_path / "new.fern")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    write_sparse(tmp_path / "huge.fern", sample().to_bytes()[:16] + struct.pack("<Q", 17 << 30), 17 << 30)
    with pytest.raises(ModelError, match=r"huge\.fern.*limit"):
        Archive.load(tmp_path / "huge.fern")
    (tmp_path / "huge.fern").unlink()


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path):
    sample().save(tmp_path / "model.fern")
    large = Archive()
    large["values"] = np.zeros(10000)
    with pytest.raises(ModelError, match=r"model\.fern: cannot write"), full_disk(1000):
        large.save(tmp_path / "model.fern")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [sample().to_bytes()]


def test_saving_keeps_a_link_and_permissions(tmp_path):
    real, link = tmp_path / "real.fern", tmp_path / "link.fern"
    real.touch(0o600)
    make_link(link, real)
    mode = real.stat().st_mode
    sample().save(link)
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode) == (sample().to_bytes(), mode)


def test_a_folder_is_neither_read_nor_replaced(tmp_path):
    for act in (Archive.load, sample().save):
        with pytest.raises(ModelError, match=tmp_path.name):
            act(tmp_path)
