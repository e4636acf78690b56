"""HOG and L*u*v* colour against naive formulas."""

import numpy as np
import pytest

from features.formulas import naive_gradient
from fernery.features import hog

pytestmark = pytest.mark.usefixtures("simd_level")


def noise(*shape):
    return np.random.default_rng(0).uniform(0, 255, shape).astype(np.float32)


def naive_hog(image, cell):
    magnitude, turns = naive_gradient(image)
    down, across = (
        np.maximum(0, 1 - np.abs((np.arange(n) + 0.5) / cell - 0.5 - np.arange(n // cell)[:, None]))
        for n in magnitude.shape
    )
    votes = magnitude[..., None] * np.eye(18)[np.floor(turns * 18 + 0.4999).astype(int) % 18]
    directed = np.einsum("ry,cx,yxd->rcd", down, across, votes, optimize=True)
    undirected = directed[..., :9] + directed[..., 9:]
    energy = np.pad((undirected**2).sum(2), 1, "edge")
    blocks = energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:]
    norms = np.sqrt(np.stack([blocks[:-1, :-1], blocks[:-1, 1:], blocks[1:, :-1], blocks[1:, 1:]], 2) + 1e-4)
    clipped = np.minimum(np.dstack([directed, undirected])[..., None] / norms[:, :, None], 0.2)
    return np.dstack([0.5 * clipped.sum(3), 0.2357 * clipped[:, :, :18].sum(2)])


@pytest.mark.parametrize(
    ("shape", "cell"), [((43, 77, 3), 8), ((37, 81), 4), ((32, 16), 8), ((29, 23, 2), 5), ((3, 3), 3)]
)
def test_hog_matches_its_formula(shape, cell):
    image = noise(*shape).astype(np.uint8)
    found, wanted = hog(image, cell), naive_hog(image, cell)
    assert found.shape == wanted.shape
    # A direction within 0.02 degrees of a bin's edge may fall on its other side.
    assert np.quantile(np.abs(found - wanted), 0.8) < 1e-5
    assert np.abs(found - wanted).mean() < 3e-4


def test_an_image_smaller_than_a_cell_has_no_cells():
    with pytest.raises(ValueError, match="20 x 5 pixels, which is under one cell of 8"):
        hog(np.zeros((5, 20), np.uint8), 8)


def test_luv_matches_its_formula(
    hooks,
):
    image = noise(31, 37, 3) ** 2 / 255
    v = image / 255.0
    linear = np.where(v > 0.04045, ((v + 0.055) / 1.055) ** 2.4, v / 12.92)
    matrix = np.array(
        [[0.412453, 0.35758, 0.180423], [0.212671, 0.71516, 0.072169], [0.019334, 0.119193, 0.950227]]
    )
    xyz, white = linear @ matrix.T, matrix.sum(1)
    y = xyz[..., 1] / white[1]
    lightness = 116 * np.where(y > 0.008856, np.cbrt(y), 7.787 * y + 16 / 116) - 16
    u, v = (
        13 * lightness * factor * (xyz[..., axis] / (xyz @ [1, 15, 3]) - white[axis] / (white @ [1, 15, 3]))
        for axis, factor in enumerate([4, 9])
    )
    np.testing.assert_allclose(hooks.luv(image), [lightness, u, v], atol=0.2)
