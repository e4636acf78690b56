"""Painting, without a window: strokes go in, and the model and its results follow on other threads.

One thread reads and writes the project, and is never cancelled. One fits and predicts, and starts again at
every change. A third runs errands, such as saving the model. Only `wait` and `close` wait for them.
"""

import copy
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

import fernery
from fernery import Stack, read_stack
from fernery.datasets import StrokeFolder
from fernery.napari import exports
from fernery.napari.lines import about, in_a_line
from fernery.napari.places import Place, best_place
from fernery.napari.sheet import Sheet, Strokes, View
from fernery.napari.worker import Worker

News = Literal["opened", "result", "status", "problem", "place", "progress", "errand"]
"""With the Sheet that is open, or None; a Sheet and the pages that changed; a line; a line; a Place;
(done, total); and a line."""

_BACKGROUND, _OBJECT, _BORDER = 1, 2, 3  # as an ObjectSegmenter takes strokes


class Roles(NamedTuple):
    """The class that objects are made of, and any that lies between them. The others are background."""

    objects: int
    border: int | None = None


class _Lesson(NamedTuple):
    """All that a fit depends on. It is replaced at each change."""

    painted: dict[Path, tuple[Stack, Strokes]]
    names: dict[int, str]
    volumes: bool
    roles: Roles | None = None


