import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from fernery._core import describe
from fernery.classify.cue_weights import _loss
from fernery.classify.sketches import Sketches
from fernery.training.descriptions import Descriptions
from fernery.training.folds import balanced_folds
from fernery.training.ridge import REGULARISER, RidgeClassifier, centred, gram, primal_weights


def random_rows(count, parts, seed=0):
    rng = np.random.default_rng(seed)
    scales = rng.uniform(0.5, 1.5, (count, len(parts))) / (37 * np.sqrt(parts))
    return Descriptions(rng.integers(1, 128, (count, sum(parts)), np.uint8), scales.astype(np.float32), parts)


def values(rows):
    return (rows.bytes - 64.0) * np.repeat(rows.scales, rows.parts, axis=1)


@pytest.mark.parametrize(("count", "parts"), [(1, [4]), (7, [12, 2052]), (211, [36, 100])])
def test_gram_matches_the_naive_formula(simd_level, count, parts):
    a, b, weights = (
        random_rows(count, parts),
        random_rows(count + 3, parts, 1),
        np.arange(1.0, len(parts) + 1),
    )
    for other in a, b:
        expected = values(a) * np.repeat(weights, parts) @ values(other).T
        np.testing.assert_allclose(gram(a, other, weights, 2), expected, atol=1e-5)


def test_extreme_bytes_do_not_saturate(simd_level):
    rows = Descriptions(
        np.repeat(np.uint8([[127], [1]]), 2**19, axis=1), np.ones((2, 1), np.float32), [2**19]
    )
    np.testing.assert_array_equal(
        gram(rows, rows, np.ones(1), 1), 63**2 * 2**19 * np.array([[1, -1], [-1, 1]])
    )


@pytest.mark.parametrize(("count", "parts"), [(1, [4]), (7, [12, 1028]), (531, [36, 100])])
def test_primal_weights_match_the_naive_formula(simd_level, count, parts):
    rows, weights = random_rows(count, parts), np.arange(1.0, len(parts) + 1)
    coefficients = np.random.default_rng(0).normal(size=(count, 5))
    expected = coefficients.T @ values(rows) * np.repeat(weights, parts)
    np.testing.assert_allclose(
        primal_weights(rows, weights, coefficients, 2), expected, atol=1e-3 * np.abs(expected).max()
    )


def test_held_out_scores_are_those_of_a_fit_without_the_fold(simd_level):
    rows, labels = random_rows(30, [4100, 64]), np.arange(30) % 3
    model, folds = RidgeClassifier(rows, np.ones(2), np.eye(3)[labels], 1), balanced_folds(labels, 4)
    points, targets = np.pad(values(rows), ((0, 1), (0, 0))), np.pad(np.eye(3)[labels], ((0, 1), (0, 0)))
    kernel = centred(points @ points.T)[0].astype(float) + 1e4  # a free bias, and a row of zeros
    for fold in folds:
        rest = np.setdiff1d(np.arange(31), fold)
        dual = np.linalg.solve(kernel[np.ix_(rest, rest)] + REGULARISER * np.eye(len(rest)), targets[rest])
        expected = kernel[np.ix_(fold, rest)] @ dual
        np.testing.assert_allclose(model.held_out(folds)[fold], expected, atol=2e-3)
        scorer = describe.LinearMap(model.linear_map(without=fold), rows.parts)
        np.testing.assert_allclose(scorer.apply(rows.take(fold)), expected, atol=4e-3)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=60), st.integers(1, 9))
def test_folds_part_the_rows_and_spread_each_class(labels, most):
    labels = np.array(labels)
    folds = balanced_folds(labels, most)
    assert sorted(np.concatenate(folds)) == list(range(len(labels)))
    assert np.ptp([np.bincount(labels[fold], minlength=5) for fold in folds], axis=0).max() <= 1


def test_cue_weight_gradient_matches_finite_differences():
    rng, labels = np.random.default_rng(0), np.arange(24) % 3
    features = [rng.normal(size=(24, 40)) + signal * np.eye(40)[labels] for signal in (4, 2, 0)]
    kernels, folds = np.array([centred(x @ x.T)[0] for x in features]), balanced_folds(labels, 4)
    logs = np.array([0.1, -0.3, 0.4, 1.0])
    expected = approx_fprime(logs, lambda at: _loss(kernels, labels, folds, at)[0], 3e-3)
    np.testing.assert_allclose(_loss(kernels, labels, folds, logs)[1], expected, rtol=0.03, atol=0.03)


def test_sketches_keep_products_on_average():
    rng = np.random.default_rng(0)
    common = rng.normal(0, 4, 8192) + rng.normal(0, 4, (2, 8192))[np.arange(20) % 2]
    rows = Descriptions(
        np.rint(64 + common + rng.normal(0, 5, (20, 8192))).astype(np.uint8),
        np.ones((20, 1), np.float32),
        [8192],
    )
    unpacked = Descriptions.collect([], 20, [8192])
    Sketches.of(rows, 1).unpack(unpacked, 1)
    exact = values(rows) @ values(rows).T
    assert np.abs(values(unpacked) @ values(rows).T - exact).max() < 0.04 * exact.max()
