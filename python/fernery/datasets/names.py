"""The names of classes and of folders, as different programs spell them."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from pathlib import Path

IMAGE_WORDS = {"image", "images", "img", "imgs", "jpeg", "jpegimages", "photos", "pictures"}
MASK_WORDS = {"annotation", "annotations", "gt", "label", "labels", "mask", "masks"}


def words_of(name: str) -> list[str]:
    """In lower case, without digits: "train" and "labels" for "trainLabels_2"."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def class_name(text: str) -> str:
    """One spelling for names that look the same, such as macOS's two-character é and a no-break space."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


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
