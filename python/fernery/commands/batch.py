"""One run of a model over a command line's inputs: the one loop over images, stacks and videos."""

import errno
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Self, TextIO

import typer
from numpy.typing import NDArray

from fernery import progress
from fernery.commands.claims import Claims
from fernery.commands.products import Drawings, Product
from fernery.commands.results import result_stream, result_table
from fernery.commands.sources import Listing, Picture, Source, list_sources, pictures_of
from fernery.commands.terminal import complain
from fernery.errors import naming
from fernery.io.images import ImageLike, Page, Pixels, anchored, read_image
from fernery.io.outputs import Output
from fernery.io.volumes import Volume, volumes_of
from fernery.parallel import ordered_map

_Files = list[list[Output]]  # of one source, for each product
_Item = tuple[int, Picture, Pixels | Exception | None, _Files]
_Outcome = tuple[int, Picture, tuple[Any, list[Any]] | Exception]

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass
class Input:
    """A picture as a worker has it. A still is decoded only if its pixels are asked for."""

    path: Path
    """Of its source."""
    image: ImageLike
    """That path, or the pixels of a page or a frame."""

    @cached_property
    def pixels(self) -> Pixels:
        return read_image(self.image)


class Batch:
    """A task says what it writes, with `draw` and `add`; then it opens a `table`, and fills it from `map`.

    Every output is claimed before any work. A bad input is named and the rest are finished; the block that
    holds the batch then ends with status 1. `kept` are other files that the run reads, such as its model.
    `slices` is for a model of one channel, to which three or four unexplained planes are a stack.
    """

    def __init__(
        self,
        arguments: Sequence[str],
        kind: str,
        *,
        kept: Sequence[Path | None] = (),
        out: Path | None = None,
        draw: Path | None = None,
        video_format: str = "mp4",
        overwrite: bool = False,
        n_jobs: int | None = None,
        slices: bool = False,
    ) -> None:
        self.out, self._draw, self._video_suffix = out, draw, "." + video_format.lower().lstrip(".")
        self._arguments, self._kind, self._kept = arguments, kind, kept
        self._overwrite, self._n_jobs, self._slices = overwrite, n_jobs, slices
        self._volumes = False
        self._products: list[Product] = []
        self._loops, self._failures = ExitStack(), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._loops.close()  # so that a loop that was left part-way drops its drafts
        if kind is None and self._failures:
            raise typer.Exit(1)

    def out_folder(self, default: Path) -> Path:
        """Takes -o for a folder of products, and leaves the table to standard output."""
        folder, self.out = self.out or default, None
        return folder

    def take_volumes(self) -> None:
        """Says, before anything else, that `map_volumes` is to be used."""
        self._volumes = True

    def add(self, product: Product) -> None:
        self._products.append(product)

    def draw(
        self, render: Callable[[Pixels, Any], NDArray[Any]], tag: str = "", suffix: str = ".jpg"
    ) -> None:
        """Says how an answer is drawn on its picture, should the user have asked for that."""
        if self._draw is not None:
            self.add(Drawings(self._draw, render, tag, suffix, self._video_suffix))

    @cached_property
    def listing(self) -> Listing:
        listing = list_sources(self._arguments, (product.folder for product in self._products), self._fail)
        for source in listing.sources:
            source.slices, source.volumes = self._slices, self._volumes
        return listing

    @cached_property
    def claims(self) -> Claims:
        """For any further output."""
        files = (source.name for source in self.listing.sources)
        return Claims(chain(self._kept, self._arguments, files), self._overwrite)

    @cached_property
    def _plan(self) -> tuple[Output | None, dict[str, _Files]]:
        table = None if self.out is None else self.claims.table(self.out, f"{self._kind} table")
        files: dict[str, _Files] = {}
        for source in self.listing.sources if self._products else ():
            if source.name not in files:
                stem = self.listing.stem(source)
                files[source.name] = [
                    [self.claims.numbered(p.folder / stem, ending, p.kind) for ending in p.endings(source)]
                    for p in self._products
                ]
        return table, files

    def claim(self) -> None:
        """Claims the outputs now, for a command that has work to do before it opens its table."""
        _ = self._plan

    def file_of(self, picture: Picture) -> Output:
        """Where the first product of a picture's source goes."""
        return self._plan[1][picture.source.name][0][0]

    @property
    def _is_live(self) -> bool:
        return any(source.is_live for source in self.listing.sources)

    def stream(self) -> AbstractContextManager[Callable[[], TextIO]]:
        """The `result_stream`, for results that are no table."""
        return result_stream(self._plan[0], live=self._is_live)

    def rows(self, header: Sequence[str]) -> AbstractContextManager[Callable[[Iterable[object]], None]]:
        """The `result_table`, with every column left to the task."""
        return result_table(self._plan[0], header, live=self._is_live)

    @contextmanager
    def table(self, columns: Sequence[str]) -> Iterator[Callable[[Picture, Iterable[object]], None]]:
        """Yields write(picture, cells). A row starts with its image and, for videos or volumes, its frame."""
        frames = self._volumes or any(source.is_video for source in self.listing.sources)
        with self.rows(["image", *["frame"] * frames, *columns]) as write:
            yield lambda picture, cells: write([picture.image, *[picture.frame] * frames, *cells])

    def map(
        self, work: Callable[[Pixels], Any], summarise: Callable[[Any], Any] | None = None
    ) -> Iterator[tuple[Picture, Any]]:
        """Yields (picture, work(pixels)) in order and in parallel, and writes the products.

        `summarise` cuts a large answer down to what the table needs, once the products are rendered from it.
        """
        return self.map_inputs(partial(_on_pixels, work), summarise)

    def map_inputs(
        self, work: Callable[[Input], Any], summarise: Callable[[Any], Any] | None = None
    ) -> Iterator[tuple[Picture, Any]]:
        """As `map`, for work that needs the file too."""
        job = _Job(work, summarise, self._products, Path.cwd())
        items = (
            (place, picture, pixels, self._plan[1].get(source.name, []) if pixels is None else [])
            for place, source in enumerate(self.listing.sources)
            for picture, pixels in pictures_of(source)
        )
        self._loops.enter_context(closing(items))
        # Reading ahead would hold a live frame's answer back.
        outcomes = map(job, items) if self._is_live else ordered_map(job, items, self._n_jobs)
        return self._loops.enter_context(closing(self._answers(outcomes)))

    def map_volumes(self, stream: Callable[[Volume], Iterable[Any]]) -> Iterator[tuple[Picture, Any]]:
        """As `map`, where stream(volume) gives an answer for each slice in turn."""
        outcomes = (
            (place, picture, outcome)
            for place, source in enumerate(self.listing.sources)
            for picture, outcome in _slices_of(source, stream, self._products)
        )
        self._loops.enter_context(closing(outcomes))
        return self._loops.enter_context(closing(self._answers(outcomes)))

    def _answers(self, outcomes: Iterable[_Outcome]) -> Generator[tuple[Picture, Any], None, None]:
        sources = self.listing.sources
        for place, own in groupby(outcomes, lambda outcome: outcome[0]):
            with self._attempt(sources[place]), ExitStack() as stack:
                adds = None
                for _, picture, outcome in own:
                    if isinstance(outcome, Exception):
                        self._fail(outcome)
                        continue
                    answer, rendered = outcome
                    if rendered:
                        files = self._plan[1][picture.source.name]
                        adds = adds or _open(self._products, files, picture, stack)
                        for add, values in zip(adds, rendered, strict=True):
                            add(picture, values)
                    if not picture.source.is_still:
                        progress.report(Path(picture.source.name).name, picture.number + 1, picture.total)
                    yield picture, answer
            progress.report("predicting", place + 1, len(sources))

    @contextmanager
    def _attempt(self, source: Source) -> Iterator[None]:
        try:
            with naming(source.name):
                yield
        except (ValueError, OSError) as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        if isinstance(error, OSError) and error.errno in _NO_ROOM:  # every later input would fail too
            raise error
        self._failures += 1
        self.complain(error)

    def complain(self, error: Exception) -> None:
        complain(error)


