import numpy as np

from fernery.features.rounding import round_to_bytes


def test_each_row_fills_a_byte_and_is_within_half_a_step():
    weights = np.random.default_rng(0).normal(size=(4, 50)) * [[1e-6], [1], [1e6], [0]]
    whole, steps = round_to_bytes(weights)
    assert np.abs(whole).max(axis=1).tolist() == [127, 127, 127, 0]
    assert (np.abs(whole * steps[:, None] - weights) <= steps[:, None] / 2).all()
