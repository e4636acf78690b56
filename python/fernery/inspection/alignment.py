"""Whether aligning makes good images agree, and the template and limits that do it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from fernery._core import Archive
from fernery._core import inspect as _native

Planes = NDArray[np.float32]
Poses = NDArray[np.float64]
"""(n, 3): x and y in a thumbnail's pixels, and radians."""

# A freer motion must leave no more than a share of the disagreement, less a little. It must also leave less
# than unrelated images do, when each is given its best pose.
_SHARE_LEFT, _SLIGHT, _BY_CHANCE = 0.75, 0.02, 0.5
_SMALL_TURN = np.radians(15)
_REFERENCES = 3


@dataclass(frozen=True)
class _Trial:
    motion: str
    poses: Poses
    disagreement: float


def learn_aligner(thumbnails: Planes, motions: Sequence[str]) -> tuple[str, Archive | None]:
    """(the simplest of the motions that makes the thumbnails agree, the core's Aligner for it or None)."""
    if "none" in motions and (len(motions) == 1 or _repeats(thumbnails)):
        return "none", None
    best = _try(thumbnails, motions[0])
    for motion in motions[1:]:
        trial = _try(thumbnails, motion)
        if trial.disagreement < min(_SHARE_LEFT * best.disagreement - _SLIGHT, _BY_CHANCE):
            best = trial
    if best.motion == "none":
        return "none", None
    template = _template(thumbnails, best.poses)
    poses = _locate(thumbnails, template, best.motion)
    return best.motion, _aligner(template, _limits(poses, template.shape))


def _try(thumbnails: Planes, motion: str) -> _Trial:
    """Aligns to each of a few images, since any one may be defective, and then to the best result's mean."""
    if motion == "none":
        return _judged(thumbnails, motion, np.zeros((len(thumbnails), 3)))
    few = thumbnails[:10]
    references = [_centred(each) if motion == "turn" else each for each in few[:_REFERENCES]]
    first = min(
        (_judged(few, motion, _locate(few, reference, motion)) for reference in references),
        key=lambda trial: trial.disagreement,
    )
    poses = _locate(thumbnails, _template(few, first.poses), motion)
    if motion == "shift":  # the part rests where it usually lies, so that little of an image leaves the frame
        poses = _relative_to(poses, np.median(poses, axis=0))
    return _judged(thumbnails, motion, poses)


def _judged(thumbnails: Planes, motion: str, poses: Poses) -> _Trial:
    """Disagreement is 1 less the median correlation of an image's detail with the sum of the others'."""
    details = np.array([_detail(each).ravel() for each in _at_rest(thumbnails, poses)])
    others = details.sum(axis=0) - details
    lengths = np.linalg.norm(details, axis=1) * np.linalg.norm(others, axis=1)
    correlations = (details * others).sum(axis=1) / (lengths + 1e-6)
    return _Trial(motion, poses, 1 - float(np.median(correlations)))


def _detail(plane: Planes) -> Planes:
    detail: Planes = gaussian_filter(plane, 0.7) - gaussian_filter(plane, 5, truncate=2.5)
    return detail


def _at_rest(thumbnails: Planes, poses: Poses) -> list[Planes]:
    return [_native.bring_to_rest(each, pose) for each, pose in zip(thumbnails, poses, strict=True)]


def _template(thumbnails: Planes, poses: Poses) -> Planes:
    mean: Planes = np.mean(_at_rest(thumbnails, poses), axis=0, dtype=np.float32)
    return mean


def _centred(thumbnail: Planes) -> Planes:
    """With the middle of its detail at the centre, about which the search turns it."""
    energy = _detail(thumbnail) ** 2 + 1e-6
    x, y = (
        np.average(np.arange(len(sums)) - (len(sums) - 1) / 2, weights=sums)
        for sums in (energy.sum(0), energy.sum(1))
    )
    return _native.bring_to_rest(thumbnail, (x, y, 0))


def _relative_to(poses: Poses, origin: Poses) -> Poses:
    turns = poses[:, 2] - origin[2]
    offsets = complex(*origin[:2]) * np.exp(1j * turns)
    return np.column_stack([poses[:, 0] - offsets.real, poses[:, 1] - offsets.imag, turns])


def _widest(shape: tuple[int, ...], turn: float) -> Poses:
    most = np.array([shape[1] / 2, shape[0] / 2, turn])
    return np.array([-most, most])


def _aligner(template: Planes, limits: Poses) -> Archive:
    archive = Archive()
    archive["template"], archive["limits"] = template, limits.astype(np.float32)
    return archive


def _locate(thumbnails: Planes, template: Planes, motion: str) -> Poses:
    limits = _widest(template.shape, np.pi if motion == "turn" else _SMALL_TURN)
    aligner = _native.Aligner(_aligner(template, limits), *template.shape[::-1])
    return np.array([aligner.locate(each) for each in thumbnails])


def _limits(poses: Poses, shape: tuple[int, ...]) -> Poses:
    """Somewhat past the poses seen, leaving out the most extreme, which may be of misplaced parts."""
    low, high = np.quantile(poses, [0.1, 0.9], axis=0)
    margin = (high - low) * (0.6 + 4 / len(poses)) + [2, 2, np.radians(2)]
    widest = _widest(shape, np.pi)
    limits: Poses = np.clip([low - margin, high + margin], *widest)
    if limits[1, 2] - limits[0, 2] > np.pi:
        limits[:, 2] = widest[:, 2]
    return limits


def _repeats(thumbnails: Planes) -> bool:
    """Whether the images show a pattern, such as a weave, that fills them and matches itself far away.

    It would align in many ways, each of which moves a strip of the image out of the frame.
    """
    height, width = thumbnails.shape[1:]
    details = np.array([_detail(each) for each in thumbnails[:5]])
    energy = (details**2).mean(axis=0)
    if energy[height // 6 : -height // 6, width // 6 : -width // 6].mean() > 1.5 * energy.mean():
        return False
    spectra = np.abs(np.fft.rfft2(details, (2 * height, 2 * width))) ** 2
    sums = np.fft.irfft2(spectra / (spectra.sum(axis=(1, 2), keepdims=True) + 1e-9))
    down, across = (np.abs(np.fft.fftfreq(2 * side, 0.5)) for side in (height, width))  # in sides
    farther = np.maximum.outer(down, across)
    far = (farther > 0.1) & (farther < 0.4)
    matches = sums[:, far] / np.outer(1 - down, 1 - across)[far]
    return bool(np.median(matches.max(axis=1) / (sums[:, 0, 0] + 1e-20)) > 0.7)
