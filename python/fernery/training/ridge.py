"""Ridge regression on descriptions, solved through their Gram matrix, with held-out scores in closed form.

With A the inverse of the regularised kernel and α = A Y, the scores that the rows F would get from a fit
without them are Y_F − (A_FF)⁻¹ α_F.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import cho_factor, cho_solve, lapack

from fernery._core import Archive, describe
from fernery.parallel import execution, one_library_thread, ordered_map
from fernery.training.descriptions import Descriptions
from fernery.training.folds import Rows
from fernery.training.quantising import Floats, linear_map

REGULARISER = 0.01
"""As a share of the kernel's spread."""
LEAST_SPREAD = 0.01
"""As a share of the mean row's squared norm. Below it, scaling a kernel up would only magnify noise."""
FOLDS = 32
"""For held-out scores in closed form."""
_CHECKED = 8
"""Rows on which the weights' scores are set right."""
_SCORED = 96
"""Rows that share one trip of the weights from memory."""


def gram(a: Descriptions, b: Descriptions, weights: Floats, n_jobs: int | None) -> NDArray[np.float32]:
    return describe.gram(a, b, weights.tolist(), execution(n_jobs))


def centred(kernel: Floats) -> tuple[NDArray[np.float32], float]:
    """(the kernel of the rows less their mean, over its spread; that spread, their mean squared norm)."""
    means = kernel.mean(axis=1, dtype=np.float64)
    spread = max(
        float(kernel.diagonal().mean(dtype=np.float64) - means.mean()),
        LEAST_SPREAD * float(means.mean()),
        1e-12,
    )
    halves = (means - means.mean() / 2).astype(np.float32)
    result = np.subtract(kernel, halves, dtype=np.float32)
    result -= halves[:, None]
    result /= np.float32(spread)
    return result, spread


def solve_ridge(squares: Floats, products: Floats, penalty: float) -> Floats:
    """(squares + penalty × I)⁻¹ products, where no held-out scores are wanted. It overwrites `squares`."""
    squares[np.diag_indices_from(squares)] += penalty
    solution: Floats = cho_solve(cho_factor(squares, check_finite=False), products, check_finite=False)
    return solution


def _bias_constant(rows: int) -> float:
    """Added to a kernel, it leaves the bias as good as free, yet single precision still accurate."""
    return max(1, 1000 / rows)


def regularised_inverse(kernel: NDArray[np.float32], regulariser: float = REGULARISER) -> NDArray[np.float32]:
    """Of a centred kernel, which it overwrites."""
    kernel += _bias_constant(len(kernel))
    kernel[np.diag_indices_from(kernel)] += regulariser
    factor, failed = lapack.spotrf(kernel.T, overwrite_a=True)
    if failed:
        raise ArithmeticError("the kernel is not positive definite")
    upper = lapack.spotri(factor, overwrite_c=True)[0]
    inverse: NDArray[np.float32] = upper.T + upper
    np.fill_diagonal(inverse, upper.diagonal())
    return inverse


class Ridge:
    """A fit of targets (rows × outputs) to a Gram matrix.

    The bias is free, unless `at_zero` gives the scores of a description of zeros, which is then fitted as one
    more row. With zero there, a row that is unlike all of these scores near zero for every output.
    """

    def __init__(
        self,
        kernel: Floats,
        targets: Floats,
        regulariser: float = REGULARISER,
        at_zero: ArrayLike | None = None,
    ) -> None:
        self.targets, self.regulariser = targets.astype(np.float32), regulariser
        if at_zero is not None:
            kernel = np.pad(kernel, (0, 1))
            targets = np.vstack([targets, np.broadcast_to(at_zero, targets.shape[1])])
        self._means = kernel.mean(axis=1, dtype=np.float64)
        scaled, self._spread = centred(kernel)
        with one_library_thread():
            self._inverse = regularised_inverse(scaled, regulariser)
            self._dual = self._inverse @ targets.astype(np.float32)

    @property
    def sensitivity(self) -> float:
        """The trace of the kernel's inverse, less what near-duplicate rows add to it."""
        return float(np.median(self._inverse.diagonal()) * len(self._inverse) / self._spread)

    def is_stable(self) -> bool:
        """A positive semi-definite kernel keeps the inverse's diagonal under 1 / regulariser."""
        return bool(self._inverse.diagonal().max() * self.regulariser < 1.5)

    def _residuals(self, fold: Rows) -> Floats:
        with one_library_thread():
            return np.linalg.solve(self._inverse[np.ix_(fold, fold)].astype(np.float64), self._dual[fold])

    def held_out(self, folds: Sequence[Rows]) -> NDArray[np.float32]:
        """Each row's scores from a fit without its fold."""
        scores = self.targets.copy()
        for fold in folds:
            scores[fold] -= self._residuals(fold)
        return scores

    def solution(self, without: Rows | None = None) -> tuple[Floats, Floats]:
        """(coefficients, biases): a row whose kernel values are k scores k · coefficients + biases."""
        with one_library_thread():
            dual = (
                self._dual
                if without is None
                else self._dual - self._inverse[:, without] @ self._residuals(without)
            )
            coefficients = (dual - dual.mean(axis=0, dtype=np.float64)) / self._spread
            biases = _bias_constant(len(dual)) * dual.sum(axis=0, dtype=np.float64)
            return coefficients[: len(self.targets)], biases - self._means @ coefficients


