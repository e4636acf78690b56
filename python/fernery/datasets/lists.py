"""Text files such as train.txt and val.txt, which divide a set by naming its pictures."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from fernery.datasets.pictures import PictureFinder
from fernery.datasets.splits import Split, parts_among
from fernery.errors import naming
from fernery.io.csv_tables import read_lines, read_table
from fernery.io.folders import is_image, visible_entries
from fernery.io.paths import find_entry

_PLACES = ("ImageSets/Main", "splits", "meta", "annotations", ".")


def listed_pictures(
    root: Path, pictures: Sequence[str], split: Split, first: str = _PLACES[0], *, tables: bool = False
) -> list[str]:
    """Those in the split's list, if the set in `root` has lists of two or more parts and no other splits.

    `first` is the folder to look in before the usual ones. With `tables`, a list may be a CSV file.
    """
    if split.chosen:
        return list(pictures)
    if not (lists := find_lists(root, first) or (tables and find_lists(root, first, ".csv"))):
        return list(pictures)
    with naming(root):
        lists = split.files(lists)
    finder, listed = PictureFinder(root, conventional=True), set()
    for file in lists:
        for name in _names_in(file):
            with naming(file):
                listed.add(os.path.normpath(finder.find(name)))
    if kept := [picture for picture in pictures if os.path.normpath(picture) in listed]:
        return kept
    raise ValueError(f"{lists[0]}: it lists none of the set's annotated images")


def _names_in(file: Path) -> list[str]:
    if file.suffix.lower() == ".csv":
        return [row.text("image") for row in read_table(file, ("image",))]
    lines = ((line, line.split()[0]) for line in read_lines(file))  # a mask or a class's number may follow
    return [word if is_image(word) else re.sub(r"(\s+-?\d+)+$", "", line) for line, word in lines]


def find_lists(root: Path, first: str = _PLACES[0], suffix: str = ".txt") -> list[Path]:
    for place in filter(None, (find_entry(root, name) for name in (first, *_PLACES))):
        if place.is_dir() and len(lists := lists_among(visible_entries(place), suffix)) > 1:
            return lists
    return []


def lists_among(entries: Sequence[Path], suffix: str = ".txt") -> list[Path]:
    """Such as train.txt, unless that holds the labels of a train.jpg."""
    parts = parts_among(entry.stem for entry in entries if entry.suffix.lower() == suffix)
    named = [entry for entry in entries if entry.stem in parts]
    pictures = {entry.stem for entry in named if is_image(entry)}
    return [entry for entry in named if entry.suffix.lower() == suffix and entry.stem not in pictures]
