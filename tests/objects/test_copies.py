import numpy as np
import pytest

from fernery.datasets.object_maps import pair_objects
from fernery.objects.copies import deal_with_copies, make_copies
from fernery.objects.zones import VOID, zoned_pairs
from fernery.training.pixels.examples import draw_examples
from objects.scenes import discs


@pytest.mark.parametrize(("count", "repeats"), [(1, (4, 14)), (8, (1, 1))])
def test_a_copy_shows_its_original_and_is_held_out_with_it(count, repeats):
    images, maps = zip(
        *([np.tile(own, repeats) for own in discs(seed)] for seed in range(count)), strict=True
    )
    objects = pair_objects(images, maps)
    copies = make_copies(objects, 0, 1)
    pairs = [zoned_pairs(2, 100, own)[0] for own in (*objects, *(copy.objects for copy in copies))]
    examples = draw_examples(pairs, VOID, 20_000, 0, 1)
    folds = deal_with_copies(examples, copies)
    assert len(np.unique(folds.of_examples)) == 4
    for number, copy in enumerate(copies, count):
        own, (pixels, numbers) = slice(*examples.starts[number : number + 2]), copy.objects.read()
        y, x = examples.pixels[own].T[::-1]
        places = np.minimum(
            copy.corner + np.int64((np.c_[y, x] + 0.5) / copy.zoom), np.subtract(maps[0].shape, 1)
        )
        assert (pixels.dtype, max(pixels.shape) <= 768) == (np.uint8, True)
        assert np.mean((numbers[y, x] > 0) == (maps[copy.source][*places.T] > 0)) > 0.9
        shown = folds.of_blocks[copy.source][*places.T // 64]
        assert np.mean(folds.of_examples[own] == shown) > (0.99 if folds.by_image else 0.45)
