"""Whether each image's own gain and offset are taken away, and how far an image may be stretched."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive

_LEAST_SPAN = 1 / 8  # of the faintest training image's
_LEAST_ROUGHNESS = 0.08  # objects stand well clear of this much noise, even if training showed none
_PARTS = 4
# Absolute levels must remove this share of all pixels from the errors, and this share of the errors.
_LEAST_GAIN, _LEAST_RELATIVE_GAIN = 0.03, 0.4


def fit_normaliser(exposures: NDArray[np.float32], *, together: bool) -> Archive:
    """The core's Normaliser, from images × channels × (low, median, high, roughness)."""
    low, median, high, roughness = np.moveaxis(exposures.astype(np.float64), 2, 0)
    spans = np.maximum(high - low, 1e-3)
    roughest = np.minimum(1.5 * roughness.max(axis=0), 3 * np.median(roughness, axis=0))
    least_span = _LEAST_SPAN * np.quantile(spans, 0.1, axis=0)
    # The median of one image, as one between two images' may be the level of no class.
    rest = np.quantile((median - low) / spans, 0.5, axis=0, method="lower")
    limits = np.stack([least_span, np.maximum(roughest, _LEAST_ROUGHNESS), rest], axis=1)
    archive = Archive()
    archive["together"], archive["limits"] = np.uint8(together), limits.clip(1e-4, 1e5).astype(np.float32)
    return archive


def levels_are_evidence(
    absolute: Sequence[NDArray[np.float64]],
    normalised: Sequence[NDArray[np.float64]],
    classes: Sequence[NDArray[np.int32]],
) -> bool:
    """Whether held-out pixels are told apart far better before normalising. Values are pixels × channels."""
    labels = np.concatenate(classes)
    before, after = (_held_out_error(np.concatenate(values), labels) for values in (absolute, normalised))
    return after - before > max(_LEAST_GAIN, _LEAST_RELATIVE_GAIN * after)


def _held_out_error(values: NDArray[np.float64], classes: NDArray[np.int32]) -> float:
    """The mean of the classes' errors, when each is one normal distribution for each channel.

    Each quarter of a class is held out in turn. The pixels come image by image, so a quarter is mostly of
    other images than the rest.
    """
    members = [np.flatnonzero(classes == label) for label in np.unique(classes)]
    quarters = [np.array_split(own[:: len(own) // 1000 + 1], _PARTS) for own in members if len(own) >= _PARTS]
    floor, errors = 1e-4 * values.var(axis=0) + 1e-12, [0.0]
    for part in range(_PARTS * (len(quarters) > 1)):
        seen = [values[np.concatenate(own[:part] + own[part + 1 :])] for own in quarters]
        means = np.array([rows.mean(axis=0) for rows in seen])
        precisions = 1 / np.array([rows.var(axis=0) + floor for rows in seen])
        constants = (means**2 * precisions - np.log(precisions)).sum(axis=1)
        for label, own in enumerate(quarters):
            held = values[own[part]]
            costs = held**2 @ precisions.T - 2 * held @ (means * precisions).T + constants
            errors.append(float(np.mean(costs.argmin(axis=1) != label)))
    return sum(errors) / max(1, len(errors) - 1)
