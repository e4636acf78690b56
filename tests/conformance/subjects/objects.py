import numpy as np

import fernery
from conformance.subject import Subject
from objects.scenes import discs, strokes_on


def tinted(seed):
    return np.uint8(discs(seed)[0][..., None] * [1, 0.8, 0.5])


class Counting(Subject):
    def __init__(self, name, strokes):
        self.name, self.strokes = name, strokes

    def make(self, **params):
        return fernery.ObjectSegmenter(n_trees=4, max_examples=1500, **params)

    def training_inputs(self):
        return [tinted(seed) for seed in range(3)]

    def fit(self, model, inputs):
        maps = [discs(seed)[1] for seed in range(3)]
        if self.strokes:
            return model.fit(inputs, strokes=[strokes_on(numbers, 0) for numbers in maps])
        return model.fit(inputs, maps)

    def test_inputs(self):
        return [tinted(seed) for seed in (100, 101)]

    def answers(self, model, inputs):
        return model.predict(inputs)

    def long_fit(self):
        image, numbers = discs(0, (256, 256), 30)
        fernery.ObjectSegmenter(n_trees=1000, stages=4).fit([image], [numbers])


SUBJECTS = [Counting("object-segmenter", False), Counting("object-segmenter-strokes", True)]
