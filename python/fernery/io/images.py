"""Images as users give them (paths, arrays, Pillow images) and as the core takes them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image as Pillow
from PIL import ImageOps

from fernery._core import MAX_IMAGE_CHANNELS, PixelRange
from fernery.errors import naming
from fernery.io import decoding
from fernery.io.kept_files import KeptFile
from fernery.io.orientation import swaps_axes, turn_boxes, turn_pixels
from fernery.io.outputs import replacing
from fernery.parallel import Counted, ordered_map

Result = TypeVar("Result")

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jfif", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm"}
    | {".apng", ".dib", ".jif", ".mpo", ".webp"}
    | {".btf", ".lsm", ".ndpi", ".qptiff", ".scn", ".stk", ".svs", ".tf2", ".tf8", ".tif", ".tiff"}
)


@dataclass(frozen=True)
class Page:
    """One page of a multi-page TIFF, counted from 0. It stands wherever a path does.

    `slices` counts as pages the three or four planes of an array that tifffile stored as colours.
    """

    path: str | os.PathLike[str]
    index: int
    slices: bool = field(default=False, repr=False)

    def __str__(self) -> str:
        return f"{os.fspath(self.path)} (page {self.index + 1})"


Pixels = NDArray[Any]
"""H×W or H×W×C, of uint8, uint16 or float32."""
ImageLike = str | os.PathLike[str] | Page | Pillow.Image | NDArray[Any]
Images = Iterable[ImageLike] | NDArray[Any]


def read_image(image: ImageLike, *, raw: bool = False) -> Pixels:
    """The array that a path stands for: upright, H×W or H×W×C, RGB, of uint8, uint16 or float32.

    Palettes and CMYK become RGB, and transparent pixels are shown over white. An array keeps its strides;
    bool becomes bytes of 0 and 255, and other types become float32 of the same values. A multi-page TIFF is
    refused: see `read_pages`. `raw` is for masks: it keeps palette indices and the type, and drops alpha.
    """
    if isinstance(image, KeptFile) and not raw:
        return image.recall(None, _read_whole)[0]
    if isinstance(image, Page):
        values = decoding.decode_page(image.path, image.index, raw=raw, slices=image.slices)
    elif isinstance(image, str | os.PathLike):
        values, *more = islice(read_pages(image, raw=raw), 2)
        if more:
            pages = decoding.count_pages(image)
            raise ValueError(f"{os.fspath(image)}: it has {pages} pages, where one image is expected")
    elif isinstance(image, Pillow.Image):
        values = decoding.from_pillow(ImageOps.exif_transpose(image), raw=raw)
    else:
        values = np.asarray(image)
    return values if raw else _as_pixels(values)


def read_reduced(image: ImageLike, least_pixels: int) -> tuple[Pixels, tuple[int, int]]:
    """`read_image` for work that shrinks the picture anyway: (pixels, the true height and width).

    A JPEG's sides are divided by 2, 4 or 8 as it is decoded, if that leaves `least_pixels`.
    """
    if not isinstance(image, str | os.PathLike) or not decoding.is_jpeg(image):
        return _read_whole(image)
    decode = partial(decoding.decode_reduced, least_pixels=least_pixels)
    return image.recall(least_pixels, decode) if isinstance(image, KeptFile) else decode(image)


def _read_whole(image: ImageLike) -> tuple[Pixels, tuple[int, int]]:
    pixels = read_image(image)
    return pixels, pixels.shape[:2]


def read_pages(path: str | os.PathLike[str], *, raw: bool = False) -> Iterator[Pixels]:
    """Each page of a TIFF stack in turn, as `read_image` would give it. Any other file has one."""
    for values in decoding.decode_pages(path, raw=raw):
        with naming(path):
            pixels = values if raw else _as_pixels(values)
        yield pixels


def pages_of(image: ImageLike, *, slices: bool = False) -> list[ImageLike]:
    """A `Page` for each page of a multi-page file, and otherwise the image alone. Nothing is decoded."""
    if isinstance(image, str | os.PathLike) and (count := decoding.count_pages(image, slices=slices)) > 1:
        return [Page(image, index, slices) for index in range(count)]
    return [image]


def paired_pages(image: ImageLike, mask: ImageLike) -> tuple[list[ImageLike], list[ImageLike]]:
    """`pages_of` an image and of its mask.

    tifffile and napari store a stack of three or four slices as one page of colours. They are taken for
    slices if the two files then have as many pages.
    """
    mask_slices = pages_of(mask, slices=True)
    for slices in (False, True):
        if len(pages := pages_of(image, slices=slices)) == len(mask_slices):
            return pages, mask_slices
    return pages_of(image), pages_of(mask)


def _as_pixels(values: NDArray[Any]) -> Pixels:
    if values.dtype.kind not in "buif":
        raise ValueError(f"an image must be a path or an array of numbers, not of {values.dtype}")
    if values.ndim not in (2, 3) or values.size == 0:
        raise ValueError(f"an image must have the shape H×W or H×W×C and some pixels, not {values.shape}")
    if values.ndim == 3 and values.shape[0] <= 4 and min(values.shape[1:]) > 16:
        raise ValueError(
            f"the shape {values.shape} seems to have its channels first; move them last, as H×W×C"
        )
    if values.ndim == 3 and values.shape[2] > MAX_IMAGE_CHANNELS:
        raise ValueError(f"the shape {values.shape} is not H×W×C with at most {MAX_IMAGE_CHANNELS} channels")
    if values.dtype.kind == "b":
        return np.where(values, np.uint8(255), np.uint8(0))
    if values.dtype.kind == "u" and values.itemsize <= 2:
        return values.astype(f"=u{values.itemsize}", copy=False)
    with np.errstate(over="ignore"):  # the core refuses the infinities, and names the row
        return values.astype(np.float32, copy=False)


def image_name(image: object, index: int | None = None, argument: str = "images") -> str:
    """What to call an image in a message: its path, or else its place, such as "images[3]"."""
    if isinstance(image, str | os.PathLike):
        return str(os.fspath(image))
    if isinstance(image, Page):
        return str(image)
    return argument if index is None else f"{argument}[{index}]"


def image_list(images: Images, argument: str = "images") -> Sequence[ImageLike]:
    """A collection of images as a sequence, with nothing decoded. A lone image is refused.

    An array is a batch if it is N×H×W×C, N×H×W with W above 4, or holds paths or arrays.
    """
    if hasattr(images, "to_numpy"):  # a pandas column, whose own indexing goes by label
        images = images.to_numpy()
    lone = isinstance(images, str | bytes | os.PathLike | Page | Pillow.Image)
    if isinstance(images, np.ndarray):
        if images.dtype.kind in "OUT" and images.ndim > 0:
            images = images.reshape(-1) if images.shape[1:] == (1,) else images
            return list(images) if images.dtype.kind == "O" else list(images.tolist())
        lone = images.size > 0 and (images.ndim in (0, 2) or (images.ndim == 3 and images.shape[2] <= 4))
    if lone:
        raise ValueError(
            f"{argument} must be a list, not a single image or path; for one image, pass [image]"
        )
    if not isinstance(images, Iterable):
        raise ValueError(f"{argument} must be a list of paths or arrays, not {type(images).__name__}")
    return images if isinstance(images, Sequence) else list(images)


def map_images(
    work: Callable[..., Result],
    images: Images,
    *columns: Iterable[Any],
    n_jobs: int | None,
    stage: str | None = None,
    libraries: bool = False,
    only: Iterable[int] | None = None,
    least_pixels: int | None = None,
) -> Iterator[Result]:
    """Yields work(pixels, *that image's entries of the columns) for each image, by `ordered_map`.

    Files are decoded on the workers and dropped after use. A ValueError names the file or "images[i]". `only`
    gives the indices of the images to visit; the columns still have an entry for every image. With
    `least_pixels`, images are read by `read_reduced`, and the true (height, width) follows the pixels.
    """
    listed = image_list(images)
    if only is None:
        rows = Counted(zip(range(len(listed)), listed, *columns, strict=True), len(listed))
    else:
        chosen, entries = [int(index) for index in only], [list(column) for column in columns]
        rows = Counted(((i, listed[i], *(column[i] for column in entries)) for i in chosen), len(chosen))
    return ordered_map(
        partial(_on_image, work, Path.cwd(), least_pixels), rows, n_jobs, stage, libraries=libraries
    )


def _on_image(
    work: Callable[..., Result], folder: Path, least_pixels: int | None, row: tuple[Any, ...]
) -> Result:
    index, image, *entries = row
    image = anchored(image, folder)
    with naming(image_name(image, index)):
        if least_pixels is None:
            return work(read_image(image), *entries)
        return work(*read_reduced(image, least_pixels), *entries)


def map_pages(
    work: Callable[[Pixels], NDArray[Any]], images: Images, n_jobs: int | None
) -> list[NDArray[Any]]:
    """work(pixels) for each image. The entry for a multi-page TIFF has a first axis for its pages."""
    numbered = list(enumerate(image_list(images)))
    return list(ordered_map(partial(_on_pages, work), numbered, n_jobs, "predicting"))


def _on_pages(work: Callable[[Pixels], NDArray[Any]], numbered: tuple[int, ImageLike]) -> NDArray[Any]:
    index, image = numbered
    with naming(image_name(image, index)):
        is_path = isinstance(image, str | os.PathLike)
        pages: Iterator[Pixels] = read_pages(image) if is_path else iter([read_image(image)])  # type: ignore[arg-type]
        maps = [work(page) for page in pages]
        if len(maps) == 1:
            return maps[0]
        if len({page.shape for page in maps}) == 1:
            return np.stack(maps)
        return np.fromiter(maps, object, len(maps))


def anchored(image: Any, folder: Path) -> Any:
    """An image whose path is relative to `folder`, as seen by a worker that may have started elsewhere."""
    if isinstance(image, Page):
        return replace(image, path=anchored(image.path, folder))
    return folder / image if isinstance(image, str | os.PathLike) and Path.cwd() != folder else image


def learn_pixel_range(images: Images, n_jobs: int | None) -> PixelRange:
    """The range of a training set. 8-bit JPEG, PNG and the like are not decoded: bytes have one range."""
    learned, deep = PixelRange(), []
    listed = image_list(images)
    for index, image in enumerate(listed):
        is_path = isinstance(image, str | os.PathLike)
        if decoding.is_8_bit(image) if is_path else getattr(image, "dtype", None) == np.uint8:  # type: ignore[arg-type]
            learned.include(np.zeros((1, 1), np.uint8))
        else:
            deep.append(index)
    for measured in map_images(
        _measure, listed, n_jobs=n_jobs, stage="measuring" if deep else None, only=deep
    ):
        learned.merge(measured)
    return learned


def _measure(pixels: Pixels) -> PixelRange:
    measured = PixelRange()
    measured.include(pixels)
    return measured


def _orientation(image: ImageLike) -> int:
    source = image.path if isinstance(image, Page) else image
    return decoding.file_orientation(source) if isinstance(source, str | os.PathLike) else 1


def upright_mask(mask: NDArray[Any], image: ImageLike, shape: tuple[int, ...]) -> NDArray[Any]:
    """A mask for an image whose upright shape is given, turned if its size fits only the stored pixels."""
    if mask.shape[:2] == shape[:2]:
        return mask
    if mask.shape[1::-1] == shape[:2] and swaps_axes(orientation := _orientation(image)):
        return turn_pixels(mask, orientation)
    sizes = [" x ".join(map(str, extents[1::-1])) for extents in (mask.shape, shape)]
    raise ValueError(f"the mask is {sizes[0]} pixels, but its image is {sizes[1]}")


def upright_boxes(
    boxes: ArrayLike, image: ImageLike, shape: tuple[int, ...], deciding: NDArray[Any] | None = None
) -> NDArray[np.float32]:
    """(n, 4) boxes for an image whose upright shape is given, turned if they fit only the stored pixels.

    Other boxes may be `deciding` that for them.
    """
    corners = np.asarray(boxes, np.float32).reshape(-1, 4)
    # Annotation tools overshoot by a pixel.
    reach = (corners if deciding is None else deciding)[:, 2:].max(axis=0, initial=0) - 1
    fits_only_stored = (reach > shape[1::-1]).any() and (reach <= shape[:2]).all()
    if fits_only_stored and swaps_axes(orientation := _orientation(image)):
        return turn_boxes(corners, orientation, shape)
    return corners


def write_image(path: str | os.PathLike[str], pixels: NDArray[Any]) -> None:
    """Writes grey or RGB pixels in the format that the suffix names."""
    import cv2

    target = Path(path)
    if not cv2.haveImageWriter(f"x{target.suffix}"):
        raise ValueError(f"{target}: cannot write an image with this suffix; use .png, .jpg or .tif")
    # A plane at a time is several times faster than a copy of a reversed view.
    backwards = np.dstack([*np.moveaxis(pixels, 2, 0)[::-1]]) if pixels.ndim == 3 else pixels
    written, data = cv2.imencode(target.suffix, backwards)
    if not written:
        raise ValueError(
            f"{target}: cannot write {pixels.dtype} pixels of shape {pixels.shape} in this format"
        )
    with replacing(path) as draft:
        draft.write_bytes(data.tobytes())
