"""Finding pictures and videos in folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from fernery.io.decoding import RAW_SUFFIXES, looks_like_a_picture
from fernery.io.images import IMAGE_SUFFIXES


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


VIDEO_SUFFIXES = _suffixes(
    "264 265 3g2 3gp 3gpp asf avi dav divx dv f4v flv h264 h265 hevc insv m1v m2p m2t m2ts m2v m4v mjpeg "
    "mjpg mkv mod mov mp4 mpe mpeg mpg mts mxf ogm ogv qt rm rmvb ser tod ts vob vro webm wmv y4m"
)

# Pictures that we cannot decode. They are listed all the same, so that each is named and none is dropped.
_UNSUPPORTED = RAW_SUFFIXES | _suffixes(
    "avif cine czi dcm dds dicom dm3 dm4 dpx exr fit fits fts hdr heic heif hif ico ims j2c j2k jp2 jpf jpx "
    "jxl jxr lif mha mrc mrxs nd2 nii nrrd oib oif oir pam pcx pfm psb psd qoi ras sgi tga vsi wdp xcf zvi"
)

# Source code has these too: TypeScript, and modules of Go and Fortran.
_ALSO_TEXT = _suffixes("mod mts ts")


def is_image(path: str | os.PathLike[str]) -> bool:
    suffix = Path(path).suffix.lower()
    return suffix in IMAGE_SUFFIXES or suffix in _UNSUPPORTED


def is_video(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def visible_entries(folder: str | os.PathLike[str]) -> list[Path]:
    """A folder's files and folders by name, less the hidden ones."""
    return [Path(folder, name) for name in sorted(os.listdir(folder)) if not is_hidden(name)]  # noqa: PTH208


def find_files(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """The files in a folder and below it, by name, less the hidden ones."""
    return _walk(os.fspath(folder), ())


def find_images(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """The image files in a folder and below it, by name, with suffixes in any letter case."""
    return filter(is_image, find_files(folder))


def find_media(folder: str | os.PathLike[str]) -> Iterator[Path]:
    """The pictures and videos in a folder and below it, by name, whether or not they can be decoded."""
    return filter(_is_medium, find_files(folder))


def _is_medium(path: Path) -> bool:
    if is_video(path):
        return not _is_code(path)
    if is_image(path) or path.name.lower().endswith(".nii.gz"):
        return True
    # A camcorder's .thm only stands for the video beside it.
    return path.suffix.lower() != ".thm" and _can_be_read(path) and looks_like_a_picture(path)


def _can_be_read(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def _is_code(path: Path) -> bool:
    if path.suffix.lower() not in _ALSO_TEXT or not _can_be_read(path):
        return False
    with path.open("rb") as file:
        return b"\0" not in file.read(512)


def _walk(folder: str, above: tuple[str, ...]) -> Iterator[Path]:
    real = os.path.realpath(folder)
    if real in above:  # a link back to a folder that is being listed
        return
    with os.scandir(folder) as entries:
        names = sorted((entry.name, entry.is_dir()) for entry in entries if not is_hidden(entry.name))
    for name, is_folder in names:
        path = Path(folder, name)
        if is_folder:
            yield from _walk(str(path), (*above, real))
        else:
            yield path
