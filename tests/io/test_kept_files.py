"""Files that keep their pixels."""

import pickle

import numpy as np
import pytest

from fernery import read_image
from fernery.io.images import read_reduced, write_image
from fernery.io.kept_files import keeping_pixels


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_files_are_decoded_once_until_the_room_is_used_up(suffix, tmp_path):
    pixels, paths = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8), []
    for name in "ab":
        paths.append(tmp_path / f"{name}.{suffix}")
        write_image(paths[-1], pixels)
    first, second, array = keeping_pixels([*paths, pixels], pixels.nbytes * 3 // 2)
    assert array is pixels
    for file in first, second:
        assert np.array_equal(read_image(file), read_image(paths[0]))
        small, size = read_reduced(file, 16**2)
        assert size == (64, 64)
        assert np.array_equal(small, read_reduced(paths[0], 16**2)[0])
    assert read_image(first) is read_image(first)
    assert not read_image(first).flags.writeable
    assert read_image(second) is not read_image(second)
    assert type(pickle.loads(pickle.dumps(first))) is str