class Session:
    """`tell(news, value)` is called on the threads that do the work."""

    def __init__(
        self, project: StrokeFolder, tell: Callable[[News, Any], object], n_jobs: int | None = None
    ) -> None:
        self.project, self.classes, self.features = project, project.classes, fernery.FeatureCache()
        self.sheet: Sheet | None = None
        self._tell, self._n_jobs, self._view, self._is_closed = tell, n_jobs, View(), False
        self._lesson = _Lesson({}, self.classes.names, self.classes.volumes)
        self._changing, self._fitting = threading.Lock(), threading.Lock()
        self._fitted: tuple[_Lesson, Any] | None = None
        self._weighted: tuple[Any, dict[int, float], Any] | None = None
        self._unsaved: dict[Path, Strokes] = {}
        self._save_problem = ""
        self._sheets: WeakValueDictionary[Path, Sheet] = WeakValueDictionary()
        self._places_seen: list[Place] = []
        self._files, self._learner, self._errands = (
            Worker(name, partial(tell, "problem")) for name in ("files", "learner", "errands")
        )
        self._files.submit(self._resume)
        self.open(project.first)

    def open(self, name: Path) -> None:
        self._files.submit(partial(self._open, name), "open")

    def strokes_changed(self, sheet: Sheet) -> None:
        """Call it whenever they may have."""
        self._files.submit(partial(self._take_strokes, sheet), sheet)

    def look_at(self, view: View) -> None:
        if view != self._view:
            self._view = view
            if self.sheet is not None and view.page not in self.sheet.done and self._lesson.painted:
                self._follow(cancel=not self._fitting.locked())

    def add_class(self) -> None:
        self.classes.count += 1
        self._files.submit(self.classes.save)

    def rename(self, value: int, name: str) -> None:
        self.classes.rename(value, name)
        if self.classes.names is not self._lesson.names:
            self._change(names=self.classes.names)
            self._files.submit(self.classes.save)

    def recolour(self, value: int, colour: str) -> None:
        self.classes.colours = self.classes.colours | {value: colour}
        self._files.submit(self.classes.save)

    def weigh(self, value: int, weight: float) -> None:
        self.classes.weights = self.classes.weights | {value: weight}
        self._follow(cancel=not self._fitting.locked())
        self._files.submit(self.classes.save)

    def use_volumes(self, volumes: bool) -> None:
        self.classes.volumes = volumes
        self._change(volumes=volumes)
        self._files.submit(self.classes.save)

    def count_objects(self, roles: Roles | None) -> None:
        self._change(roles=roles)

    def suggest_place(self) -> None:
        self._errands.submit(self._suggest)

    def save_model(self, path: Path) -> None:
        self._errand(lambda model: exports.save_model(model, path))

    def save_table(self, path: Path) -> None:
        """Of the open picture's objects."""
        if (sheet := self.sheet) is not None:
            self._errand(lambda model: exports.save_table(model, sheet.picture.path, path))

    def run_over(self, folder: Path) -> None:
        """The results go to a folder in the project's."""
        out = self.project.results(folder, objects=self._lesson.roles is not None)

        def report(done: int, total: int) -> None:
            self._tell("progress", (done, total))

        self._errand(lambda model: exports.run_over(model, self.project.pictures_in(folder), out, report))

    def stop_errand(self) -> None:
        self._errands.cancel()

    def command(self) -> str:
        """The command that trains the same segmenter."""
        words = ["fernery", "train", "segment", str(self.project.root), "--strokes", "-o", "model.fern"]
        words += ["--volumes"] * self.classes.volumes
        for value, weight in self._weights(self._values(self._lesson)).items():
            words += ["--class-weight", f"{value}={weight}"]
        return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)

    def wait(self, seconds: float | None = None) -> bool:
        """Whether all work ended, with that long for each thread."""
        return all(worker.wait(seconds) for worker in (self._files, self._learner, self._errands))

    def close(self) -> str:
        """Returns once every stroke is saved, or else with a line that says why not."""
        self._is_closed = True
        self._learner.cancel()
        self._errands.cancel()
        if self.sheet is not None:
            self.strokes_changed(self.sheet)
        self._files.wait()
        return self._save_problem

    def model(self) -> Any:
        """The model of the present strokes and weights, which is fitted now if need be. It never changes."""
        with self._fitting:
            lesson, weights = self._lesson, self.classes.weights
            if self._fitted is None or self._fitted[0] is not lesson:
                self._fitted = lesson, self._fit(lesson)
            model = self._fitted[1]
            if self._weighted is None or self._weighted[0] is not model or self._weighted[1] is not weights:
                weighted, self._places_seen = model, []
                if lesson.roles is None and (factors := self._weights(model.classes_.tolist())):
                    weighted = copy.copy(model).set_params(class_weight=factors)
                self._weighted = model, weights, weighted
            return self._weighted[2]

    def _weights(self, values: list[int]) -> dict[str, float]:
        weights = self.classes.weights
        return {str(value): weights[value] for value in values if weights.get(value, 1) != 1}

    @staticmethod
    def _values(lesson: _Lesson) -> list[int]:
        found = (np.unique(strokes[strokes > 0]).tolist() for _, strokes in lesson.painted.values())
        return sorted(set().union(*found))

    def _fit(self, lesson: _Lesson) -> Any:
        values, roles = self._values(lesson), lesson.roles
        if len(values) < 2:
            lacking = f"Only {self.classes.name(values[0])} is painted. " if values else ""
            raise ValueError(f"{lacking}Paint at least two classes.")
        if roles is not None and roles.objects not in values:
            raise ValueError(f"Paint some objects as {self.classes.name(roles.objects)}.")
        if roles is not None and (roles.objects == roles.border or not set(values) - set(roles)):
            raise ValueError("Objects, their borders and the background each need a class of their own.")
        self._tell("status", "Learning…")
        images: list[Any] = []
        strokes: list[Any] = []
        for picture, own in (
            lesson.painted[name] for name in self.project.pictures if name in lesson.painted
        ):
            self._require_same_channels(picture, lesson)
            own = own if roles is None else _by_role(own, roles)
            images += [volume for _, volume in picture.volumes] if lesson.volumes else list(picture.pages)
            strokes += [[own[n] for n in run] for run, _ in picture.volumes] if lesson.volumes else list(own)
        with self.features.in_use():
            if roles is not None:
                counter = fernery.ObjectSegmenter(volumes=lesson.volumes, n_jobs=self._n_jobs)
                return counter.fit(images, strokes=strokes)
            model = fernery.Segmenter(volumes=lesson.volumes, n_jobs=self._n_jobs)
            return model.fit(images, strokes=strokes, names=lesson.names)

    @staticmethod
    def _require_same_channels(picture: Stack, lesson: _Lesson) -> None:
        """The estimator would say so too, but knows the arrays only by their numbers."""
        first, _ = next(iter(lesson.painted.values()))
        counts = len(picture.limits), len(first.limits)
        if counts[0] != counts[1] and set(counts) != {1, 3}:
            raise ValueError(
                f"{picture.path}: it has {counts[0]} channel(s), but {first.path} has {counts[1]}"
            )

    def _change(self, **changes: Any) -> None:
        with self._changing:
            self._lesson = self._lesson._replace(**changes)
        self._follow(cancel=True)

    def _follow(self, *, cancel: bool) -> None:
        if cancel:
            self._learner.cancel()
        self._learner.submit(self._update)

    def _update(self) -> None:
        if (sheet := self.sheet) is None or self._is_closed:
            return
        try:
            model = self.model()
            with about(sheet.picture.path), self.features.in_use():
                for pages in sheet.fill(model, self._view):
                    self._tell("result", (sheet, pages))
                    self._tell("status", _summary(model, sheet))
        except ValueError as error:
            sheet.clear()
            self._tell("result", (sheet, list(range(len(sheet.labels)))))
            self._tell("status", str(error))
        except Exception:
            self._tell("status", "")
            raise

    def _resume(self) -> None:
        painted = {}
        for name in self.project.painted:
            try:
                picture = read_stack(self.project.pictures[name])
                painted[name] = picture, self.project.read_strokes(name, picture)
            except (ValueError, OSError) as error:
                self._tell("problem", in_a_line(error))
        self.classes.count = max([self.classes.count, *(int(own.max()) for _, own in painted.values())])
        self._change(painted=painted)

    def _open(self, name: Path) -> None:
        try:
            if self.sheet is None or self.sheet.name != name:
                # One still on the screen may have strokes yet to be taken, which a new one would undo.
                self.sheet = self._sheets[name] = self._sheets.get(name) or self._read_sheet(name)
                self._view, self._places_seen = View(), []
                self._follow(cancel=not self._fitting.locked())
        finally:
            self._tell("opened", self.sheet)

    def _read_sheet(self, name: Path) -> Sheet:
        strokes: Strokes | None
        if name in self._lesson.painted:
            picture, strokes = self._lesson.painted[name]
        else:
            picture, strokes = read_stack(self.project.pictures[name]), None
            try:
                strokes = self._unsaved.get(name, self.project.read_strokes(name, picture))
            except (ValueError, OSError) as error:
                self._tell("problem", in_a_line(error))
        return Sheet(name, picture, strokes)

    def _take_strokes(self, sheet: Sheet) -> None:
        painted = dict(self._lesson.painted)
        before = painted.pop(sheet.name, None)
        is_same = np.array_equal(before[1], sheet.strokes) if before else not sheet.strokes.any()
        if sheet.can_paint and not is_same:
            strokes = self._unsaved[sheet.name] = sheet.strokes.copy()
            self._change(painted=painted | ({sheet.name: (sheet.picture, strokes)} if strokes.any() else {}))
        problems = [self._save(name) for name in list(self._unsaved)]
        self._save_problem = next(filter(None, problems), "")
        if self._save_problem:
            self._tell("problem", self._save_problem)

    def _save(self, name: Path) -> str:
        """Gives a line if it fails."""
        try:
            self.project.write_strokes(name, self._unsaved[name])
        except (ValueError, OSError) as error:
            line = f"The strokes are not saved. {in_a_line(error)}."
            with suppress(ValueError, OSError):
                spare = self.project.write_spare(name, self._unsaved[name])
                line += f" A copy is in {spare}"
            return line
        del self._unsaved[name]
        return ""

    def _suggest(self) -> None:
        if self._lesson.roles is not None:
            raise ValueError("Objects have no uncertainty; switch them off to see where to paint.")
        if (sheet := self.sheet) is None or not sheet.done:
            raise ValueError("There is no result to go by yet.")
        if (
            place := best_place(sheet.uncertainty, sheet.strokes, sorted(sheet.done), self._places_seen)
        ) is None:
            raise ValueError("Nothing else on this picture is uncertain.")
        self._places_seen.append(place)
        self._tell("place", place)

    def _errand(self, work: Callable[[Any], str]) -> None:
        def run() -> None:
            line = ""
            try:
                self._files.wait()
                line = work(self.model())
            finally:
                self._tell("errand", line)

        self._errands.submit(run)


def _by_role(strokes: Strokes, roles: Roles) -> Strokes:
    table = np.full(256, _BACKGROUND, np.uint8)
    table[[roles.objects, roles.border or 0]] = _OBJECT, _BORDER
    table[0] = 0
    return table[strokes]


def _summary(model: Any, sheet: Sheet) -> str:
    done, pages = len(sheet.done), len(sheet.labels)
    if isinstance(model, fernery.Segmenter):
        if model.learned_ is False:
            return "The classes look alike so far. Check the strokes, or paint more."
        return "Up to date." if done == pages else "Filling in the rest…"
    line = f"{sheet.count:,} object{'s' * (sheet.count != 1)}"
    if done < pages:
        return f"{line} so far…"
    return f"{line}." if pages == 1 or model.volumes else f"{line}, counting each page apart."
