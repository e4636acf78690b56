"""Paths that were written into a file, perhaps on another system."""

import os
import sys
import unicodedata
from pathlib import Path, PureWindowsPath


def folded(name: str) -> str:
    """A file's name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", name).casefold()


class PathFinder:
    """Finds what a written path stands for. It lists each folder once, so make one for each reading."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, text: str, folder: Path) -> Path | None:
        """The file or folder that `text` names from `folder`, with either slash and in any letter case."""
        written = PureWindowsPath(text)
        exists = os.path.exists(folder / text)  # noqa: PTH110 (Path raises if the name is too long)
        # Where any letter case opens a file, only the listing gives two spellings of it one name.
        is_final = written.anchor or (exists and sys.platform == "linux")
        listed = None if is_final else self._follow(written.parts, folder)
        return listed or (folder / text if exists else None)

    def _follow(self, parts: tuple[str, ...], place: Path) -> Path | None:
        for part in parts:
            if place not in self._listings:
                listing = self._listings[place] = {"..": [".."]}
                for entry in place.iterdir() if place.is_dir() and os.access(place, os.R_OK) else ():
                    listing.setdefault(folded(entry.name), []).append(entry.name)
            names = self._listings[place].get(folded(part), [])
            if part not in names and len(names) != 1:
                return None
            place /= part if part in names else names[0]
        return place if place.exists() else None


def find_entry(folder: Path, name: str) -> Path | None:
    """One look-up of a `PathFinder`."""
    return PathFinder().find(name, folder)
