import numpy as np
import pytest


@pytest.mark.parametrize(("x", "y"), [(0, 0), (3.25, 7.6), (23.9, 13.9)])
def test_patch_sums_match_naive_formulas(hooks, simd_level, x, y):
    random = np.random.default_rng(0)
    samples, image = random.uniform(0, 255, (18, 18)), random.integers(0, 256, (30, 40), np.uint8)
    values, down, across = (part[1:-1, 1:-1].ravel() for part in (samples, *np.gradient(samples)))
    deviation = values.std()
    values = (values - values.mean()) / (16 * deviation)
    across, down = ((g - g.mean() - (g @ values) * values) / (16 * deviation) for g in (across, down))
    window = sum(
        image[int(y) + v :, int(x) + u :][:16, :16].ravel() * (1 - abs(x % 1 - u)) * (1 - abs(y % 1 - v))
        for u, v in np.ndindex(2, 2)
    )
    own = [across @ across, across @ down, down @ down, deviation]
    products = [window @ values, window @ across, window @ down, 16 * window.std()]
    assert hooks.planar.patch_sums(samples.ravel().tolist(), image, x, y) == pytest.approx(
        own + products, rel=1e-3
    )
