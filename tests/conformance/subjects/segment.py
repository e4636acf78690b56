import numpy as np

import fernery
from conformance.subject import Subject


def scene(seed, size=(56, 72)):
    """A disc of one of two colours and textures, on a noisy ground."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(size)
    label = 1 + seed % 2
    mask = label * (np.hypot(y - rng.uniform(20, 36), x - rng.uniform(20, 52)) < 17).astype(np.uint8)
    colours = np.array([[90, 110, 90], [190, 100, 80], [90, 100, 200]])
    stripes = 30 * np.sin(x if label == 1 else y) * (mask > 0)
    image = colours[mask] + stripes[..., None] + rng.normal(0, 15, (*size, 3))
    return image.clip(0, 255).astype(np.uint8), mask


class Segmenting(Subject):
    def __init__(self, name, count, **settings):
        self.name, self.count, self.settings = name, count, settings

    def make(self, **params):
        return fernery.Segmenter(n_trees=4, max_examples=1500, **self.settings, **params)

    def training_inputs(self):
        return [scene(seed)[0] for seed in range(self.count)]

    def fit(self, model, inputs):
        return model.fit(inputs, [scene(seed)[1] for seed in range(self.count)])

    def test_inputs(self):
        return [scene(seed)[0] for seed in (100, 101)]

    def answers(self, model, inputs):
        return list(zip(model.predict(inputs), model.predict_proba(inputs), strict=True))

    def long_fit(self):
        rng = np.random.default_rng(0)
        image, mask = rng.integers(256, size=(300, 300, 3), dtype=np.uint8), rng.integers(3, size=(300, 300))
        fernery.Segmenter(self.settings.get("preset", "default"), n_trees=1000).fit([image], [mask])


class Painting(Segmenting):
    def fit(self, model, inputs):
        rows = np.arange(56)[:, None] % 9 == 0
        return model.fit(inputs, strokes=[(scene(seed)[1] + 1) * rows for seed in range(self.count)])


class Stacking(Segmenting):
    """Trained on volumes whose slices are all one picture. It takes a picture as a volume of one slice."""

    takes_volumes = True

    def fit(self, model, inputs):
        return model.fit([[own] * 3 for own in inputs], [[scene(seed)[1]] * 3 for seed in range(self.count)])


SUBJECTS = [
    Stacking("segmenter-volumes", 2, volumes=True, stages=2),
    Painting("segmenter-strokes", 2, class_weight={2: 1.5}),
    Segmenting("segmenter", 8, stages=2, step=2, prior=True),
    Segmenting("segmenter-paper", 2, preset="paper", patch_size=7),
]
