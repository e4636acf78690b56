"""Training the default segmenter: the pixel stages, then each class's extent."""

import numpy as np

from fernery._core import Archive
from fernery.segment.rare_classes import fit_extents
from fernery.training.pixels.examples import Examples
from fernery.training.pixels.recipe import Recipe, train_stages

__all__ = ["Recipe", "train"]


def train(examples: Examples, recipe: Recipe, seed: int, n_jobs: int | None) -> Archive:
    trained = train_stages(examples, recipe, seed, n_jobs)
    extents, archive = fit_extents(examples, trained), trained.archive
    biases = f"stage{archive['stages'] - 1}/biases"
    archive[biases] = (archive[biases] + np.log(extents.factors)).astype(np.float32)
    archive["classes/shares"] = extents.shares.astype(np.float32)
    archive["smallest"], archive["held_out/confusion"] = (
        extents.smallest,
        extents.confusion.astype(np.float32),
    )
    return archive
