import numpy as np

import fernery
from conformance.subject import Subject
from fernery.detect.demo import draw_scene


def scenes(seed, count):
    generator = np.random.default_rng(seed)
    return list(zip(*(draw_scene(generator, (88, 64), (20, 24)) for _ in range(count)), strict=True))


class DetectorSubject(Subject):
    def __init__(self, name, **settings):
        self.name, self.settings = name, settings

    def make(self, **params):
        return fernery.Detector(**self.settings, **params)

    def training_inputs(self):
        return list(scenes(0, 3)[0])

    def fit(self, model, inputs):
        _, boxes, labels = scenes(0, 3)
        snails = [own[np.equal(names, "snail")][:1] for own, names in zip(boxes, labels, strict=True)]
        return model.fit(inputs, snails, ["snail"] * 3)

    def test_inputs(self):
        return list(scenes(0, 2)[0])

    def answers(self, model, inputs):
        # Rounding may swap two boxes of nearly one score, so only the best is compared.
        return [(found.boxes[:1], found.scores[:1], found.labels[:1]) for found in model.predict(inputs)]

    def long_fit(self):
        images, boxes, _ = scenes(1, 10)
        self.make().set_params(n_estimators=16_384, depth=4, parts=8).fit(images * 8, boxes * 8)


SUBJECTS = [
    DetectorSubject("detector", n_estimators=32),
    DetectorSubject("detector_bayes", method="bayes", n_estimators=32, bits=6),
    DetectorSubject("detector_structure", method="structure", parts=2),
    DetectorSubject("detector_rescoring", rescore=True, n_estimators=16, parts=1, kernel="polynomial"),
    DetectorSubject("detector_turned", any_angle=True, verify=True, n_estimators=16),
]
