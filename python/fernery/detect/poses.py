"""In which flipped and turned views each class is learned. A left arrow must not teach a right arrow."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import gradients
from fernery.detect.draft import Draft
from fernery.detect.examples import WindowSource
from fernery.detect.settings import Settings
from fernery.detect.views import Poses
from fernery.parallel import one_library_thread
from fernery.training.views import MIRRORED, VIEWS, viewed

_EXAMPLES, _FEWEST = 60, 12  # of each class
_SIDE, _CELL = 32, 8
_TIGHT = 0.7  # of a box's sides, so that its patch has no surroundings
_SAME = 0.1  # the squared distance within which a copy is the object again
_CUT_OFF = 0.1
_AS_NEAR = 1.3  # times the squared distance between the members of a class
# The most bias (see `_bias`) for each change. People on their heads have 0.08, and on their sides 0.2.
_UPSIDE_DOWN, _SIDEWAYS, _ASKEW = 0.04, 0.09, 0.07

Descriptors = NDArray[np.float32]


def choose_poses(data: WindowSource, draft: Draft, rows: NDArray[np.intp], settings: Settings) -> Poses:
    """From the objects in some rows of the annotations.

    A mirror image is allowed unless it looks like another class. So is a flipped or turned copy, where such
    copies look as natural as held-out objects do. With `any_angle` every turn is, and the windows turn,
    unless upright boxes were drawn around objects that are round or already lie at all angles.
    """
    truth, random = data.truth, np.random.default_rng(0)
    rows = np.concatenate(
        [random.permutation(rows[truth.labels[rows] == c])[:_EXAMPLES] for c in np.unique(truth.labels[rows])]
    )
    labels, places = truth.labels[rows], truth.places()[rows]
    tight, square = _resized(places, np.asarray), _resized(places, lambda sides: sides.max(axis=1)[:, None])
    askew = square + np.array([0, 0, 0, 0, 45])
    patches = data.patches(draft, np.tile(truth.owners()[rows], 3), np.vstack([tight, square, askew]), _SIDE)
    stretched, whole, turned = np.split(patches[..., :-2], 3)
    outlines, looks = (
        [_describe(viewed(some, view)) for view in range(VIEWS)] for some in (stretched, whole)
    )

    present, slanted = np.unique(labels), _describe(turned)
    changes = [looks[2], looks[6], *looks[1::2], slanted]
    biases = np.array(
        [[_bias(copies[labels == c] - looks[0][labels == c]) for copies in changes] for c in present]
    )
    # A few objects measure it roughly, and what one camera sees mostly stands up or lies flat alike.
    known = ~np.isnan(biases[:, 0])
    usual = biases[known].mean(axis=0) if known.any() else np.ones(len(changes))
    shared = (np.where(known[:, None], biases, usual) + usual) / 2

    views, turns = np.zeros((len(truth.classes), VIEWS), bool), np.zeros(len(truth.classes), bool)
    with one_library_thread():
        for label, bias, askew_bias in zip(present, shared, biases[:, -1], strict=True):
            own, mirrors = labels == label, range(MIRRORED, VIEWS if settings.any_angle else MIRRORED + 1)
            if settings.any_angle:
                views[label] = True
                turns[label] = truth.corners is not None or not askew_bias < _ASKEW
            elif settings.turn is not None:
                views[label] = settings.turn
            elif (sideways := bias[2:6].mean() < _SIDEWAYS) or bias[:2].mean() < _UPSIDE_DOWN:
                for view in range(0, VIEWS, 1 if sideways else 2):
                    views[label, view] = not _like_another(outlines[0], outlines[view], own)
            views[label, [0, MIRRORED]] = True
            if (mirror := settings.mirror) is None:
                mirror = not any(_like_another(outlines[0], outlines[view], own) for view in mirrors)
            views[label, MIRRORED:] &= mirror
    # Rare classes lack the cut objects that the common ones show.
    at_edges = float(data.at_edge[~truth.ignored].mean())
    return Poses(views, turns, _CUT_OFF if at_edges >= _CUT_OFF else 0)


def _resized(places: NDArray[np.float64], rule: Any) -> NDArray[np.float64]:
    centres, halves = (places[:, :2] + places[:, 2:4]) / 2, _TIGHT * rule(places[:, 2:4] - places[:, :2]) / 2
    return np.hstack([centres - halves, centres + halves, places[:, 4:]])


def _describe(patches: NDArray[np.uint8]) -> Descriptors:
    """Each patch's HOG, of length 1."""
    rows = np.array([gradients.hog(patch, _CELL).ravel() for patch in patches])
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9), np.float32)


def _bias(changes: Descriptors) -> float:
    """How much of each object's change to its copy is foretold by the other objects' changes.

    It is 0 where the copies are as natural as the objects, 1 where all have one pose, and NaN for too few.
    """
    if len(changes) < _FEWEST:
        return np.nan
    if np.square(changes).sum(axis=1).mean() < _SAME:
        return 0
    others = (changes.sum(axis=0) - changes) / (len(changes) - 1)
    return float((changes * others).sum() / (np.square(changes).sum() + 1e-9))


def _like_another(objects: Descriptors, copies: Descriptors, own: NDArray[np.bool_]) -> bool:
    """Whether a class's copies look like another class.

    That is, clearly more than like their own, and about as much as its members look like each other.
    """
    if own.all():
        return False
    mates = np.where(np.eye(own.sum(), dtype=bool), np.inf, 2 - 2 * objects[own] @ objects[own].T).min(axis=1)
    distances = 2 - 2 * copies[own] @ objects.T
    itself, others = (np.median(distances[:, side].min(axis=1)) for side in (own, ~own))
    return bool(_AS_NEAR * others < itself and others <= _AS_NEAR * np.median(mates) + 1e-4)
