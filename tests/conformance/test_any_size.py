"""An image of any size gets an answer, or an error that gives its size."""

import numpy as np
import pytest

from conformance.checks import in_forked_child, peak_memory_under
from conformance.conftest import fit_once

QUICK_AT_64_MEGAPIXELS = {"classifier", "detector"}


def answer_or_sized_error(fitted, image):
    try:
        outcome = fitted.answers([image])
    except ValueError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert fitted.subject.fixed_size, outcome
        assert str(image.shape[1]) in outcome
    else:
        assert len(outcome) == 1


@pytest.mark.parametrize("shape", [(1, 1), (16, 193), (193, 16), (1, 3001), (3001, 2)], ids=str)
@pytest.mark.parametrize("spread", [1, 256], ids=["blank", "noise"])
def test_small_and_thin_images(on_images, shape, spread):
    image = np.random.default_rng(0).integers(0, spread, (*shape, 3), np.uint8)
    in_forked_child(lambda say: answer_or_sized_error(on_images, image))


@pytest.mark.parametrize("shape", [(0, 5, 3), (2, 8, 8, 8, 3)], ids=str)
def test_a_wrong_shape_is_refused(on_images, shape):
    if on_images.subject.takes_volumes and len(shape) > 3:
        pytest.skip("it is the shape of a volume")
    with pytest.raises(ValueError, match="shape"):
        on_images.answers([np.zeros(shape, np.uint8)])


def test_an_image_past_the_limit_is_refused_with_its_size(on_images):
    def check(say):
        with pytest.raises(ValueError, match="40000"):
            on_images.answers([np.broadcast_to(np.uint8(0), (40000, 40000, 3))])

    in_forked_child(check, seconds=30)


def test_64_megapixels_take_bounded_memory(subject, fits, request):
    if not subject.takes_images:
        pytest.skip("it takes no images")
    if subject.name not in QUICK_AT_64_MEGAPIXELS and not request.config.getoption("--slow"):
        pytest.skip("slow: pass --slow to run it")
    on_images = fit_once(subject, fits)

    def check(say):
        tile = on_images.inputs[0]
        image = np.pad(tile, [(0, 8000 - tile.shape[0]), (0, 8000 - tile.shape[1]), (0, 0)], "wrap")
        with peak_memory_under(2**30 + 8 * 8000**2):  # the last for a map of labels
            answer_or_sized_error(on_images, image)

    in_forked_child(check, seconds=900)
