"""Pictures of good parts, and perhaps of defective ones: a plain folder, or MVTec's layout."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.names import IMAGE_WORDS, MASK_WORDS, class_name, words_of
from fernery.datasets.splits import Split, part_of
from fernery.errors import naming
from fernery.io.folders import find_images, is_image, visible_entries

__all__ = ["InspectionSet", "read_inspection_folder"]

_GOOD = {"good", "ok", "okay", "normal", "pass", "passed"}
_GOOD |= {"defectfree", "nodefect", "nodefects", "nondefective"}
_BAD = {"bad", "ng", "nok", "ko", "notok", "notgood", "fail", "failed", "faulty"}
_BAD |= {"reject", "rejects", "rejected"}
_BAD |= {"defect", "defects", "defective", "anomaly", "anomalies", "anomalous", "abnormal"}
_MASKS = MASK_WORDS | {"groundtruth"}
_FILLERS = IMAGE_WORDS | {"part", "parts", "sample", "samples"}

_Row = tuple[str, bool, str, str | None]  # the image, whether it is defective, its kind and its mask


class _Examples(NamedTuple):
    images: list[str]
    defective: NDArray[np.bool_]


class InspectionSet(_Examples):
    """Paths, and whether each shows a defect: the arguments of `Inspector.fit` and `Inspector.score`."""

    kinds: list[str]
    """The folder that each image is sorted into, such as "good" or "scratch"."""
    masks: list[str | None]
    """The path of each defect's mask, where it has one."""
    split: str | None = None
    """The split that was read, as the set spells it, if the set has any."""


def read_inspection_folder(
    path: str | os.PathLike[str], split: str = "train", *, exact: bool = False
) -> InspectionSet:
    """An inspection set. Nothing is decoded.

    Beside a folder with a name such as "good" or "OK", every other folder holds defects. Without one, every
    image is good unless its folder has a name such as "bad". A defect's mask is
    ground_truth/KIND/NAME_mask.png. `split` and `exact` are as in `read_boxes`.
    """
    given, choice = Path(path), Split(split, exact)
    if given.is_file():
        raise ValueError(f"{given}: it is a file; give a folder of good pictures")
    with naming(given):
        parts = choice.folders(given)
    found = _read_folder(parts[0] if parts else given)
    found.split = choice.name(given)
    if parts and split == "val" and not exact and not found.defective.any():
        return read_inspection_folder(path, "test")  # some sets validate on good parts alone
    return found


def _meaning(folder: Path) -> str:
    return "".join(word for word in words_of(folder.name) if word not in _FILLERS)


def _read_folder(root: Path) -> InspectionSet:
    entries = visible_entries(root)
    folders = [entry for entry in entries if entry.is_dir() and _meaning(entry) not in _MASKS]
    loose = [entry for entry in entries if is_image(entry) and not entry.is_dir()]
    is_sorted = any(_meaning(folder) in _GOOD for folder in folders)
    if is_sorted and loose:
        more = f", like {len(loose) - 1} more beside it" if len(loose) > 1 else ""
        warnings.warn(
            f"{loose[0]}: it is not sorted as good or defective and is left out{more}", stacklevel=3
        )
    rows: list[_Row] = [] if is_sorted else [(str(image), False, "good", None) for image in loose]
    truths = [entry for entry in (*entries, *_beside(root)) if _meaning(entry) in _MASKS and entry.is_dir()]
    for folder in folders:
        bad = _meaning(folder) not in _GOOD if is_sorted else _meaning(folder) in _BAD
        if not is_sorted and not bad:
            rows += _sorted_deeper(folder)
            continue
        masks = _masks([truth / folder.name for truth in truths]) if bad else {}
        for image in find_images(folder):
            name = image.relative_to(folder).with_suffix("").as_posix()
            rows.append(
                (str(image), bad, class_name(folder.name), masks.get(f"{name}_mask", masks.get(name)))
            )
    if not rows:
        raise ValueError(f"{root}: it holds no images")
    images, defective, kinds, paths = map(list, zip(*rows, strict=True))
    found = InspectionSet(images, np.array(defective))
    found.kinds, found.masks = kinds, paths
    return found


def _sorted_deeper(top: Path) -> Iterator[_Row]:
    """The images under a folder such as a day's or a batch's, which may have its own good and bad."""
    images = list(find_images(top))
    chains = {
        folder: [top / each for each in reversed((folder.relative_to(top) / "_").parents)][1:]
        for folder in {image.parent for image in images}
    }
    folders = sorted({folder for chain in chains.values() for folder in chain})
    for folder in folders:
        if part_of(folder.name) == "train":
            raise ValueError(f"{folder.parent}: it is a whole set, with its own splits; give that folder")
    sorting = {folder.parent for folder in folders if _meaning(folder) in _GOOD}
    for image in images:
        chain = chains[image.parent]
        if not any(_meaning(folder) in _MASKS for folder in chain):
            kind = next((each for each in chain if each.parent in sorting or _meaning(each) in _BAD), top)
            yield str(image), kind != top and _meaning(kind) not in _GOOD, class_name(kind.name), None


def _beside(folder: Path) -> list[Path]:
    """Where MVTec's layout keeps the masks of its test split, and of no other."""
    whole = folder.absolute()
    return visible_entries(whole.parent) if part_of(whole.name) == "test" else []


def _masks(folders: list[Path]) -> dict[str, str]:
    return {
        mask.relative_to(folder).with_suffix("").as_posix(): str(mask)
        for folder in folders
        if folder.is_dir()
        for mask in find_images(folder)
    }
