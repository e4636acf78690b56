"""Decides whether a classifier may also look at the middle of an image, closer up.

That helps with objects seen smaller than in training. It harms where the evidence may lie near the edge, or
where size tells the classes apart, so it is tried on held-out training images first.
"""

import numpy as np

from fernery._core.classify import blend_zooms, zoom_windows
from fernery.classify.labelled_set import LabelledSet
from fernery.classify.score_learner import standardiser
from fernery.parallel import one_library_thread
from fernery.training.calibration import held_out_loss
from fernery.training.descriptions import Descriptions
from fernery.training.ridge import Ridge, RidgeClassifier, gram

_MOST_IMAGES, _MOST_CLASSES, _FOLDS = 200, 16, 12
_TOLERATED_SHARE, _TOLERATED_LOSS = 0.1, 0.01


def zooms_do_no_harm(examples: LabelledSet, whole: RidgeClassifier) -> bool:
    chosen, few = examples.sample(_MOST_IMAGES, _MOST_CLASSES)
    labels = few.labels
    closer = np.array(zoom_windows()[1:])
    pieces = examples.each(
        lambda i: examples.describer(examples.describer.read(examples.images[i]), closer), "zooming", chosen
    )
    zoomed = Descriptions.collect(pieces, len(chosen) * len(closer), whole.rows.parts)
    among = whole.kernel[np.ix_(chosen, chosen)]
    across = gram(zoomed, whole.rows.take(chosen), whole.weights, examples.n_jobs).reshape(
        len(chosen), len(closer), -1
    )
    views = np.concatenate([among[:, None], across], axis=1)

    ridge = Ridge(among, few.targets, at_zero=0)
    scores = np.empty((*views.shape[:2], few.n_classes))
    with one_library_thread():
        for fold in few.folds(_FOLDS):
            coefficients, biases = ridge.solution(without=fold)
            scores[fold] = views[fold] @ coefficients + biases
    means, gains = standardiser(scores[:, 0], labels)
    standard = (scores - means) * gains
    blended = np.array([blend_zooms(image.ravel().tolist()) for image in standard])
    return (
        held_out_loss(blended, labels)
        <= (1 + _TOLERATED_SHARE) * held_out_loss(standard[:, 0], labels) + _TOLERATED_LOSS
    )
