"""Holding images out of a trial of the training, and setting each class's scores by what it finds in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

from fernery.boxes import boxes_around, corners_of
from fernery.datasets.annotations import Annotations
from fernery.detect.detections import Detections
from fernery.detect.draft import Draft
from fernery.detect.examples import WindowSource
from fernery.detect.settings import Settings
from fernery.evaluation.detection import DetectionCurve, detection_outcomes
from fernery.io.images import Pixels, map_images
from fernery.parallel import execution, one_library_thread

_HELD_SHARE, _MOST_HELD, _RUNS = 0.2, 120, 4
_RESAMPLES = 50
# The priors' standard deviations: of the gain, of the stages' balance, of the offset, and of a class's own.
_GAIN, _BALANCE, _OFFSET, _CLASS_OFFSET = 0.4, 0.05, 2.0, 1.0


def hold_out(
    truth: Annotations, rows: NDArray[np.intp], seed: int, originals: NDArray[np.intp] | None = None
) -> NDArray[np.bool_]:
    """Which images to hold out, given the rows of the boxes that are learned from.

    Each class, rarest first, gives a fifth of its objects and never more than half. Empty images give theirs.
    They are taken in runs, since neighbours in a folder or a video are often nearly the same.
    A copy goes with the image that `originals` gives for it.
    """
    images = len(truth.starts) - 1
    counts = np.zeros((images, len(truth.classes)), np.int32)
    np.add.at(counts, (truth.owners()[rows], truth.labels[rows]), 1)
    originals = np.arange(images) if originals is None else originals
    counts = np.column_stack([counts, ~counts.any(axis=1)]) * (originals == np.arange(images))[:, None]
    totals, share = counts.sum(axis=0), min(_HELD_SHARE, _MOST_HELD / images)
    runs = np.arange(images) // np.ceil(share * images / _RUNS).astype(int)
    order = np.argsort(np.random.default_rng(seed).random(images)[runs], kind="stable")
    held, given = np.zeros(images, bool), np.zeros_like(totals)
    for kind in np.argsort(totals, kind="stable"):
        for image in order[(counts[order, kind] > 0) & ~held[order]]:
            if given[kind] >= share * totals[kind]:
                break
            if (2 * (given + counts[image]) <= totals).all():
                held[image] = True
                given += counts[image]
    return held[originals]


@dataclass(frozen=True)
class Trial:
    """What a draft found in the held-out images: a row for each detection that counts."""

    images: NDArray[np.intp]  # positions among the held-out ones
    labels: NDArray[np.int32]
    opinions: NDArray[np.float64]  # the scan's log odds, and the verifier's or 0
    hits: NDArray[np.bool_]
    objects: NDArray[np.intp]  # images × classes

    @classmethod
    def of(cls, draft: Draft, data: WindowSource, settings: Settings) -> "Trial":
        truth, held = data.truth, np.flatnonzero(data.held_out & data.copies.is_original)
        images = [data.images[index] for index in held.tolist()]
        results = list(map_images(partial(_search, draft), images, n_jobs=data.n_jobs, stage="validating"))
        found = [
            Detections(boxes_around(corners).astype(np.float32), opinions.sum(axis=1), labels, None, corners)
            for places, labels, opinions in results
            for corners in [corners_of(places[:, :4], places[:, 4]).astype(np.float32)]
        ]
        own = truth.of_images(held, turned="angles" in draft.archive)
        hits, counted = detection_outcomes(found, own)
        objects = np.zeros((len(held), len(truth.classes)), np.intp)
        np.add.at(objects, (own.owners(), own.labels), ~own.ignored)
        places, labels, opinions = map(np.concatenate, zip(*results, strict=True))
        owners, copies = np.repeat(np.arange(len(held)), list(map(len, found))), counted.astype(int)
        empty = np.diff(own.starts) == 0
        if empty.any() and not data.is_complete(settings):
            # A stray detection may be an object that nobody boxed, so those in empty images stand for all.
            far = np.concatenate(
                [data.far_from_boxes(i, one[0]) for i, one in zip(held.tolist(), results, strict=True)]
            )
            copies[far & ~hits] = (empty[owners] * round(1 / empty.mean()))[far & ~hits]
        rows = np.arange(len(places)).repeat(copies)
        return cls(owners[rows], labels[rows], opinions[rows, :2].astype(float), hits[rows], objects)

    def average_precision(self, copies: NDArray[Any] | None = None) -> float:
        """The mean over the classes, if there were so many copies of each image."""
        copies = np.ones(len(self.objects), int) if copies is None else copies
        scores, objects = self.opinions.sum(axis=1), copies @ self.objects
        order = np.argsort(-scores, kind="stable")
        order = order.repeat(copies[self.images[order]])
        curves = [
            DetectionCurve.of(self.hits[own], scores[own], objects[label], len(copies))
            for label in np.flatnonzero(objects)
            for own in [order[self.labels[order] == label]]
        ]
        return float(np.mean([curve.average_precision for curve in curves]))

    def expectation(self) -> Sequence[float]:
        """(the average precision, its standard error, the number of objects)."""
        boxed, random = self.objects.sum(axis=1) > 0, np.random.default_rng(0)
        draws = random.multinomial(len(boxed), np.full(len(boxed), 1 / len(boxed)), _RESAMPLES)
        spread = np.std([self.average_precision(copies) for copies in draws if copies[boxed].any()])
        # Resampling sees no error in one image, or in a few objects that were all found.
        mean, count = self.average_precision(), int(self.objects.sum())
        share = (mean * count + 1) / (count + 2)
        return mean, max(float(spread), (share * (1 - share) / (count + 2)) ** 0.5), count

    def calibration(self) -> NDArray[np.float32]:
        """For each class, the weights of the scan, the verifier and a structure stage, and an offset.

        Logistic regression gives each detection's chance of being right, and its priors keep the stages' own
        scales where there is little to go on. F1 is then highest if those are kept whose chance is over half
        of that F1, so that chance is moved to 0.5.
        """
        scan, verifier = self.opinions.T
        classes, verified = self.objects.shape[1], bool(verifier.any())
        shared = np.column_stack([scan + verifier, (scan - verifier) * verified, np.ones(len(scan))])
        means = np.array([0.6 if verified else 1, 0, 0, *[0] * classes])
        spreads = np.array([_GAIN, _BALANCE, _OFFSET, *[_CLASS_OFFSET] * classes])

        def log_odds(weights: NDArray[Any]) -> NDArray[Any]:
            return np.asarray(shared @ weights[:3] + weights[3:][self.labels])

        def loss(weights: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            scores, strays = log_odds(weights), (weights - means) / spreads
            errors = expit(scores) - self.hits
            slopes = np.concatenate([errors @ shared, np.bincount(self.labels, errors, classes)])
            return np.logaddexp(
                0, scores
            ).sum() - scores @ self.hits + strays @ strays / 2, slopes + strays / spreads

        bounds = [(0.2, None), (-0.15, 0.15), *[(None, None)] * (1 + classes)]
        with one_library_thread():
            weights = minimize(loss, means, jac=True, method="L-BFGS-B", bounds=bounds).x
            chances = np.sort(expit(log_odds(weights)))[::-1]
        f1 = 2 * chances.cumsum() / (np.arange(1, len(chances) + 1) + self.objects.sum())
        gain, balance, offset = weights[:3]
        rows = np.tile([gain + balance, gain - balance, gain, 0], (classes, 1))
        rows[:, 3] = offset + weights[3:] - logit(np.clip(f1.max(initial=0), 0.3, 1) / 2)
        return rows.astype(np.float32)


def _search(draft: Draft, pixels: Pixels) -> tuple[NDArray[Any], ...]:
    return draft.native.search(pixels, execution(1))