def _on_pixels(work: Callable[[Pixels], Any], given: Input) -> Any:
    return work(given.pixels)


def _slices_of(
    source: Source, stream: Callable[[Volume], Iterable[Any]], products: Sequence[Product]
) -> Iterator[tuple[Picture, tuple[Any, list[Any]] | Exception]]:
    try:
        if source.is_video:
            raise ValueError(f"{source.name}: the model takes volumes, and this is a video")
        for time, volume in enumerate(volumes_of(source.name, source.name)):
            for z, answer in enumerate(stream(volume)):
                page, pixels = volume.slices[z], volume.read(z)
                picture = Picture(
                    source, page.index if isinstance(page, Page) else 0, total=source.pages, time=time
                )
                yield picture, (answer, [product.render(pixels, answer) for product in products])
    except MemoryError:
        yield Picture(source), ValueError(f"{source.name}: there is not enough memory for it")
    except (ValueError, OSError) as error:
        yield Picture(source), error


def _open(products: Sequence[Product], files: _Files, first: Picture, stack: ExitStack) -> list[Any]:
    return [stack.enter_context(p.writing(own, first)) for p, own in zip(products, files, strict=True)]


@dataclass(frozen=True)
class _Job:
    """A worker's part. It reads and writes a still's files itself, but a sequence's must go in order."""

    work: Callable[[Input], Any]
    summarise: Callable[[Any], Any] | None
    products: Sequence[Product]
    folder: Path

    def __call__(self, item: _Item) -> _Outcome:
        place, picture, pixels, files = item
        if isinstance(pixels, Exception):
            return place, picture, pixels
        try:
            with naming(str(picture), instead_of="images[0]"):
                return place, picture, self._answer(picture, pixels, files)
        except MemoryError:
            return place, picture, ValueError(f"{picture}: there is not enough memory for it")
        except (ValueError, OSError) as error:
            error.__traceback__ = error.__cause__ = error.__context__ = None  # their frames hold the pixels
            return place, picture, error

    def _answer(self, picture: Picture, pixels: Pixels | None, files: _Files) -> tuple[Any, list[Any]]:
        path = anchored(picture.source.name, self.folder)
        given = Input(path, path if pixels is None else pixels)
        answer = self.work(given)
        rendered = [product.render(given.pixels, answer) for product in self.products]
        if pixels is None:
            still = Picture(Source(str(path)))
            files = [[replace(file, path=anchored(file.path, self.folder)) for file in own] for own in files]
            with ExitStack() as stack:
                for add in _open(self.products, files, still, stack):
                    add(still, rendered.pop(0))
        return self.summarise(answer) if self.summarise else answer, rendered
