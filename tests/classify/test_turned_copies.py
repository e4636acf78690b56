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


def with_mirrors(seed):
    images = plants(["fern", "flower"] * 4, seed)
    return images + [np.fliplr(image) for image in images], [0, 1] * 8


def test_the_published_method_finds_them_too():
    model = fernery.Classifier("paper", roi=False, augment=False, cues="shape360", tests="learned")
    assert model.fit(*with_mirrors(0)).n_specimens_ <= 8


def test_an_update_remembers_them_and_finds_those_among_its_own_images():
    first = fernery.Classifier(updatable=True, any_angle=False).fit(*with_mirrors(0))
    model = fernery.Classifier.from_archive(first.to_archive())
    assert [model.partial_fit(*with_mirrors(seed)).n_specimens_ for seed in (1, 2)] == [16, 24]
