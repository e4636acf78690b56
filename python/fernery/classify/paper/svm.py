"""Trains one-against-all SVMs on the pyramid kernel. The core predicts with them."""

import numpy as np
from numpy.typing import NDArray

from fernery import progress
from fernery._core import Archive, pyramids
from fernery.kernels.pyramid import mean_distance, to_kernel
from fernery.parallel import execution

MAX_EXAMPLES = 15_000
"""Their kernel takes 2.7 GB while it is converted for the solver."""
_C = 10.0  # not published; the kernel separates most training sets, so a larger one changes little


def fit_svm(
    rows: NDArray[np.uint8],
    labels: NDArray[np.int32],
    n_classes: int,
    weights: NDArray[np.float32],
    threads: int,
) -> Archive:
    from sklearn import config_context
    from sklearn.svm import SVC

    distances = pyramids.distances_among_bytes(rows, weights, execution(threads))
    beta = mean_distance(distances)
    kernel = to_kernel(distances, beta).astype(np.float64)
    coefficients = np.zeros((len(rows), n_classes), np.float32)
    intercepts = np.zeros(n_classes, np.float32)
    for label in range(n_classes):
        members = labels == label
        if members.all() or not members.any():  # in a fold, when a class has one image
            intercepts[label] = 1 if members.any() else -1
            continue
        with config_context(assume_finite=True):
            machine = SVC(C=_C, kernel="precomputed").fit(kernel, members)
        coefficients[machine.support_, label], intercepts[label] = (
            machine.dual_coef_[0],
            machine.intercept_[0],
        )
        progress.report("training SVMs", label + 1, n_classes)

    used = coefficients.any(axis=1)
    archive = Archive()
    archive["support"], archive["coefficients"] = rows[used], coefficients[used]
    archive["intercepts"], archive["beta"] = intercepts, np.float32(beta)
    return archive
