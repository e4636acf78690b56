"""The tracker's inner loops against naive formulas, at every vector level."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.usefixtures("simd_level")


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (4, 26), (12, 11)])
def test_correlate_cells(hooks, rows, columns):
    weights = normal(rows, columns, 32)
    for count in range(1, 23):  # every mixture of runs of 7, 3 and 1
        cells = normal(rows, columns + count - 1, 32)
        expected = [(cells[:, x : x + columns] * weights).sum() for x in range(count)]
        assert_allclose(
            hooks.track.correlate_cells(cells.ravel(), weights.ravel(), rows), expected, atol=1e-3
        )


def test_add_cells(
    hooks,
):
    cells, weights, taper = normal(5, 9, 32), normal(5, 7, 32), normal(5, 7)
    expected = weights - 0.3 * taper[..., None] * cells[:, :7]
    added = hooks.track.add_cells(cells.ravel(), weights.ravel(), 5, taper.ravel(), -0.3)
    assert_allclose(added, expected.ravel(), atol=1e-5)


def test_cell_energies(
    hooks,
):
    cells = normal(19, 32)
    assert_allclose(hooks.track.cell_energies(cells.ravel()), (cells**2).sum(axis=1), rtol=1e-5)


def test_centre_cells(
    hooks,
):
    hog = np.abs(normal(19, 31))
    mean = hog[:, 27:].sum(axis=1, keepdims=True) / 2 / 0.2357 / 18
    expected = np.hstack(
        [hog[:, :18] - mean, hog[:, 18:27] - 1.7 * mean, 4.5 * (mean - 0.11), np.zeros((19, 4))]
    )
    assert_allclose(hooks.track.centre_cells(hog.ravel()), expected.ravel(), atol=1e-5)


def test_sum_votes(
    hooks,
):
    codes = np.random.default_rng(0).integers(0, 256, (16, 48))
    votes = normal(16, 256) - 2  # sums are negative, so a 0 past the end would win
    totals = np.take_along_axis(votes, codes, 1).sum(axis=0)
    rising = np.argsort(totals)  # and so would any later window
    for count in range(1, 49):
        sums, largest = hooks.track.sum_votes(codes[:, rising].ravel(), votes.ravel(), count)
        assert_allclose(sums, totals[rising[:count]], atol=1e-4)
        assert largest == max(sums)


def test_colour_ferns(hooks):
    corners = np.indices((2, 2, 2)).reshape(3, 8) * 1e4 - 5e3
    raw = np.hstack([np.random.default_rng(0).uniform(0, 140, (3, 408)), corners])
    table = normal(4 * 16**3)
    rows, codes, means = hooks.track.colour_ferns(raw.tolist(), 2, -10, table)

    red, green, blue = np.clip(2 * raw - 10, 0, 255)
    total = red + green + blue
    hue = 2.5 * (red - green + 1j * ((red + green) / 2 - blue)) / (total + 60)
    assert_allclose(rows, [hue.real, hue.imag, total / 765], atol=1e-5)
    fern = np.arange(4)[:, None]
    turned = 7.5 * hue / (abs(hue) + 0.4) * np.exp(-1j * np.pi / 8 * fern) + 7.5 + 7.5j
    steps = [np.int32(axis + (fern + 0.5) / 4) for axis in (15 * total / 765, turned.real, turned.imag)]
    expected = np.ravel_multi_index([fern, *steps], (4, 16, 16, 16))
    codes = np.reshape(codes, (4, -1))
    assert (codes == expected).mean() > 0.995  # the rest are on the edge of a step
    assert_allclose(means, table[codes].mean(axis=0), atol=1e-5)
