"""Training the published segmenter (Zhang, 2017): one forest of pixel tests, on augmented images.

The source gives no sizes for its augmentations. Each of three copies of an image is turned by up to 10°,
scaled by up to 1.2 either way, mirrored half the time, blurred by a sigma of up to 1.2 pixels, given noise of
up to 2% of the range, and changed in gain by up to 1.2 either way and in offset by up to 5% of the range.
"""

from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from fernery._core import Archive
from fernery._core import segment_training as native
from fernery.io.images import Pixels
from fernery.parallel import execution
from fernery.training.pixels.crops import Crop, cut_crops, map_crops
from fernery.training.pixels.examples import Examples, Scaler

_COPIES = 4  # the image itself is the first
_MAX_PATCH_BYTES = 2**31
_DEFAULTS = native.PatchForestSettings()


@dataclass(frozen=True)
class Recipe:
    n_trees: int = _DEFAULTS.trees
    max_depth: int = _DEFAULTS.max_depth
    n_candidates: int = _DEFAULTS.candidates
    patch_size: int = _DEFAULTS.patch_size
    combined_tests: bool = _DEFAULTS.combined
    max_examples: int = 150_000  # before augmentation
    step: int = 1


def train(examples: Examples, recipe: Recipe, seed: int, n_jobs: int | None) -> Archive:
    values, count = examples.channels * recipe.patch_size**2, len(examples.classes)
    if values * count * _COPIES > _MAX_PATCH_BYTES:
        raise ValueError(
            f"{count} patches of {values} values need over 2 GB; lower patch_size or max_examples"
        )
    patches, classes, done = np.empty((values, count * _COPIES), np.uint8), [], 0
    work = partial(_cut_patches, examples.scaler, recipe.patch_size, seed)
    for crop, cut in map_crops(work, cut_crops(examples), n_jobs=n_jobs, stage="cutting patches"):
        patches[:, done : done + cut.shape[1]] = cut
        classes.append(np.tile(examples.classes[crop.examples], _COPIES))
        done += cut.shape[1]

    settings = native.PatchForestSettings()
    settings.trees, settings.max_depth, settings.seed = recipe.n_trees, recipe.max_depth, seed
    settings.candidates, settings.patch_size = recipe.n_candidates, recipe.patch_size
    settings.combined = bool(recipe.combined_tests)
    labels = np.concatenate(classes)
    forest = native.grow_patch_forest(patches, labels, examples.class_count, settings, execution(n_jobs))
    archive = Archive()
    archive.put_section("patch_forest", forest)
    archive["step_log2"] = np.int32(recipe.step.bit_length() - 1)
    examples.write(archive)
    return archive


def _cut_patches(scaler: Scaler, size: int, seed: int, image: Pixels, crop: Crop) -> NDArray[np.uint8]:
    rng, scalings = np.random.default_rng([seed, crop.number]), scaler(image)
    x0, y0, x1, y1 = crop.region
    part = np.atleast_3d(image[y0:y1, x0:x1])
    copies = [native.cut_patches(part, scalings, size, crop.pixels)]
    values = part[..., : len(scalings)] * scalings[:, 0] + scalings[:, 1]
    unscaled = np.tile(np.float32([1, 0]), (len(scalings), 1))  # type: ignore[arg-type]
    for _ in range(1, _COPIES):
        changed, pixels = augment(values, crop.pixels, rng)
        copies.append(native.cut_patches(changed, unscaled, size, pixels))
    return np.concatenate(copies, axis=1)


def augment(
    values: NDArray[np.float32], pixels: NDArray[np.int32], rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """A changed copy of H×W×C values on the 0-255 scale, and where the (x, y) pixels lie in it."""
    warp = cv2.getRotationMatrix2D((0, 0), rng.uniform(-10, 10), 1.2 ** rng.uniform(-1, 1))
    warp[0] *= rng.choice([-1, 1])
    last = np.array(values.shape[1::-1]) - 1
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * last @ warp[:, :2].T
    warp[:, 2] = -corners.min(axis=0)
    size, sigma = (np.ceil(np.ptp(corners, axis=0)).astype(int) + 1).tolist(), rng.uniform(0.01, 1.2)
    planes = [
        cv2.GaussianBlur(cv2.warpAffine(plane, warp, size, borderMode=cv2.BORDER_REPLICATE), (0, 0), sigma)
        for plane in np.ascontiguousarray(values.transpose(2, 0, 1))
    ]
    changed = np.stack(planes, axis=2).astype(np.float32, copy=False)
    changed += rng.uniform(0, 0.02 * 255) * rng.standard_normal(changed.shape, np.float32)
    changed = changed * 1.2 ** rng.uniform(-1, 1) + rng.uniform(-0.05, 0.05) * 255
    return changed, np.rint(pixels @ warp[:, :2].T + warp[:, 2]).astype(np.int32)
