import numpy as np

import fernery
from classify.scenes import draw_plant
from conformance.subject import Subject

KINDS = ["fern", "flower", "grass"]


def plants(kinds, seed):
    generator = np.random.default_rng(seed)
    return [draw_plant(kind, generator) for kind in kinds]


class ClassifierSubject(Subject):
    def __init__(self, name, **settings):
        self.name, self.settings = name, settings

    def make(self, **params):
        return fernery.Classifier(**self.settings, **params)

    def training_inputs(self):
        return plants(KINDS * 3, 0)

    def fit(self, model, inputs):
        return model.fit(inputs, KINDS * 3)

    def test_inputs(self):
        return plants(KINDS, 1)

    def answers(self, model, inputs):
        return list(zip(*model.assess(inputs), strict=True))

    def labels(self, model, inputs):
        return [[label] for label in model.predict(inputs)]

    def long_fit(self):
        self.make().fit(plants(KINDS * 10, 0) * 100, KINDS * 1000)


SUBJECTS = [
    ClassifierSubject("classifier", updatable=True),
    ClassifierSubject("classifier_roi", roi=True, learner="forest"),
    ClassifierSubject("classifier_any_angle", any_angle=True, size_cue=True),
]
