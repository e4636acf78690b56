"""Each kind of model's answers, as the data of layers."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import fernery
from fernery.napari.answers import answer
from painting.scenes import discs

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_labels_are_the_models_own_on_each_page():
    model, picture = fernery.load(FIXTURES / "segmenter.fern"), np.dstack([discs()] * 3)
    stack = np.stack([picture, picture[::-1]])
    ((labels, _, kind),) = answer(model, stack, stack.shape[:3], (1, 1, 1)).layers
    assert kind == "labels"
    np.testing.assert_array_equal(labels, model.predict(list(stack)))


def test_boxes_lie_on_their_pixels_and_pages():
    found = [
        fernery.Detections(np.float32([[2, 4, 10, 7]] * n).reshape(-1, 4), [0.5] * n, ["a"] * n)
        for n in (0, 1)
    ]
    model = SimpleNamespace(kind="detector", predict=lambda images: found)
    (((outline,), look, _),) = answer(model, np.zeros((2, 9, 12)), (2, 9, 12), (1, 1, 1)).layers
    assert outline.tolist() == [[1, 3.5, 1.5], [1, 3.5, 9.5], [1, 6.5, 9.5], [1, 6.5, 1.5]]
    assert look["features"] == {"text": ["a 0.50"]}


def test_a_model_of_tables_is_refused():
    with pytest.raises(ValueError, match="does not take whole pictures"):
        answer(fernery.load(FIXTURES / "forest.fern"), discs(), discs().shape, (1, 1))
