"""The filter pyramid and its box tests, against naive formulas."""

import numpy as np
import pytest
from scipy import ndimage

from fernery._core import segment_training as native

pytestmark = pytest.mark.usefixtures("simd_level")

UNIT, ROOT = 32, 64


def halve(plane):
    for axis in (0, 1):
        plane = ndimage.correlate1d(plane, np.array([1, 3, 3, 1]) / 8, axis, mode="nearest", origin=-1)
    return plane[::2, ::2]


def shifted(plane, dx, dy):
    return ndimage.shift(plane, (-dy, -dx), order=0, mode="nearest")


def gradient(plane):
    return shifted(plane, 1, 0) - shifted(plane, -1, 0), shifted(plane, 0, 1) - shifted(plane, 0, -1)


def filters(values):
    blurred = ndimage.correlate(values[0], np.outer([1, 2, 1], [1, 2, 1]) / 16, mode="nearest")
    gx, gy = gradient(blurred)
    xx = shifted(blurred, 1, 0) + shifted(blurred, -1, 0) - 2 * blurred
    yy = shifted(blurred, 0, 1) + shifted(blurred, 0, -1) - 2 * blurred
    xy = sum(dx * dy * shifted(blurred, dx, dy) for dx in (-1, 1) for dy in (-1, 1)) / 4
    low, high = np.moveaxis(np.linalg.eigvalsh(np.moveaxis([[xx, xy], [xy, yy]], (0, 1), (2, 3))), 2, 0)
    size, angle = ROOT * np.hypot(gx, gy) ** 0.5, 2 * np.arctan2(gy, gx)
    sided = [size * np.maximum(0, sign * wave(angle)) for wave in (np.cos, np.sin) for sign in (1, -1)]
    roots = [ROOT * np.abs(values[0] - blurred) ** 0.5, ROOT * (high - low) ** 0.5]
    return [
        blurred,
        2 * high,
        2 * low,
        size,
        *sided,
        *roots,
        *(ROOT * np.hypot(*gradient(v)) ** 0.5 for v in values[1:]),
    ]


def pyramid(image):
    planes = list(np.moveaxis(image.astype(float), 2, 0))
    if len(planes) == 3:
        r, g, b = planes
        gain = 384 / (r + g + b + 96)
        planes = [0.299 * r + 0.587 * g + 0.114 * b, (r - g) * gain, ((r + g) / 2 - b) * gain]
    elif len(planes) > 1:
        planes = [np.mean(planes, axis=0), *planes]
    count, planes = len(planes), [UNIT * plane for plane in planes]
    for _ in range(4):
        planes = planes + filters(planes[:count])
        yield planes
        planes = [halve(plane) for plane in planes]


def make_scene(image):
    return native.Scene(image, (0, 0, *image.shape[1::-1]), [[1, 0]] * image.shape[2])


def box(plane, level, pixels, dx=0, dy=0):
    places = (pixels + 0.5) / 2**level - 0.5 + (dx, dy)
    return ndimage.map_coordinates(plane, places.T[::-1], order=1, mode="nearest")


@pytest.mark.parametrize("channels", [1, 2, 3])
def test_every_plane_matches_its_formula(channels):
    rng = np.random.default_rng(channels)
    waves = 100 * np.sin(np.indices((45, 71)).sum(axis=0) / 7)[..., None]
    image = (128 + waves + rng.uniform(-27, 27, (45, 71, channels))).astype(np.uint8)
    scene, pixels = make_scene(image), np.argwhere(np.ones((71, 45)))
    for level, planes in enumerate(pyramid(image)):
        assert len(planes) == native.planes(channels, level)
        tests = [[0, level, number, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0] for number in range(len(planes))]
        for plane, found in zip(planes, scene.respond(tests, pixels), strict=True):
            # Fixed point is off by a few units, and a root magnifies that where its argument is near 0.
            assert np.abs(found - box(plane, level, pixels)).mean() < 3 + 0.04 * np.abs(plane).mean()


@pytest.mark.parametrize("sign", [-1, 0, 1])
def test_a_test_combines_two_interpolated_boxes(sign):
    image = np.random.default_rng(0).integers(256, size=(37, 53, 1), dtype=np.uint8)
    scene, pixels = make_scene(image), np.argwhere(np.ones((53, 37)))
    for level, planes in enumerate(pyramid(image)):
        found = scene.respond([[0, level, 0, -4, 3, 1, 2, -4, sign, 0, 0, 0, 0]], pixels)[0]
        expected = box(planes[0], level, pixels, -4, 3) + sign * box(planes[1], level, pixels, 2, -4)
        np.testing.assert_allclose(found, expected, atol=6)


@pytest.mark.parametrize("test", [[0, 6, 0], [0, 0, 11], [1, 2, 0], [0, 0, 0, 5]], ids=str)
def test_a_test_that_reads_outside_is_refused(test):
    with pytest.raises(ValueError, match="outside"):
        make_scene(np.zeros((9, 9, 1), np.uint8)).respond([np.pad(test, (0, 13 - len(test)))], [[0, 0]])


@pytest.mark.parametrize("step_log2", range(4))
@pytest.mark.parametrize("count", [1, 17, 32, 33, 64])
def test_runs_interpolate_each_tests_bytes(hooks, step_log2, count):
    rng = np.random.default_rng([step_log2, count])
    cells = rng.integers(-8000, 8000, (3, 40, 560), np.int16)
    least, most = [0, 0, 0, -4, -4, 0, -4, -4, -1, -9000, 4, 0, 0], [0, 5, 2, 4, 4, 2, 4, 4, 1, 0, 8, 0, 0]
    tests = rng.integers(least, most, (130, 13), np.int16, endpoint=True)
    x, y = rng.integers(40, size=2)
    found = hooks.box_runs.respond(cells, tests, x, y, step_log2, count)[:, :count]

    pixels = np.c_[x + (np.arange(count) << step_log2), np.full(count, y)]
    padded = np.pad(cells.astype(int), [(0, 0), (12, 12), (12, 12)], "edge")
    for own, (_, level, *boxes, sign, low, shift, _, _) in zip(found, tests.tolist(), strict=True):
        first, second = (np.roll(padded[c], (-dy, -dx), (0, 1)) for c, dx, dy in (boxes[:3], boxes[3:]))
        levels = ((first + sign * second - low) >> shift).clip(0, 255).astype(float)
        # It is rounded once along each axis.
        np.testing.assert_allclose(own, box(levels, level, pixels, 12, 12), atol=1)
