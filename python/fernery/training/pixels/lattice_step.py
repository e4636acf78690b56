"""Choosing the lattice's step: the coarsest that loses nothing on held-out pixels, thin classes included."""

from collections import defaultdict
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fernery._core.segment_training import Stage
from fernery.training.pixels.examples import Examples
from fernery.training.pixels.held_out import CroppedSet, View

_RADIUS = 32  # of the windows that are classified at every step
_LEAST_WINDOWS, _MOST_WINDOWS, _ENOUGH_PIXELS = 8, 48, 1500
_MEAN_SLACK, _CLASS_SLACK = 0.004, 0.04  # in squared error, which runs from 0 to 2

Windows = dict[int, list[tuple[NDArray[np.int32], NDArray[np.int64]]]]
"""For the number of a crop, each window's centre and the positions of its examples in the crop."""


def choose_step(
    examples: Examples, data: CroppedSet, stage: Stage, sharpness: float, rng: np.random.Generator
) -> int:
    """The step's logarithm. Strokes seldom come near an outline, so they can vouch for no more than 2."""
    largest = 1 if examples.mask_classes.from_strokes else 3
    if examples.gap:  # a small volume has few windows to judge by
        largest = min(largest, max(0, examples.narrowest.bit_length() - 5))
    windows = _place_windows(examples, data, rng)
    work = partial(_try_steps, stage, windows, largest, sharpness)
    numbers, posteriors = [], []
    for crop, tried in data.map(work, "choosing the step", [data.crops[n] for n in sorted(windows)]):
        numbers += [crop.examples[inside] for _, inside in windows[crop.number]]
        posteriors += tried
    classes = examples.classes[np.concatenate(numbers)]
    truth = classes[:, None] == np.arange(examples.class_count)
    errors = ((np.concatenate(posteriors, axis=2) - truth) ** 2).sum(axis=3)
    counts = truth.sum(axis=0)
    # steps × classes, each step with the better of its two ways to interpolate
    losses = np.stack([errors[..., classes == c].mean(axis=2) for c in np.flatnonzero(counts)], axis=2)
    losses = losses[np.arange(len(losses)), losses.mean(axis=2).argmin(axis=1)]
    for step_log2 in range(1, largest + 1):
        lost = losses[step_log2] - losses[0]
        noise = 1 / np.sqrt(counts[counts > 0])
        if lost.mean() > _MEAN_SLACK + 0.03 * losses[0].mean() or (lost > _CLASS_SLACK + noise / 2).any():
            return step_log2 - 1
    return largest


def _place_windows(examples: Examples, data: CroppedSet, rng: np.random.Generator) -> Windows:
    """Each is on an example of the class that has fewest so far."""
    homes = np.empty(len(examples.classes), np.int64)
    for crop in data.crops:
        homes[crop.examples] = crop.number
    members = [np.flatnonzero(examples.classes == label) for label in range(examples.class_count)]
    windows: Windows = defaultdict(list)
    found = np.zeros(examples.class_count, np.int64)
    # An object that is missed at every step says nothing, so where there are many, many are tried.
    least = _LEAST_WINDOWS // 2 if examples.is_sparse else max(_LEAST_WINDOWS, len(data.crops))
    for turn in range(max(_MOST_WINDOWS, examples.class_count)):
        if turn >= least and found.sum() >= _ENOUGH_PIXELS and found.all():
            break
        number = rng.choice(members[found.argmin()])
        crop = data.crops[homes[number]]
        centre = examples.pixels[number] - crop.region[:2]
        inside = np.flatnonzero(np.abs(crop.pixels - centre).max(axis=1) <= _RADIUS)
        windows[crop.number].append((centre, inside))
        found += np.bincount(examples.classes[crop.examples[inside]], minlength=len(found))
    return windows


def _try_steps(
    stage: Stage, windows: Windows, largest: int, sharpness: float, view: View
) -> list[NDArray[np.float32]]:
    """For each window, steps × (without and with edges) × pixels × classes posteriors."""
    tried = []
    for centre, inside in windows[view.crop.number]:
        by_step = []
        for step_log2 in range(largest + 1):
            reach = _RADIUS + (1 << step_log2)
            wanted = (*(centre - reach).tolist(), *(centre + reach + 1).tolist())
            lattice = view.classify(stage, step_log2, wanted)
            by_step.append(
                [view.scene.interpolate(lattice, view.crop.pixels[inside], s) for s in (0, sharpness)]
            )
        tried.append(np.array(by_step))
    return tried
