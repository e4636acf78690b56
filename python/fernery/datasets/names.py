"""The names of classes and of folders, as different programs spell them."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from fernery.io.folders import find_media, is_image

PART_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "eval", "evaluation"), "val"),
    **dict.fromkeys(("test", "testing", "holdout", "heldout"), "test"),
    "trainval": "trainval",
}
IMAGE_WORDS = {"image", "images", "img", "imgs", "jpegimages", "photos", "pictures", "frames", "raw", "rgb"}
IMAGE_WORDS |= {"pngimages", "input", "inputs", "original", "originals", "pics"}
_ANNOTATION_WORDS = {"annotation", "annotations", "ann", "anns", "annot", "label", "labels", "labeltxt"}
_ANNOTATION_WORDS |= {"json", "jsons", "xml", "xmls"}
MASK_WORDS = {"mask", "masks", "gt", "groundtruth", "truth", "target", "targets"}
MASK_WORDS |= {"seg", "segmentation", "segmentations"}
MASK_WORDS |= {"segmentationclass", "segmentationobject", "strokes", "trimaps", "panoptic", "pixelmaps"}
MASK_WORDS |= _ANNOTATION_WORDS | {"objects", "instances", "rois", "roisets"}
_QUALIFIERS = {"class", "ground", "jpeg", "jpg", "object", "part", "png", "semantic", "txt", "v", "dir"}
_QUALIFIERS |= {"left", "bit", *PART_WORDS}
_RUN_TOGETHER = re.compile(rf"({'|'.join(PART_WORDS)})(sets?|data(?:set)?|images?|imgs?|labels?|masks?|list)")
_SHORT_PARTS = {"Tr": "train", "Ts": "test"}  # nnU-Net's


@lru_cache(maxsize=1024)
def words_of(name: str) -> tuple[str, ...]:
    """In lower case, without digits: "train" and "labels" for "trainLabels_2"."""
    name = re.sub(r"^(images|labels)(Tr|Ts)$", lambda end: f"{end[1]} {_SHORT_PARTS[end[2]]}", name)
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z]|annot$)", " ", name).lower())
    pairs = (found.groups() if (found := _RUN_TOGETHER.fullmatch(word)) else [word] for word in words)
    return tuple(word for pair in pairs for word in pair)


def _says(name: str, words: set[str]) -> bool:
    """Whether a name is one of some words, with nothing more than, say, a split and a number."""
    own = set(words_of(name)) - _QUALIFIERS
    return bool(own) and own <= words


def holds_images(folder: str) -> bool:
    return _says(folder, IMAGE_WORDS)


def holds_masks(folder: str) -> bool:
    """True for "train_masks" and "label images"; false for "with_mask", which is a class."""
    words = words_of(folder)
    is_plain = _says(folder, MASK_WORDS | IMAGE_WORDS) and not holds_images(folder)
    return is_plain or words[-1:] == ("masks",) or words[:1] == ("gt",)


def holds_annotations(folder: str) -> bool:
    return _says(folder, _ANNOTATION_WORDS)


def class_name(text: str) -> str:
    """One spelling for names that look the same, such as macOS's two-character é and a no-break space."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def warn_of_other_media(folder: Path) -> None:
    """A set is made of image files, so its videos, and pictures under other suffixes, go unused."""
    if unused := [file for file in find_media(folder) if not is_image(file)]:
        warnings.warn(
            f"{len(unused)} video(s) or misnamed picture(s) are left out, such as {unused[0]}",
            stacklevel=3,
        )


def warn_of_letter_case(labels: Iterable[str], source: Path) -> None:
    """Cat and cat are probably a slip, but A and a may be two classes."""
    seen: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if (other := seen.setdefault(label.casefold(), label)) != label:
            warnings.warn(
                f"{source}: {other!r} and {label!r} differ only in letter case, and are taken as two classes",
                stacklevel=3,
            )
            return
