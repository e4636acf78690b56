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

__all__ = ["StrokeClasses"]

_KIND = "list of classes"


class StrokeClasses:
    """The classes of a `StrokeFolder`, whose values run from 1 to `count`.

    `names`, `colours` and `weights` hold those that were chosen, by value, and `volumes` says whether stacks
    are volumes. Where another thread reads the dicts, replace them rather than change them.
    """

    max_count, max_weight = 32, 16

    def __init__(self, root: Path) -> None:
        self._list, self._notes = root / "classes.txt", root / ".fernery-paint.json"
        self.names = read_class_names(root, root)
        self._saved_names = self.names
        self.count = min(self.max_count, max(2, len(self.names) - 1))
        self.colours: dict[int, str] = {}
        self.weights: dict[int, float] = {}
        self.volumes = False
        with suppress(OSError, ValueError, TypeError, KeyError, AttributeError):  # then the defaults serve
            notes = json.loads(self._notes.read_bytes())
            self.count = min(self.max_count, max(self.count, int(notes["count"])))
            self.colours = {int(k): v for k, v in notes["colours"].items() if re.fullmatch("#[0-9a-f]{6}", v)}
            self.weights = {
                int(k): number("a weight", v, 1 / self.max_weight, self.max_weight)
                for k, v in notes["weights"].items()
            }
            self.volumes = notes["volumes"] is True

    @property
    def values(self) -> range:
        """Those that a stroke may have."""
        return range(1, self.count + 1)

    def name(self, value: int) -> str:
        """Its own, or else one such as "class 2"."""
        return self.names.get(value, f"class {value}")

    def colour(self, value: int) -> str:
        """As #rrggbb: its own, or else the one that overlays give it."""
        return self.colours.get(value, "#" + bytes(class_colour(value - 1)).hex())

    def rename(self, value: int, text: str) -> None:
        """Refuses a name that is taken, and any change to a classes.txt that fernery did not write."""
        name = " ".join(text.split()) or f"class {value}"
        if name == self.name(value):
            return
        if name in map(self.name, self.values):
            raise ValueError(f"Another class is called {name} already.")
        self._require_own_list()
        lines = range(1, max(self.count + 1, len(self.names)))
        self.names = {0: self.names.get(0, "unpainted")} | {v: self.name(v) for v in lines} | {value: name}

    def save(self) -> None:
        """Writes any new names to classes.txt, and the rest to a hidden file."""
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
