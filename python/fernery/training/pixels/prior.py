"""Training the image-level prior: ridge regression from Fisher vectors to the classes in a picture.

One fit says which classes the whole picture holds, and another each class's share of a bell-shaped window, on
a grid of windows. Every image also gets the scores of a fit that left all its windows out.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive, PixelRange
from fernery._core import segment_training as native
from fernery._core.describe import LinearMap
from fernery.io.images import ImageLike, map_images, read_image
from fernery.training import ridge, vocabularies
from fernery.training.descriptions import Describer, Descriptions
from fernery.training.folds import Rows
from fernery.training.pixels.examples import Examples, Scaler
from fernery.training.quantising import Floats, linear_map

_ORDERLESS = (vocabularies.Pool(1, 0.236, 1),)  # a window is 4.2 deviations wide
_CUES = (
    replace(vocabularies.SHAPE, pools=_ORDERLESS),
    replace(vocabularies.COLOUR, pools=_ORDERLESS, words=64),
)
_WINDOW_CELLS = 2.0  # a window's side, in cells of the grid
_MOST_ROWS = 7200  # the fit takes time as their cube
_LEAST_SIDE, _MOST_SIDE = 3, 6
_GAIN = 5  # from shares to roughly the scale of log odds
# The colour cue's share of the kernel, and the regulariser.
_LOCAL, _WHOLE = (0.3, 0.3), (0.2, 0.03)


@dataclass(frozen=True)
class _Normalised:
    """Stands for an image's normalised bytes, which are made only when it is read."""

    image: ImageLike
    scaler: Scaler

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[np.uint8]:
        pixels = read_image(self.image)
        return native.scale_to_bytes(pixels, self.scaler(pixels))


def train_prior(
    examples: Examples, effort: int, seed: int, n_jobs: int | None
) -> tuple[Archive, dict[int, NDArray[np.float32]]]:
    """The core's Prior, and for each labelled image its held-out side × side × classes × terms scores."""
    images: list[Any] = [pair.image for pair in examples.pairs]
    pixel_range, most = PixelRange.read(examples.scaler.archive, "range"), int(_MOST_ROWS * effort**0.5)
    if examples.scaler.normalises:
        images, pixel_range = [_Normalised(image, examples.scaler) for image in images], PixelRange()
    labelled = np.random.default_rng(seed).permutation(np.flatnonzero(np.diff(examples.starts)))
    fitted, spare = map(np.sort, np.split(labelled, [most // _LEAST_SIDE**2]))
    side = min(_MOST_SIDE, int(np.sqrt(most / len(fitted))))
    windows, count = _windows(side), examples.class_count
    describer = Describer(vocabularies.learn_describer(images, pixel_range, _CUES, n_jobs, seed))
    describe = partial(
        map_images, partial(describer, windows=windows), images, n_jobs=n_jobs, stage="describing"
    )
    rows = Descriptions.collect(describe(only=fitted), len(fitted) * len(windows), describer.native.parts)

    is_whole = np.arange(len(rows.bytes)) % len(windows) == side**2
    shares = np.stack([_shares(examples, source, windows[:-1]) for source in fitted])
    originals, present = examples.copies.originals[fitted], examples.areas[fitted, None] > 0
    local = _fit(rows.take(~is_whole), shares, originals, *_LOCAL, n_jobs)
    whole = _fit(rows.take(is_whole), present.astype(np.float32), originals, *_WHOLE, n_jobs)
    weights, biases = (np.concatenate(pair) for pair in zip(local[:2], whole[:2], strict=True))
    archive, scores = Archive(), linear_map(weights, biases, rows.parts)
    archive.put_section("describer", describer.archive)
    archive.put_section("scores", scores)
    archive["side"], archive["windows"] = np.int32(side), windows
    archive["longest"] = np.int32(np.max(examples.shapes))

    terms = {int(source): _terms(a, b, side) for source, a, b in zip(fitted, local[2], whole[2], strict=True)}
    scorer = LinearMap(scores, rows.parts)
    for source, described in zip(spare, describe(only=spare), strict=True):
        found = scorer.apply(described)
        terms[int(source)] = _terms(found[:-1, :count], found[-1, count:], side)
    return archive, terms


def _windows(side: int) -> NDArray[np.float32]:
    """The grid's windows, then one so wide that it weighs the whole picture almost evenly."""
    centres = (np.indices((side, side))[::-1].reshape(2, -1).T + 0.5) / side
    half = _WINDOW_CELLS / side / 2
    return np.vstack([np.hstack([centres - half, centres + half]), [-0.75, -0.75, 1.75, 1.75]]).astype(
        np.float32
    )


def _shares(examples: Examples, source: int, windows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Windows × classes shares of the weighted area, estimated from the image's examples."""
    own = slice(examples.starts[source], examples.starts[source + 1])
    classes, (height, width) = examples.classes[own], examples.shapes[source]
    areas = examples.areas[source, classes] / np.bincount(classes)[classes] / (height * width)
    centres, deviation = (
        (windows[:, :2] + windows[:, 2:]) / 2,
        _ORDERLESS[0].spread * (windows[0, 2] - windows[0, 0]),
    )
    squares = (((examples.pixels[own] + 0.5) / (width, height) - centres[:, None]) ** 2).sum(axis=2)
    masses = np.array(
        [
            np.bincount(classes, row * areas, examples.class_count)
            for row in np.exp(-squares / (2 * deviation**2))
        ]
    )
    # A window that is mostly void asks for little of any class.
    return np.asarray(
        masses / (0.9 * masses.sum(axis=1, keepdims=True) + 0.1 * 2 * np.pi * deviation**2), np.float32
    )


def _fit(
    rows: Descriptions,
    targets: NDArray[np.float32],
    originals: Rows,
    colour: float,
    regulariser: float,
    n_jobs: int | None,
) -> tuple[Floats, Floats, Floats]:
    """Weights, biases and held-out scores, for images × windows × classes targets. Copies go together."""
    colours = len(rows.parts) - 1
    parts = np.array([1 - colour, *[colour / colours] * colours])
    fit = ridge.Ridge(
        ridge.gram(rows, rows, parts, n_jobs), _GAIN * targets.reshape(len(rows.bytes), -1), regulariser
    )
    owners = originals.repeat(targets.shape[1])
    held_out = fit.held_out([np.flatnonzero(owners == one) for one in np.unique(originals)])
    coefficients, biases = fit.solution()
    return ridge.primal_weights(rows, parts, coefficients, n_jobs), biases, held_out.reshape(targets.shape)


def _terms(local: Floats, whole: Floats, side: int) -> NDArray[np.float32]:
    """The terms of the core's Expectation."""
    terms = np.stack(np.broadcast_arrays(local, whole, local.mean(axis=0)), axis=-1)
    return terms.reshape(side, side, *terms.shape[1:]).astype(np.float32)
