"""The files that a run makes of each input, in a folder: drawings, and maps such as masks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fernery.commands.sources import Picture, Source
from fernery.errors import unknown
from fernery.io.images import Pixels, write_image
from fernery.io.outputs import Output

Add = Callable[[Picture, Any], None]


class Product(Protocol):
    """It must pickle, since it goes to the workers."""

    @property
    def folder(self) -> Path: ...

    @property
    def kind(self) -> str:
        """In a few plain words. A run replaces only files of the same kind."""

    @property
    def render(self) -> Callable[[Pixels, Any], Any]:
        """From a picture's pixels and the model's answer to what is written."""

    def endings(self, source: Source) -> list[str]:
        """What follows the source's stem in the name of each of its files."""

    def writing(self, files: Sequence[Output], first: Picture) -> AbstractContextManager[Add]:
        """Yields a function that takes each picture of a source, and what was rendered for it."""


def in_their_places(add: Callable[[NDArray[Any]], None], blank: Any = 0) -> Add:
    """For a video's frames. One that has no result, as it was damaged, is filled with `blank`."""
    added = 0

    def add_in_place(picture: Picture, values: NDArray[Any]) -> None:
        nonlocal added
        for _ in range(added, picture.number):
            add(np.full_like(values, np.nan if values.dtype.kind == "f" else blank))
        add(values)
        added = picture.number + 1

    return add_in_place


@dataclass(frozen=True)
class Drawings:
    """RGB pictures for looking at: one for each still or page, and a video for a video."""

    folder: Path
    render: Callable[[Pixels, Any], NDArray[Any]]
    tag: str
    still_suffix: str
    video_suffix: str
    kind: str = "drawing"

    def endings(self, source: Source) -> list[str]:
        if source.is_video:
            from fernery.io.video import WRITTEN_SUFFIXES

            if self.video_suffix not in WRITTEN_SUFFIXES:
                raise unknown("video format", self.video_suffix[1:], [end[1:] for end in WRITTEN_SUFFIXES])
            return [self.tag + self.video_suffix]
        if source.pages == 1:
            return [self.tag + self.still_suffix]
        return [f"{self.tag}-{page + 1}{self.still_suffix}" for page in range(source.pages)]

    @contextmanager
    def writing(self, files: Sequence[Output], first: Picture) -> Iterator[Add]:
        if first.fps is None:
            yield lambda picture, drawn: write_image(files[picture.number], drawn)
            return
        from fernery.io.video import writing_video

        with writing_video(files[0], first.fps) as add:
            yield in_their_places(add)


@dataclass(frozen=True)
class Maps:
    """Values for each pixel, in a TIFF for each source that keeps its pixel size and axes."""

    folder: Path
    render: Callable[[Pixels, Any], NDArray[Any]]
    kind: str
    tag: str = ""
    write_png: Callable[[Output, NDArray[Any]], None] | None = None
    """If given, a still that is no TIFF gets a PNG instead."""
    rgb: bool = False
    channel_names: Sequence[str] | None = None
    blank: Any = 0
    """The value or colour of a video's frame that has no result. Floats have NaN."""

    def endings(self, source: Source) -> list[str]:
        plain = source.is_still and Path(source.name).suffix.lower() not in (".tif", ".tiff")
        return [self.tag + (".png" if plain and self.write_png else ".tif")]

    @contextmanager
    def writing(self, files: Sequence[Output], first: Picture) -> Iterator[Add]:
        (file,), source, write_png = files, first.source, self.write_png
        if write_png and file.path.suffix == ".png":
            yield lambda _, values: write_png(file, values)
            return
        from fernery.io.tiff_writing import writing_tiff

        like, pages = (None, None) if source.is_video else (source.name, source.pages)
        with ExitStack() as stack:
            add_page = stack.enter_context(
                writing_tiff(
                    file,
                    like,
                    pages=pages,
                    rgb=self.rgb,
                    channel_names=self.channel_names,
                    by_volume=source.volumes,
                )
            )
            added = 0

            def add(_: Picture, values: NDArray[Any]) -> None:
                nonlocal added
                add_page(values)
                added += 1

            yield in_their_places(add_page, self.blank) if source.is_video else add
            if pages is not None and added < pages:
                raise ValueError(f"{file} is not written, as it would lack a page")
