import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fernery.evaluation.inspection import area_under_roc, count_pixels, pixel_area_under_roc


def test_areas_are_those_of_scikit_learn():
    generator = np.random.default_rng(0)
    masks = generator.random((3, 20, 30)) < 0.1
    maps = np.float32(generator.normal(masks, 1).clip(0))  # so that many tie at 0
    expected = roc_auc_score(masks.ravel(), maps.ravel())
    assert area_under_roc(maps[~masks], maps[masks]) == pytest.approx(expected)
    assert pixel_area_under_roc(sum(map(count_pixels, maps, masks))) == pytest.approx(expected, abs=1e-3)
    with pytest.raises(ValueError, match="both good and defective"):
        area_under_roc([1], [])
