import numpy as np

import fernery
from conformance.subject import Subject
from fernery.datasets.posters import camera, photograph, poster


class Planar(Subject):
    name = "planar_target"

    def make(self, **params):
        return fernery.PlanarTarget(views=100, ferns=12, bits=10, **params)

    def training_inputs(self):
        return [poster(0, 160, 120)]

    def fit(self, model, inputs):
        return model.fit(inputs[0])

    def test_inputs(self):
        reference, wall = poster(0, 160, 120), poster(1, 240, 200)
        return [photograph(reference, camera(reference, (120, 100), 1, turn, 20), wall) for turn in (20, 200)]

    def answers(self, model, inputs):
        return [pose and (pose.corners, pose.homography[:2, :2]) for pose in model.predict(inputs)]

    def long_fit(self):
        fernery.PlanarTarget(views=20000).fit(poster(0, 640, 480))


def patches(shift):
    picture = poster(0)
    return [
        picture[y : y + 32, x + shift : x + shift + 32] for y in (20, 90, 160) for x in range(100, 108, 2)
    ]


class Patches(Subject):
    name = "patch_ferns"
    scale_free = True

    def make(self, **params):
        return fernery.PatchFerns(ferns=20, bits=6, **params)

    def training_inputs(self):
        return patches(0)

    def fit(self, model, inputs):
        return model.fit(inputs, np.repeat(["top", "middle", "bottom"], 4))

    def test_inputs(self):
        return patches(1)[::4]

    def answers(self, model, inputs):
        return list(zip(model.predict(inputs), model.predict_proba(inputs), strict=True))

    def long_fit(self):
        fernery.PatchFerns().fit([poster(0)] * 100_000, np.arange(100_000) % 2)


SUBJECTS = [Planar(), Patches()]