class Linear(NamedTuple):
    """Scores that are linear in a description's values."""

    weights: NDArray[np.float32]
    biases: Floats

    def scores(self, rows: Descriptions, n_jobs: int | None) -> NDArray[np.float32]:
        """As the core gives them, with the weights rounded to bytes."""
        scorer = describe.LinearMap(linear_map(self.weights, self.biases, rows.parts), rows.parts)
        pieces = (rows.take(slice(first, first + _SCORED)) for first in range(0, len(rows.bytes), _SCORED))
        return np.concatenate(list(ordered_map(scorer.apply, pieces, n_jobs, local=True)))


class RidgeClassifier(Ridge):
    """A Ridge that keeps its rows, and so can give the weights that score new ones. Zeros score zero.

    With a `start`, it fits the errors that the start makes, and its scores and weights include the start's.
    """

    def __init__(
        self,
        rows: Descriptions,
        weights: Floats,
        targets: Floats,
        n_jobs: int | None,
        start: Linear | None = None,
        regulariser: float = REGULARISER,
    ) -> None:
        self.rows, self.weights, self._n_jobs = rows, weights, n_jobs
        self.kernel = gram(rows, rows, weights, n_jobs)
        self._fit(targets.astype(np.float32), start, regulariser)

    def _fit(self, targets: NDArray[np.float32], start: Linear | None, regulariser: float) -> None:
        errors = targets if start is None else targets - start.scores(self.rows, self._n_jobs)
        super().__init__(self.kernel, errors, regulariser, 0 if start is None else -start.biases)
        self.targets, self.start = targets, start

    def refitted(self, start: Linear | None, regulariser: float) -> Self:
        fit = copy(self)
        fit._fit(self.targets, start, regulariser)
        return fit

    def linear(self, without: Rows | None = None) -> Linear:
        coefficients, biases = self.solution(without)
        weights = primal_weights(self.rows, self.weights, coefficients, self._n_jobs)
        self._mend_rounding(weights, coefficients)
        if self.start is not None:
            weights += self.start.weights
            biases += self.start.biases
        return Linear(weights, biases)

    def _mend_rounding(self, weights: NDArray[np.float32], coefficients: Floats) -> None:
        """The coefficients were rounded. Where the rows are much alike, that errs along what they share."""
        some = slice(None, None, -(-len(coefficients) // _CHECKED))
        values, scales, parts = self.rows.take(some)
        typical = ((values - np.float32(describe.SMALL_ZERO)) * scales.repeat(parts, axis=1)).mean(axis=0)
        shared = typical * self.weights.astype(np.float32).repeat(parts)
        with one_library_thread():
            errors = self.kernel[some].mean(axis=0, dtype=np.float64) @ coefficients - weights @ typical
            steps = errors / max(float(shared @ typical), 1e-12)
        for row, step in zip(weights, steps.tolist(), strict=True):
            row += step * shared

    def linear_map(self, without: Rows | None = None) -> Archive:
        return linear_map(*self.linear(without), self.rows.parts)


def primal_weights(
    rows: Descriptions, part_weights: Floats, coefficients: Floats, n_jobs: int | None
) -> NDArray[np.float32]:
    """outputs × length weights on the descriptions' values: the coefficients' sum of the rows."""
    return describe.combine_rows(rows, part_weights.tolist(), coefficients, execution(n_jobs))
