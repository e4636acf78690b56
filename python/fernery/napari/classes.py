"""The classes' names, colours and weights. Names go to classes.txt, and the rest to a hidden file."""

import json
import re
from contextlib import suppress
from pathlib import Path

from fernery.arguments import number
from fernery.datasets.segmentation import read_class_names
from fernery.io.drawing import class_colour
from fernery.io.outputs import Output, replacing
from fernery.io.paths import find_entry
from fernery.io.seals import sealed_kind
from fernery.napari.project import MOST_CLASSES

MOST_WEIGHT = 16
_KIND = "list of classes"


class Classes:
    """Values run from 1 to `count`. Each dict is replaced, never changed, so any thread may read it."""

    def __init__(self, root: Path) -> None:
        self._list, self._notes = root / "classes.txt", root / ".fernery-paint.json"
        self.names = read_class_names(root, root)
        self._saved_names = self.names
        self.count = min(MOST_CLASSES, max(2, len(self.names) - 1))
        self.colours: dict[int, str] = {}
        self.weights: dict[int, float] = {}
        self.volumes = False
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):  # then the defaults serve
            notes = json.loads(self._notes.read_bytes())
            self.count = min(MOST_CLASSES, max(self.count, int(notes["count"])))
            self.colours = {int(k): v for k, v in notes["colours"].items() if re.fullmatch("#[0-9a-f]{6}", v)}
            self.weights = {
                int(k): number("a weight", v, 1 / MOST_WEIGHT, MOST_WEIGHT)
                for k, v in notes["weights"].items()
            }
            self.volumes = notes["volumes"] is True

    @property
    def values(self) -> range:
        return range(1, self.count + 1)

    def name(self, value: int) -> str:
        return self.names.get(value, f"class {value}")

    def colour(self, value: int) -> str:
        return self.colours.get(value, "#" + bytes(class_colour(value - 1)).hex())

    def rename(self, value: int, text: str) -> None:
        name = " ".join(text.split()) or f"class {value}"
        if name == self.name(value):
            return
        if name in map(self.name, self.values):
            raise ValueError(f"Another class is called {name} already.")
        self._require_own_list()
        lines = range(1, max(self.count + 1, len(self.names)))
        self.names = {0: self.names.get(0, "unpainted")} | {v: self.name(v) for v in lines} | {value: name}

    def save(self) -> None:
        if (names := self.names) is not self._saved_names:
            self._require_own_list()
            with replacing(Output(self._list, _KIND)) as draft:
                draft.write_text("".join(f"{name}\n" for name in names.values()), "utf-8")
            self._saved_names = names
        notes = {name: getattr(self, name) for name in ("count", "colours", "weights", "volumes")}
        with replacing(self._notes) as draft:
            draft.write_text(json.dumps(notes), "utf-8")

    def _require_own_list(self) -> None:
        file = find_entry(self._list.parent, self._list.name)
        if file and sealed_kind(file) != _KIND:
            raise ValueError(f"{file}: fernery did not write it, so it is kept; change the names there")
