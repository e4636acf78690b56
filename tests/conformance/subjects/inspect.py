import numpy as np

import fernery
from conformance.subject import Subject
from fernery.inspection.demo import draw_key


def keys(seed, kinds, side=64):
    generator = np.random.default_rng(seed)
    return [draw_key(generator, kind, side)[0] for kind in kinds]


class InspectorSubject(Subject):
    name = "inspector"

    def make(self, **params):
        return fernery.Inspector(align="turn", **params)

    def training_inputs(self):
        return keys(0, ["good"] * 10)

    def fit(self, model, inputs):
        return model.fit(inputs)

    def test_inputs(self):
        return keys(1, ["stain", "good"])

    def answers(self, model, inputs):
        return [(found.score, found.defective, found.map[::8, ::8]) for found in model.predict(inputs)]

    def long_fit(self):
        fernery.Inspector().fit(keys(2, ["good"] * 10, 256) * 2000)


SUBJECTS = [InspectorSubject()]
