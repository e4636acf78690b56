"""Checks a training set and hands it to one of the Classifier's two methods."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive
from fernery.classify import default_recipe
from fernery.classify.held_out import Trained
from fernery.classify.labelled_set import Labelling
from fernery.classify.paper import recipe as paper
from fernery.classify.settings import DefaultSettings, PaperSettings
from fernery.classify.update import update_default
from fernery.io.images import ImageLike, Pixels, learn_pixel_range, map_images, upright_boxes
from fernery.io.kept_files import keeping_pixels
from fernery.labels import number_groups

Labels = NDArray[np.integer]

_KEPT_BYTES, _DESCRIPTION_BYTES = 256_000_000, 200_000
"""Each file of a small set is read six times, which takes longer than all else if it is large. So pixels are
kept in what the descriptions leave of the first figure. A large set reads most of its files only twice."""


def train(
    images: Sequence[ImageLike],
    labels: Labels,
    boxes: ArrayLike | None,
    groups: Any,
    settings: DefaultSettings | PaperSettings,
    n_jobs: int | None,
    seed: int,
) -> Archive:
    """Everything in a classifier's file but its kind and class names."""
    images = keeping_pixels(images, _KEPT_BYTES - _DESCRIPTION_BYTES * len(images))
    labelling = Labelling.of(labels, number_groups(groups, len(images)), n_jobs, seed)
    known = None if boxes is None else _checked_boxes(images, boxes, n_jobs)
    pixel_range = learn_pixel_range(images, n_jobs)
    examples = images, labelling, known if settings.roi else None, pixel_range
    archive = Archive()
    pixel_range.write(archive, "range")
    if isinstance(settings, PaperSettings):
        return _completed(archive, "pyramid", paper.train(*examples, settings))
    return _completed(archive, "stacked", default_recipe.train(*examples, settings))


def find_specimens(
    images: Sequence[ImageLike], labels: Labels, groups: Any, n_jobs: int | None, seed: int
) -> Labels:
    """For each image, the first of its specimen."""
    labelling = Labelling.of(labels, number_groups(groups, len(images)), n_jobs, seed)
    if (labelling.groups >= 0).all():
        return labelling.specimens
    return default_recipe.find_specimens(images, labelling, learn_pixel_range(images, n_jobs))


def can_update(archive: Archive) -> bool:
    return bool(archive.section("stacked/memory").names())


def update(
    old: Archive,
    places: Labels,
    images: Sequence[ImageLike],
    labels: Labels,
    groups: Any,
    settings: DefaultSettings | PaperSettings,
    n_jobs: int | None,
    seed: int,
) -> Archive:
    """A classifier's file with more images. `places` holds the new number of each old class."""
    if isinstance(settings, PaperSettings):
        raise ValueError("partial_fit cannot change a model's learner to an SVM")
    numbers = number_groups(groups, len(images))
    trained = update_default(
        old.section("stacked"), places, images, labels, numbers, settings.learner, n_jobs, seed
    )
    archive = Archive()
    archive["range"] = old["range"]
    return _completed(archive, "stacked", trained)


def _completed(archive: Archive, method: str, trained: Trained) -> Archive:
    archive.put_text("method", method)
    archive.put_section(method, trained.section)
    if trained.regions is not None:
        archive["regions"] = trained.regions.astype(np.float32)
    trained.held_out.write(archive)
    return archive


def _checked_boxes(images: Sequence[ImageLike], boxes: ArrayLike, n_jobs: int | None) -> NDArray[np.float32]:
    wanted = f"boxes must be one (x0, y0, x1, y1) for each of the {len(images)} images"
    try:
        corners = np.asarray(boxes, np.float32)
    except (ValueError, TypeError) as error:
        raise ValueError(wanted) from error
    if corners.shape not in ((len(images), 4), (len(images), 1, 4)):
        raise ValueError(f"{wanted}, not of shape {corners.shape}")
    return np.array(
        list(map_images(_checked_box, images, images, corners, n_jobs=n_jobs, stage="checking boxes"))
    )


def _checked_box(pixels: Pixels, image: ImageLike, given: NDArray[np.float32]) -> NDArray[np.float32]:
    (box,), size = upright_boxes(given, image, pixels.shape), np.array(pixels.shape[1::-1])
    name = f"its box ({', '.join(f'{corner:g}' for corner in given.ravel())})"
    if not (box[2:] > box[:2]).all():
        raise ValueError(f"{name} is empty or reversed; a box is x0, y0, x1, y1")
    if box.max() <= 1 < size.min():
        raise ValueError(f"{name} is within one pixel; boxes are in pixels, not in shares of the image")
    inside: NDArray[np.float32] = box.clip(0, np.tile(size, 2)).astype(np.float32)
    slack = np.maximum(2, 0.02 * np.tile(size, 2))  # annotation tools overshoot a little
    if (np.abs(box - inside) > slack).any() or not (inside[2:] > inside[:2]).all():
        raise ValueError(f"{name} reaches outside the image, which is {size[0]} x {size[1]} pixels")
    return inside
