"""Generated plain parts, and conveyor belts of them whose true poses are known."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Cover = NDArray[np.float32]

_FINER = 4


class Placed(NamedTuple):
    """Where the middle of a part's picture lies, how far it is turned clockwise, and its size."""

    name: str
    x: float
    y: float
    angle: float
    scale: float = 1


def disc(x: float, y: float, radius: float, teeth: int = 0, depth: float = 0) -> NDArray[np.float64]:
    """The corners of a disc, or of a gear."""
    turn = np.linspace(0, 2 * np.pi, 720, endpoint=False)
    radii = radius + depth / 2 * np.clip(3 * np.cos(teeth * turn), -1, 1)
    return np.stack([x + radii * np.cos(turn), y + radii * np.sin(turn)], axis=1)


def block(x0: float, y0: float, x1: float, y1: float) -> NDArray[np.float64]:
    """The corners of a rectangle."""
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)


def cut_part(solids: Sequence[ArrayLike], holes: Sequence[ArrayLike] = (), side: int = 150) -> Cover:
    """The share of each pixel of a square that some polygons, given about its middle, cover."""
    canvas = np.zeros((side * _FINER, side * _FINER), np.uint8)
    for polygons, value in (solids, 255), (holes, 0):
        for polygon in polygons:
            corners = (np.asarray(polygon) + side / 2) * _FINER - 0.5
            cv2.fillPoly(canvas, [np.rint(corners * 16).astype(np.int32)], [value], shift=4)
    return np.asarray(cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA) / 255, np.float32)


def catalogue() -> dict[str, Cover]:
    """Parts that no turn leaves unchanged, though the last two have only a keyway to show it."""
    bolts = [disc(x, y, 5) for x, y in [(34, 0), (0, 34), (-34, 0), (0, -34)]]
    return {
        "tee": cut_part(
            [block(-52, -40, 52, -14), block(-13, -14, 13, 48)], [disc(-38, -27, 6), disc(0, 34, 6)]
        ),
        "link": cut_part([block(-52, -13, 52, 13)], [disc(-38, 0, 6), disc(10, 0, 6)]),
        "spanner": cut_part(
            [disc(-42, 0, 21), block(-42, -7, 50, 7), disc(50, 0, 12)],
            [block(-66, -9, -40, 9), disc(50, 0, 6)],
        ),
        "clip": cut_part(
            [block(-48, -22, 48, 22)],
            [block(-44, -18, 30, 18), block(34, -18, 50, 18), block(-10, 0, 20, 30)],
        ),
        "flange": cut_part([disc(0, 0, 46)], [disc(0, 0, 15), block(10, -4, 21, 4), *bolts]),
        "sprocket": cut_part([disc(0, 0, 50, 19, 8)], [disc(0, 0, 13), block(-3, 8, 3, 19)]),
    }


def picture_of(cover: Cover, ground: float = 70, tone: float = 190) -> NDArray[np.uint8]:
    """A part alone, as a reference."""
    return np.rint(ground + (tone - ground) * cover).astype(np.uint8)


def moved(picture: NDArray[np.float32], place: Placed, size: tuple[int, int]) -> NDArray[np.float32]:
    """A part's picture at its place in a scene of (width, height)."""
    middle = (np.array(picture.shape[1::-1]) - 1) / 2
    motion = cv2.getRotationMatrix2D(middle.tolist(), -place.angle, place.scale)
    motion[:, 2] += (place.x, place.y) - middle
    return np.asarray(cv2.warpAffine(picture, motion, size), np.float32)


def belt(
    parts: Mapping[str, Cover],
    seed: int,
    *,
    count: int = 10,
    size: tuple[int, int] = (640, 480),
    ground: float = 70,
    tones: tuple[float, float] = (160, 215),
    scales: tuple[float, float] = (1, 1),
    overlap: float = 0.05,
) -> tuple[NDArray[np.uint8], list[Placed]]:
    """A grey scene under uneven light, with up to `count` parts, each covering a little of others."""
    random, names = np.random.default_rng(seed), list(parts)
    grain = random.normal(0, 20, size[::-1]).astype(np.float32)
    scene, taken = ground + cv2.GaussianBlur(grain, (0, 0), 1.5), np.zeros_like(grain)
    placed: list[Placed] = []
    for _ in range(20 * count):
        name, scale = names[random.integers(len(names))], random.uniform(*scales)
        reach = min(0.46 * scale * max(parts[name].shape), min(size) / 2)
        x, y = random.uniform(reach, np.subtract(size, reach))
        place = Placed(name, x, y, random.uniform(0, 360), scale)
        cover = moved(parts[name], place, size)
        if np.vdot(cover, taken) <= overlap * cover.sum():
            scene, taken = scene + cover * (random.uniform(*tones) - scene), np.maximum(taken, cover)
            placed.append(place)
        if len(placed) == count:
            break
    light = np.linspace(random.uniform(0.75, 1.1), random.uniform(0.75, 1.1), size[1])[:, None]
    scene = cv2.GaussianBlur(scene * light, (0, 0), 0.7) + random.normal(0, 4, grain.shape)
    return scene.clip(0, 255).astype(np.uint8), placed
