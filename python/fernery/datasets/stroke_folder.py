"""The folder that strokes are kept in, laid out for `fernery train segment --strokes`.

Pictures in a set's images/ get strokes/ beside it. Any others get a folder painted/ among them, whose
images/ holds a link to each picture that has strokes.
"""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fernery.datasets.mask_names import match
from fernery.datasets.mask_pairs import in_order_of
from fernery.datasets.masks import read_mask
from fernery.datasets.stroke_classes import StrokeClasses
from fernery.errors import unknown
from fernery.io.folders import find_images
from fernery.io.images import pages_of, write_image
from fernery.io.outputs import FilePath, Output, replacing
from fernery.io.seals import sealed_kind
from fernery.io.stacks import Stack
from fernery.io.tiff_writing import writing_tiff

__all__ = ["StrokeFolder"]

Strokes = NDArray[np.uint8]
"""Pages × H × W, where 0 is unpainted."""

_MOST = StrokeClasses.max_count
_KIND, _OWN_FOLDER, _KEPT_FOLDER = "strokes", "painted", ".earlier"
_LABELS, _RESULTS = ("strokes", "masks"), ("predicted", "counted")


class StrokeFolder:
    """Where the strokes on some pictures, stacks or folders are kept. Nothing is written until some are.

    `root` is what `fernery train segment --strokes` takes; by default it lies by the first input. `pictures`
    gives the file of each name under its images/, in the order in which training reads them, and `first` is
    the one to begin with: in a folder, the first that is painted. `classes` are its `StrokeClasses`.
    """

    def __init__(self, inputs: Sequence[FilePath], root: FilePath | None = None) -> None:
        if isinstance(inputs, str | os.PathLike) or not inputs:
            raise ValueError("inputs must be a list of one or more pictures or folders")
        given = [Path(os.path.abspath(path)) for path in inputs]  # noqa: PTH100
        for path in given:
            path.stat()
        home = given[0] if given[0].is_dir() else given[0].parent
        if given[0].is_dir() and (home / "images").is_dir():
            given[0] = home = home / "images"
        self.root = _usual_root(home) if root is None else Path(os.path.abspath(root))  # noqa: PTH100
        self._images, self._strokes = self.root / "images", self.root / "strokes"

        found = {path.relative_to(self._images): path for path in _images_in(self._images)}
        chosen = [
            self._enter(found, file, path if path.is_dir() else path.parent)
            for path in given
            for file in (self.pictures_in(path) if path.is_dir() else [path])
        ]
        self.pictures = dict(sorted(found.items(), key=lambda entry: entry[0].parts))
        self.classes, self._files = StrokeClasses(self.root), self._find_strokes()
        resumed = [name for name in chosen if name in self._files] if given[0].is_dir() else []
        self.first = (resumed or chosen)[0]
        self._stamps: dict[Path, tuple[int, int]] = {}
        self._spare: Path | None = None

    def pictures_in(self, folder: Path) -> list[Path]:
        """Those in a folder and below it, less the folder's own strokes, links and results."""
        ours = [self.root / name for name in ("strokes", *_RESULTS)] + [folder / _OWN_FOLDER]
        ours += [self.root] if folder in self.root.parents else []
        if not (files := [file for file in find_images(folder) if not any(map(file.is_relative_to, ours))]):
            raise ValueError(f"{folder}: the folder holds no images")
        return files

    def results(self, folder: Path, *, objects: bool) -> Path:
        """Where the results for a folder of pictures go."""
        inside = (
            folder.relative_to(self.root).parts if folder.is_relative_to(self.root) else folder.parts[-2:]
        )
        return self.root / _RESULTS[objects] / "-".join(part.strip("/\\:") for part in inside)

    def _enter(self, found: dict[Path, Path], file: Path, folder: Path) -> Path:
        name = file.relative_to(self._images if file.is_relative_to(self._images) else folder)
        if name in found and not _is_same(found[name], file):
            raise ValueError(f"{file}: {found[name]} has the same name; choose another folder with --out")
        found[name] = file
        return name

    def _find_strokes(self) -> dict[Path, Path]:
        images, files = [self._images / name for name in self.pictures], _images_in(self._strokes)
        try:
            pairs = match(images, files, (self._images, self._strokes), partial=True)
        except ValueError as error:
            if "it has no mask" not in str(error):  # as none has, at first
                raise
            return {}
        return {image.relative_to(self._images): file for image, file in pairs.items()}

    @property
    def painted(self) -> list[Path]:
        """The names of the pictures that have a file of strokes."""
        return [name for name in self.pictures if name in self._files]

    def read_strokes(self, name: Path, picture: Stack) -> Strokes:
        """Pages × H × W bytes for the picture of that name, in which 0 is unpainted."""
        name = self._known(name)
        strokes = np.zeros(picture.pages.shape[:3], np.uint8)
        if (file := self._files.get(name)) is None:
            return strokes
        self._stamps[file] = _stamp(file)
        pages = pages_of(file, slices=len(strokes) > 1)
        if len(pages) != len(strokes):
            raise ValueError(f"{file}: it has {len(pages)} page(s), but {picture.path} has {len(strokes)}")
        for own, page in zip(strokes, in_order_of(pages_of(picture.path), pages), strict=True):
            mask = read_mask(page, str(file), strokes=True).fitted_to(picture.path, own.shape)
            values = mask.runs()[2]
            if mask.is_rgb or values.min() < 0 or values.max() > _MOST:
                raise ValueError(f"{file}: to be painted on, strokes must be numbers up to {_MOST}")
            own[:] = mask.pixels
        return strokes

    def write_strokes(self, name: Path, strokes: Strokes) -> None:
        """Replaces a picture's file of strokes in one step, or removes it if nothing is painted.

        Any file in the way that was neither read nor written as strokes here, or that another program made,
        is first copied to strokes/.earlier/.
        """
        name, strokes = self._known(name), np.asarray(strokes)
        if strokes.ndim != 3 or strokes.dtype != np.uint8:
            raise ValueError(f"strokes must be pages × H × W bytes, not {strokes.shape} of {strokes.dtype}")
        earlier, file = self._files.get(name), self._file_for(name, len(strokes))
        for path in {earlier or file, file}:
            if path.exists() and (self._stamps.get(path) != _stamp(path) or sealed_kind(path) != _KIND):
                self._keep(path)
        if strokes.any():
            self._link(name)
            if file.is_symlink():  # or else what it leads to would be replaced
                file.unlink()
            _write(Output(file, _KIND), strokes, self.pictures[name])
            self._files[name], self._stamps[file] = file, _stamp(file)
        else:
            self._files.pop(name, None)
        if earlier is not None and earlier != self._files.get(name):
            earlier.unlink(missing_ok=True)

    def write_spare(self, name: Path, strokes: Strokes) -> Path:
        """For strokes that the root will not take. Gives the temporary folder that has them."""
        self._spare = self._spare or Path(tempfile.mkdtemp(prefix="fernery-strokes-"))
        file = self._spare / self._file_for(name, len(strokes)).relative_to(self._strokes)
        _write(Output(file, _KIND), strokes, self.pictures[name])
        return self._spare

    def _known(self, name: FilePath) -> Path:
        if Path(name) not in self.pictures:
            raise unknown("picture", os.fspath(name), islice(self.pictures, 20))
        return Path(name)

    def _file_for(self, name: Path, pages: int) -> Path:
        """A new file has the picture's whole name, so that no later picture of that stem can claim it."""
        suffix = ".tif" if pages > 1 else ".png"
        short = self._strokes / name.with_suffix(suffix)
        if name.suffix == suffix or self._files.get(name) == short:
            return short
        return short.with_name(name.name + suffix)

    def _keep(self, file: Path) -> None:
        names = (self._strokes / _KEPT_FOLDER / f"{number}-{file.name}" for number in count(1))
        copy = next(name for name in names if not name.exists())
        _copy(file, copy)

    def _link(self, name: Path) -> None:
        link, picture = self._images / name, self.pictures[name]
        if not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            try:
                link.symlink_to(os.path.relpath(picture.resolve(), link.parent.resolve()))
            except OSError:  # not every file system has links
                _copy(picture, link)


def _usual_root(home: Path) -> Path:
    """Far above the pictures, a folder called images/ is a set's only if labels lie beside it."""
    if home.name != "images" and (home / _OWN_FOLDER / "strokes").is_dir():
        return home / _OWN_FOLDER
    for height, folder in enumerate([home, *home.parents]):
        if folder.name == "images" and (height < 2 or any((folder.parent / n).is_dir() for n in _LABELS)):
            return folder.parent
    return home / _OWN_FOLDER


def _copy(file: Path, to: Path) -> None:
    with replacing(to) as draft:
        shutil.copy2(file, draft)


def _images_in(folder: Path) -> list[Path]:
    return list(find_images(folder)) if folder.is_dir() else []


def _is_same(first: Path, second: Path) -> bool:
    return first == second or (first.exists() and filecmp.cmp(first, second))


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_mtime_ns, status.st_size


def _write(file: Output, strokes: Strokes, like: Path) -> None:
    if len(strokes) == 1:
        write_image(file, strokes[0])
    else:
        with writing_tiff(file, like, pages=len(strokes)) as add:
            for page in strokes:
                add(page)
