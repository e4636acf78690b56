import numpy as np

import fernery
from conformance.subject import Subject
from fernery.datasets.parts import belt, catalogue, picture_of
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


class Part(Planar):
    name = "planar_part"
    cover = catalogue()["tee"][20:130, 15:135]

    def make(self, **params):
        return fernery.PlanarTarget(motion="rigid", **params)

    def training_inputs(self):
        return [np.dstack([picture_of(self.cover)] * 3)]

    def fit(self, model, inputs):
        return model.fit(inputs[0], self.cover > 0.5)

    def test_inputs(self):
        return [
            np.dstack([belt({"tee": self.cover}, seed, count=2, size=(260, 200))[0]] * 3) for seed in (0, 1)
        ]

    def answers(self, model, inputs):
        return [np.array(sorted(tuple(pose.centre) for pose in poses)) for poses in model.predict_all(inputs)]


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


SUBJECTS = [Planar(), Part(), Patches()]
