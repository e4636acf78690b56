"""From a command line's inputs to the pictures in them."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fernery.errors import naming
from fernery.io.decoding import count_pages
from fernery.io.folders import find_media, is_video
from fernery.io.images import Page, Pixels, read_image
from fernery.io.seals import sealed_kind
from fernery.io.volumes import pages_in_volumes

if TYPE_CHECKING:
    from fernery.io.video import Video


@dataclass
class Source:
    """A file, or live video."""

    name: str
    live: "Video | None" = None
    coco: dict[str, Any] | None = None
    """Its id and file_name, if a COCO file listed it."""
    slices: bool = False
    """As in `Page`."""
    volumes: bool = False
    """Whether its pages are taken as the slices of volumes."""

    @property
    def is_live(self) -> bool:
        return self.live is not None

    @property
    def is_video(self) -> bool:
        return self.is_live or is_video(self.name)

    @cached_property
    def pages(self) -> int:
        """A file that cannot be opened has one, whose reading then gives the error in its turn."""
        try:
            if self.volumes and not self.is_video:
                return len(pages_in_volumes(self.name))
            return 1 if self.is_video else count_pages(self.name, slices=self.slices)
        except (ValueError, OSError):
            return 1

    @property
    def is_still(self) -> bool:
        return not self.is_video and self.pages == 1


class Picture(NamedTuple):
    """A file's only picture, a page of a stack, or a frame of a video."""

    source: Source
    number: int = 0
    fps: float | None = None
    total: int | None = None
    """Of its source's pages or frames, if known."""
    time: int | None = None
    """The time point of its volume, if it is a slice of one."""

    @property
    def image(self) -> str:
        """For the column "image" of a table, which has a frame's number in a column of its own."""
        is_page = self.source.pages > 1 and self.time is None
        return str(Page(self.source.name, self.number)) if is_page else self.source.name

    @property
    def frame(self) -> int | None:
        return self.number if self.source.is_video else self.time

    def __str__(self) -> str:
        return self.image if self.frame is None else f"{self.image}, frame {self.frame}"


@dataclass
class Listing:
    """Every source that some arguments stand for."""

    sources: list[Source] = field(default_factory=list)
    roots: set[str] = field(default_factory=set)
    """The folders that were named, and those of the files that were."""
    categories: dict[str, Any] | None = None
    """The ids of a COCO file's classes."""

    @cached_property
    def _depth(self) -> int:
        levels = zip(*map(_parts, self.roots), strict=False)
        return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))

    def stem(self, source: Source) -> Path:
        """Where a source's results go in an output folder: its place below all the inputs, with no suffix."""
        if source.is_live:
            return Path("live")
        return Path(*_parts(source.name)[max(1, self._depth) : -1], Path(source.name).stem)


def _parts(path: str) -> tuple[str, ...]:
    return Path(os.path.abspath(path)).parts  # noqa: PTH100 (resolving would follow links out of the folder)


def source_of(argument: str) -> Source:
    """A camera's number, an address or "-" is opened as live video, unless a file has that name."""
    if not os.path.lexists(argument):
        from fernery.io.video import Video, is_live

        if is_live(argument):
            video = Video.live(argument)
            return Source(video.name, video)
    return Source(str(Path(argument)))


def list_sources(
    arguments: Sequence[str], outputs: Iterable[Path], fail: Callable[[Exception], None]
) -> Listing:
    """Searches the folders, less those for this run's `outputs`. `fail` hears of one that gives nothing."""
    listing, skipped = Listing(), [folder.resolve() for folder in outputs]
    for argument in arguments:
        path = Path(argument)
        if path.suffix.lower() == ".json" and path.is_file():
            if len(arguments) > 1:
                raise ValueError(f"{path}: a COCO file must be the only input, as the results take its ids")
            return _coco_listing(path)
        try:
            if path.is_dir():
                with naming(path):
                    listing.sources += (Source(str(file)) for file in _search(path, skipped))
                listing.roots.add(argument)
            else:
                listing.sources.append(source_of(argument))
                listing.roots.update([str(path.parent)] * path.exists())
        except (ValueError, OSError) as error:
            fail(error)
    return listing


def _search(folder: Path, outputs: Sequence[Path]) -> list[Path]:
    around = [output for output in outputs if folder.resolve().is_relative_to(output)]
    below = [output for output in outputs if output not in around]
    is_skipped = cache(lambda place: any(map(place.resolve().is_relative_to, below)))
    media = list(find_media(folder))
    if not media:
        raise ValueError("the folder holds no images or videos")
    if strays := [file for file in media if is_skipped(file.parent) and not _is_result(file)]:
        warnings.warn(
            f"{len(strays)} file(s) lie in an output folder and are left out, such as {strays[0]}",
            stacklevel=1,
        )
    # Where the outputs go among the inputs, only their seals tell them apart.
    found = [file for file in media if not is_skipped(file.parent) and not (around and _is_result(file))]
    if not found:
        raise ValueError("all its pictures count as outputs; choose an output folder outside it")
    return found


def _is_result(file: Path) -> bool:
    return file.is_file() and sealed_kind(file) is not None


def _coco_listing(file: Path) -> Listing:
    from fernery.datasets.coco import read_listing

    listed = read_listing(file)
    sources = [Source(str(i.path), coco={"id": i.id, "file_name": i.file_name}) for i in listed.images]
    if not sources:
        raise ValueError(f"{file}: it lists no images")
    return Listing(sources, {str(Path(source.name).parent) for source in sources}, listed.categories)


def pictures_of(source: Source) -> Iterator[tuple[Picture, Pixels | Exception | None]]:
    """Each picture with its pixels or its error. A still has neither, as a worker is to decode it."""
    try:
        if source.is_still:
            yield Picture(source), None
        elif source.is_video:
            video = open_video(source)
            for number, frame in frames_of(video, source):
                yield Picture(source, number, video.fps, video.count), frame
        else:
            for number in range(source.pages):
                yield Picture(source, number, total=source.pages), _page(source, number)
    except (ValueError, OSError) as error:
        yield Picture(source), error


def _page(source: Source, number: int) -> Pixels | Exception:
    page = Page(source.name, number, source.slices)
    try:
        with naming(str(page), instead_of=source.name):
            return read_image(page)
    except ValueError as error:
        return error


def open_video(source: Source) -> "Video":
    from fernery.io.video import Video

    return source.live or Video(source.name)


def frames_of(video: "Video", source: Source) -> Generator[tuple[int, Pixels | ValueError], None, None]:
    """The numbered frames. Live video has no end of its own, so Ctrl-C ends it, and its results are kept."""
    if not source.is_live:
        yield from video.numbered()
        return
    with _first_signal() as signalled:
        for frame in video.numbered():
            yield frame
            if signalled:
                return


@contextmanager
def _first_signal() -> Iterator[list[int]]:
    """Only notes the first request to stop. A second is handled as usual."""
    signalled: list[int] = []
    before: dict[int, Any] = {}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def note(number: int, _: object) -> None:
        signalled.append(number)
        restore()

    if threading.current_thread() is threading.main_thread():
        before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield signalled
    finally:
        restore()
