"""Drawing a stage's pool of box tests, as rows of the fields of the core's BoxTest."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from fernery._core import segment_training as native

Tests = NDArray[np.int16]

IMAGE, CONTEXT, WORDS = 0, 1, 2
# Among the filters of one scale, in the order of the core's FilterPlane.
_SHAPE, _DIRECTIONS, _TEXTURE, _FILTERS = (0, 1, 2, 3), (4, 5, 6, 7), (8, 9), 10
WORD_COUNT, TURNS = 32, 8
_MOST_WORD_COLOURS = 8
_PYRAMID, _LEVEL, _SIGN, _FIELDS = 0, 1, 8, 13
_PLANES, _DX, _DY, _DZ = [2, 5], [3, 6], [4, 7], [11, 12]
_SPREAD, _VOLUME_SPREAD = 1.7, 2.2  # of the offsets, in cells; a volume has fewer levels
_UPRIGHT = 0.25  # the share of a volume's offsets that are along z alone


def draw_tests(
    rng: np.random.Generator,
    count: int,
    pyramid: int,
    planes: Mapping[int, Sequence[int]],
    centred: float = 0.4,
    gap: float = 0,
    reach: int = native.SLICE_REACH,
) -> Tests:
    """Tests spread evenly over some levels. `planes` gives each level's planes, repeated to favour some.

    The share `centred` read one plane at the pixel itself. The rest are equally: a box nearby, the difference
    of that and the pixel's own box, the difference of two planes, and the sum of two opposite boxes.
    Given the `gap` between a volume's slices, offsets also go along z, by at most `reach` slices.
    """
    tests = np.zeros((count, _FIELDS), np.int16)
    tests[:, _PYRAMID] = pyramid
    tests[:, _LEVEL] = np.resize(list(planes), count)
    for level, choices in planes.items():
        rows = np.flatnonzero(tests[:, _LEVEL] == level)
        for field in _PLANES:
            tests[rows, field] = np.resize(rng.permutation(choices), len(rows))
    kind = np.where(np.arange(count) < centred * count, -1, rng.integers(4, size=count))
    offsets = np.rint(rng.normal(0, _VOLUME_SPREAD if gap else _SPREAD, (count, 2))).clip(
        -native.REACH, native.REACH
    )
    offsets[(kind == -1) | (kind == 2)] = 0
    if gap:
        spreads = np.clip(_VOLUME_SPREAD * 2.0 ** tests[:, _LEVEL] / gap, 0.5, reach / 1.5)
        dz = np.rint(rng.normal(0, spreads)).clip(-reach, reach) * ((kind != -1) & (kind != 2))
        offsets[(dz != 0) & (rng.random(count) < _UPRIGHT)] = 0
        tests[:, _DZ[0]], tests[:, _DZ[1]] = dz, -dz * (kind == 3)
    tests[:, [_DX[0], _DY[0]]] = offsets
    tests[:, [_DX[1], _DY[1]]] = -offsets * (kind == 3)[:, None]
    tests[kind != 2, _PLANES[1]] = tests[kind != 2, _PLANES[0]]
    tests[:, _SIGN] = np.array([0, 0, -1, -1, 1])[kind + 1]
    return tests


def turned_tests(tests: Tests, channels: int, turn: int) -> Tests:
    """Tests that respond as these would to the image turned or mirrored. Words are alike at any turn.

    The three bits of `turn` mirror x, mirror y and swap the two.
    """
    turned, planes = tests.copy(), np.arange(native.planes(channels, native.LEVELS - 1))
    mirrors_x, mirrors_y, swaps = (bool(turn >> bit & 1) for bit in range(3))
    turned[:, _DX] *= -1 if mirrors_x else 1
    turned[:, _DY] *= -1 if mirrors_y else 1
    if swaps:
        turned[:, _DX + _DY] = turned[:, _DY + _DX]
    for level in range(native.LEVELS):
        axes, diagonals = _first_filter(channels, level) + np.reshape(_DIRECTIONS, (2, 2))
        planes[axes] = axes[::-1] if swaps else axes
        planes[diagonals] = diagonals[::-1] if mirrors_x != mirrors_y else diagonals
    of_image = np.ix_(tests[:, _PYRAMID] == IMAGE, np.array(_PLANES))
    turned[of_image] = planes[tests[of_image]]
    return turned


def either_side(tests: Tests, gap: float, reach: int) -> Tests:
    """For tests of one box, the sum of that box in the slices about its own width before and after."""
    sums, slices = tests.copy(), np.rint(2.0 ** tests[:, _LEVEL] / gap).clip(1, reach)
    sums[:, _SIGN], sums[:, _DZ[0]], sums[:, _DZ[1]] = 1, -slices, slices
    return sums


def slice_reach(tests: Tests) -> int:
    return int(np.abs(tests[:, _DZ]).max())


def spans(tests: Tests) -> NDArray[np.int64]:
    """About how many pixels across each test reads."""
    cells = 2 * np.abs(tests[:, _DX + _DY]).max(axis=1).astype(np.int64) + 2
    return np.asarray(cells << tests[:, _LEVEL])


def image_planes(channels: int, levels: Sequence[int]) -> dict[int, Sequence[int]]:
    """Every plane of these levels, with the few that hold the colours given a share of the tests."""
    values = native.value_planes(channels)
    planes: dict[int, Sequence[int]] = {}
    for level in levels:
        count = native.planes(channels, level)
        planes[level] = [*range(count), *list(range(values)) * (count // (4 * values))]
    return planes


def centred_tests(pyramid: int, level: int, planes: Sequence[int]) -> Tests:
    """A test for each plane, which reads it at the pixel itself."""
    tests = np.zeros((len(planes), _FIELDS), np.int16)
    tests[:, _PYRAMID], tests[:, _LEVEL], tests[:, _PLANES] = pyramid, level, np.reshape(planes, (-1, 1))
    return tests


def word_inputs(channels: int) -> list[int]:
    """The planes that words are made of: the shape of the brightness at two scales, and the colour."""
    shape = [_first_filter(channels, scale) + plane for scale in (0, 1) for plane in _SHAPE]
    return shape + list(range(1, min(native.value_planes(channels), _MOST_WORD_COLOURS + 1)))


def word_tests(channels: int) -> Tests:
    """The words, the colours and the filters of four scales, all at the pixel itself.

    No turn changes any but the last few, which are for classes that differ only in direction.
    """
    tests = [centred_tests(WORDS, level, range(WORD_COUNT)) for level in (2, 3, 4)]
    for level in range(4):
        first = _first_filter(channels, level)
        colours = range(level > 0, native.value_planes(channels))
        gradients = range(first + _FILTERS, native.planes(channels, level))
        filters = [first + plane for plane in (*_SHAPE, *_TEXTURE)]
        tests.append(centred_tests(IMAGE, level, [*colours, *filters, *gradients]))
    for scale in (0, 1):
        tests.append(
            centred_tests(IMAGE, scale + 2, [_first_filter(channels, scale) + p for p in _DIRECTIONS])
        )
    return np.concatenate(tests)


def _first_filter(channels: int, level: int) -> int:
    return native.planes(channels, level - 1)
