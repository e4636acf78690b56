"""Text files such as train.txt and val.txt, which divide a set by naming its pictures."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from fernery.datasets.pictures import PictureFinder
from fernery.datasets.splits import Split, part_of
from fernery.errors import naming
from fernery.io.csv_tables import read_lines
from fernery.io.folders import is_image, visible_entries
from fernery.io.paths import find_entry

_PLACES = ("ImageSets/Main", "splits", "meta", "annotations", ".")


def listed_pictures(root: Path, pictures: Sequence[str], split: Split, first: str = _PLACES[0]) -> list[str]:
    """Those in the split's list, if the set in `root` has lists of two or more parts and no other splits.

    `first` is the folder to look in before the usual ones.
    """
    if split.chosen or not (lists := find_lists(root, first)):
        return list(pictures)
    with naming(root):
        lists = split.files(lists)
    finder, listed = PictureFinder(root, conventional=True), set()
    for file in lists:
        for line in read_lines(file):
            word = line.split()[0]  # a mask's name or a class's number may follow
            with naming(file):
                name = word if is_image(word) else re.sub(r"(\s+-?\d+)+$", "", line)
                listed.add(os.path.normpath(finder.find(name)))
    if kept := [picture for picture in pictures if os.path.normpath(picture) in listed]:
        return kept
    raise ValueError(f"{lists[0]}: it lists none of the set's annotated images")


def find_lists(root: Path, first: str = _PLACES[0]) -> list[Path]:
    for place in filter(None, (find_entry(root, name) for name in (first, *_PLACES))):
        if place.is_dir() and len(lists := lists_among(visible_entries(place))) > 1:
            return lists
    return []


def lists_among(entries: Sequence[Path]) -> list[Path]:
    """Such as train.txt, unless that holds the labels of a train.jpg."""
    named = [entry for entry in entries if part_of(entry.stem)]
    pictures = {entry.stem for entry in named if is_image(entry)}
    return [entry for entry in named if entry.suffix.lower() == ".txt" and entry.stem not in pictures]
