import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

STEPS = [(1, 0), (1, 1), (0, 1), (-1, 1)]
ASIDE = [(0, 2), (-1, 1), (2, 0), (1, 1)]


def naive_cells(image):
    rows, columns = -(-np.array(image.shape) // 4)
    padded = np.pad(image.astype(float), 16, "edge")

    def at(dx, dy):
        return np.roll(padded, (-dy, -dx), (0, 1))

    def line(step, x, y):
        return np.mean([at(x + k * step[0], y + k * step[1]) for k in range(-2, 3)], axis=0)

    slopes = [(at(x, y) - at(-x, -y)) / np.hypot(x, y) for x, y in STEPS]
    ridges = [
        (line(s, x, y) + line(s, -x, -y)) / 2 - line(s, 0, 0) for s, (x, y) in zip(STEPS, ASIDE, strict=True)
    ]
    parts = np.array([np.maximum(sign * each, 0) for each in slopes + ridges for sign in (1, -1)])
    windows = np.lib.stride_tricks.sliding_window_view(parts[:, 14:, 14:], (8, 8), (1, 2))[:, ::4, ::4]
    triangle = np.array([1, 3, 5, 7, 7, 5, 3, 1]) / 32
    return np.sqrt(windows[:, :rows, :columns] @ triangle @ triangle)


def naive_streaks(cells):
    roughness = gaussian_filter(cells[8:].mean(axis=0), 4, mode="nearest", truncate=3) + 0.3
    contrasts = np.pad((cells[8:12] - cells[12:]) / roughness, [(0, 0), (3, 3), (3, 3)])
    for plane in range(16):
        angle, sign = plane // 2 * np.pi / 8, plane % 2
        along = np.cos(2 * angle) * contrasts[sign] + np.sin(2 * angle) * contrasts[2 + sign]
        step = np.array([np.sin(angle), np.cos(angle)])
        taps = [
            np.roll(along, np.rint(k * step / np.abs(step).max()).astype(int), (0, 1)) for k in range(-3, 4)
        ]
        yield np.clip(128 + 64 * np.mean(taps, axis=0)[3:-3, 3:-3], 0, 255)


@pytest.mark.parametrize("shape", [(1, 1), (37, 70), (270, 9), (12, 64)], ids=str)
def test_cells_and_streaks_follow_their_formulas(hooks, simd_level, shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    cells, streaks = hooks.edges.cells_and_streaks(image)
    expected = naive_cells(image)
    np.testing.assert_allclose(cells, expected, atol=0.01)
    np.testing.assert_allclose(streaks, list(naive_streaks(expected)), atol=0.6)
