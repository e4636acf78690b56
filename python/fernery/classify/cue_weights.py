"""Chooses each part's weight in the kernel for one training set.

Objects need shape, flowers colour, and textures no layout at all.
The choice maximises the likelihood of the labels under the softmax of held-out ridge scores, with a normal
prior on the log weights. So a small set, or one with nothing to learn, keeps the prior's weights and is not
flattered.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from fernery.classify.labelled_set import Labelling
from fernery.parallel import one_library_thread
from fernery.training.descriptions import Descriptions
from fernery.training.folds import Rows
from fernery.training.quantising import Floats
from fernery.training.ridge import centred, gram, regularised_inverse

# Each step takes time as the cube of the rows, and a few weights need no more of them.
_MOST_ROWS, _MOST_CLASSES, _FOLDS, _MOST_STEPS = 640, 40, 16, 12
_PRIOR_DEVIATION = 0.7
_USUAL_SHARPNESS = 12


def choose_weights(
    examples: Labelling, rows: Descriptions, priors: Floats, least_spreads: ArrayLike = 0
) -> Floats:
    """A weight for each part of the examples' rows, for `gram`. One that varies less is scaled up."""
    chosen, few = examples.sample(_MOST_ROWS, _MOST_CLASSES)
    sample = rows if len(chosen) == len(rows.bytes) else rows.take(chosen)
    each, spreads = zip(
        *(centred(gram(sample, sample, part, examples.n_jobs)) for part in np.eye(len(priors))), strict=True
    )
    floored = np.maximum(spreads, least_spreads)
    kernels = np.stack(each)
    kernels *= (spreads / floored).astype(np.float32)[:, None, None]
    folds, independent = few.folds(_FOLDS), few.n_specimens / len(chosen)
    start = np.log([*priors, _USUAL_SHARPNESS])

    def objective(logs: Floats) -> tuple[float, Floats]:
        loss, slope = _loss(kernels, few.labels, folds, logs)
        steps = (logs - start) / _PRIOR_DEVIATION
        return independent * loss + float(steps @ steps) / 2, independent * slope + steps / _PRIOR_DEVIATION

    with one_library_thread():
        found = minimize(
            objective, start, jac=True, method="L-BFGS-B", options={"maxfun": _MOST_STEPS, "ftol": 2e-3}
        )
    weights: Floats = softmax(found.x[:-1]) / floored
    return weights


def _loss(
    kernels: Floats, labels: NDArray[np.integer], folds: list[Rows], logs: Floats
) -> tuple[float, Floats]:
    """The held-out negative log likelihood, and its gradient in the log weights and log sharpness."""
    shares, sharpness = softmax(logs[:-1]), np.exp(logs[-1])
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    inverse = regularised_inverse(np.tensordot(shares.astype(np.float32), kernels, 1))
    dual = inverse @ targets
    loss, sharpness_slope = 0.0, 0.0
    # With r the fold's residuals and u = (A_FF)⁻¹ ∂loss/∂r, ∂loss/∂K is Σ_F A_F u (A_F r − α)ᵀ.
    pulls, spread_pulls = np.empty_like(dual), np.empty_like(inverse)
    for fold in folds:
        block = np.linalg.inv(inverse[np.ix_(fold, fold)].astype(np.float64))
        residuals = block @ dual[fold]
        logits = sharpness * (targets[fold] - residuals)
        log_posteriors = log_softmax(logits, axis=1)
        errors = np.exp(log_posteriors) - targets[fold]
        loss -= (log_posteriors * targets[fold]).sum()
        sharpness_slope += (errors * logits).sum()
        pulls[fold] = block @ (-sharpness * errors)
        spread_pulls[fold] = (pulls[fold] @ residuals.T).astype(np.float32) @ inverse[fold]
    slopes = np.tensordot(kernels, inverse @ (spread_pulls - pulls @ dual.T), 2)
    return float(loss), np.array([*(shares * (slopes - shares @ slopes)), sharpness_slope])
