import numpy as np
import pytest

import fernery
from classify.scenes import plants


@pytest.mark.parametrize("views", [[np.fliplr], [np.rot90, np.flipud, lambda image: np.rot90(image, 3)]])
def test_mirrored_and_turned_copies_are_one_specimen_with_their_original(views):
    images = plants(["fern", "flower"] * 5, 0)
    labels = np.arange(len(images)) % 2
    copies = [view(image) for view in views for image in images]
    model = fernery.Classifier(any_angle=False).fit(images + copies, np.tile(labels, len(views) + 1))
    assert model.n_specimens_ == len(images)
