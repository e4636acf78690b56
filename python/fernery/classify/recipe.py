"""Checks the Classifier's arguments and hands them to one of its two methods."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fernery._core import Archive
from fernery.classify import default_recipe
from fernery.classify.paper import recipe as paper
from fernery.classify.score_learner import Learner
from fernery.classify.update import update_default
from fernery.evaluation.classification import mean_class_rate
from fernery.io.images import ImageLike, Pixels, learn_pixel_range, map_images, upright_boxes
from fernery.parallel import thread_count
from fernery.training import vocabularies

Labels = NDArray[np.integer]


def train(
    images: Sequence[ImageLike],
    labels: Labels,
    boxes: ArrayLike | None,
    preset: str,
    given: dict[str, Any],
    n_jobs: int | None,
    seed: int,
) -> Archive:
    """Everything in a classifier's file but its kind and class names."""
    settings = _settings(preset, given)
    known = None if boxes is None else _checked_boxes(images, boxes, n_jobs)
    pixel_range = learn_pixel_range(images, n_jobs)
    examples = images, labels, int(labels.max()) + 1, known if settings.roi else None, pixel_range
    archive = Archive()
    pixel_range.write(archive, "range")
    if isinstance(settings, paper.PyramidSettings):
        method, (section, regions, held_out) = (
            "pyramid",
            paper.train(*examples, settings, thread_count(n_jobs), seed),
        )
    else:
        method, (section, regions, held_out) = (
            "stacked",
            default_recipe.train(*examples, settings, n_jobs, seed),
        )
    if regions is not None:
        archive["regions"] = regions.astype(np.float32)
    return _completed(archive, method, section, labels, held_out)


def can_update(archive: Archive) -> bool:
    return bool(archive.section("stacked/memory").names())


def update(
    old: Archive,
    places: Labels,
    images: Sequence[ImageLike],
    labels: Labels,
    given: dict[str, Any],
    n_jobs: int | None,
    seed: int,
) -> Archive:
    """A classifier's file with more images. `places` holds the new number of each old class."""
    settings = _settings("default", given)
    if isinstance(settings, paper.PyramidSettings):
        raise ValueError("partial_fit cannot change a model's learner to an SVM")
    section, all_labels, held_out = update_default(
        old.section("stacked"), places, images, labels, settings.learner, n_jobs, seed
    )
    archive = Archive()
    archive["range"] = old["range"]
    return _completed(archive, "stacked", section, all_labels, held_out)


def _completed(
    archive: Archive, method: str, section: Archive, labels: Labels, held_out: NDArray[np.integer]
) -> Archive:
    archive.put_text("method", method)
    archive.put_section(method, section)
    # The only image of a class cannot be tested on a model that knows the class, and −1 marks others
    # untested.
    tested = (np.bincount(labels)[labels] > 1) & (held_out >= 0)
    archive["cv_score"] = np.float64(
        mean_class_rate(labels[tested], held_out[tested]) if tested.any() else np.nan
    )
    return archive


def _settings(preset: str, given: dict[str, Any]) -> paper.PyramidSettings | default_recipe.DefaultSettings:
    given = dict(given)
    updatable = given.pop("updatable")
    if updatable not in (True, False):
        raise ValueError(f"updatable must be True or False, not {updatable!r}")
    published = paper.PyramidSettings(**given)  # checks every value, for both methods
    is_published = preset == "paper" or published.learner == "svm"
    if updatable and (is_published or published.roi or preset != "default"):
        raise ValueError("updatable=True works with the default preset's ferns or forest, on whole images")
    if is_published:
        return published
    for name in ("cues", "roi_neighbours"):
        if name in given:
            raise ValueError(
                f'{name} belongs to the published method: use it with preset="paper" or learner="svm"'
            )
    sizes = {field.name: given[field.name] for field in fields(Learner) if field.name in given}
    chosen = vocabularies.BEST if preset == "best" else vocabularies.DEFAULT
    return default_recipe.DefaultSettings(
        chosen, Learner(published.learner, **sizes), published.roi, published.augments, updatable
    )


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
