"""Video in and out, as RGB frames."""

import errno
import math
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fernery.errors import naming
from fernery.io.containers import is_avi, stated_length
from fernery.io.decoding import is_tiff
from fernery.io.folders import find_images
from fernery.io.images import ImageLike, Pixels, image_name, pages_of, read_image
from fernery.io.outputs import replacing
from fernery.io.room import require_room


def _set_for_ffmpeg(name: str, value: str) -> None:
    """Sets a variable of the environment, or with no value removes it."""
    if value:
        os.environ[name] = value
    else:
        del os.environ[name]
    if sys.platform == "win32":  # OpenCV's FFmpeg has an older C runtime, with its own copy of them
        import ctypes

        ctypes.cdll.msvcrt._wputenv(f"{name}={value}")


# FFmpeg reads this once, and would otherwise print its own complaints before our one line.
_set_for_ffmpeg("OPENCV_FFMPEG_LOGLEVEL", os.environ.get("OPENCV_FFMPEG_LOGLEVEL") or "-8")

import cv2  # noqa: E402

Numbered = Iterator[tuple[int, Pixels | ValueError]]

_CODECS = {".avi": "MJPG", ".mkv": "mp4v", ".mov": "mp4v", ".mp4": "mp4v", ".webm": "VP80"}
WRITTEN_SUFFIXES = tuple(_CODECS)
_USUAL_RATE = 25.0
_LEAST_RATE, _MOST_RATE = 0.002, 65_535  # OpenCV rounds to 0.001, and MPEG-4 has 16 bits for the numerator
_NARROWER_RATES = {".avi": (_LEAST_RATE, 1000), ".mkv": (_LEAST_RATE, 1000), ".webm": (0.2, 1000)}

# OpenCV fails alike at a damaged frame and at the end, so the end is a run of failures.
_FAILURES_AT_END = 300

_ADDRESS = re.compile(r"(https?|rtmps?|rtp|rtsps?|srt|tcp|udp)://", re.IGNORECASE)
_PLAYLIST = re.compile(rb"(\xef\xbb\xbf)?\s*(#EXTM3U|ffconcat|v=0|<\?xml|<MPD)")
_OPTIONS, _LIVE_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS", "fpsprobesize;3|rtsp_flags;prefer_tcp"
_GLOBALS = threading.RLock()  # held while OpenCV's log level or options are changed


def is_live(text: str | os.PathLike[str]) -> bool:
    """Whether this is "-", a stream's address, or a camera's number that is no file's or folder's name."""
    text = os.fspath(text)
    is_camera = re.fullmatch(r"[0-9]{1,2}", text) is not None and not Path(text).exists()
    return text == "-" or is_camera or _ADDRESS.match(text) is not None


class Video:
    """The frames of a video file, a TIFF stack or a folder of numbered images, decoded as they are asked for.

    `fps` is its frame rate, `count` the number of frames that the file claims, or None, and `name` what
    messages call it. Iterating gives the good frames and warns of each damaged one; see also `numbered`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path, self.name, self.fps = Path(path), os.fspath(path), _USUAL_RATE
        self.count: int | None = None
        self.path.stat()  # a missing file is reported as such, and an address is never opened
        self._files = _stills(self.path)
        if self._files is not None:
            self.count = len(self._files)
            if not self._files:
                raise ValueError(f"{self.name}: the folder holds no frames")
            return
        if not self.path.is_file():
            raise ValueError(f"{self.name}: it is a pipe or a device; give - to read standard input")
        with self.path.open("rb") as file:
            if _PLAYLIST.match(file.read(256)):
                raise ValueError(f"{self.name}: it is a playlist, where a video is expected")
        with _released(_open_file(self.path)) as capture:
            self.fps, count = _rate(capture), capture.get(cv2.CAP_PROP_FRAME_COUNT)
            if not any(capture.grab() for _ in range(_FAILURES_AT_END)):
                raise ValueError(
                    f"{self.name}: cannot read the video: it is damaged, or of an unknown format"
                )
        self.count = int(count) if count > 0 else None

    @staticmethod
    def live(text: str) -> "Video":
        """A camera's number, a stream's address, or "-" for encoded video on standard input.

        It is opened at once, and its frames can be gone through once.
        """
        return _LiveVideo(text)

    def __iter__(self) -> Iterator[Pixels]:
        for _, frame in self.numbered():
            if isinstance(frame, ValueError):
                warnings.warn(str(frame), stacklevel=2)
            else:
                yield frame

    def numbered(self) -> Numbered:
        """Yields (number from 0, pixels), or in a damaged frame's place (number, an error that names it)."""
        return self._of_file() if self._files is None else _of_images(self._files)

    def _of_file(self) -> Numbered:
        done, reached = 0, 0
        with _released(_open_file(self.path)) as capture:
            is_jpeg = capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"MJPG")
            for number, frame in _decoded(capture, self.name, _FAILURES_AT_END):
                done = number + 1
                reached = max(reached, done, round(capture.get(cv2.CAP_PROP_POS_MSEC) * self.fps / 1000) + 1)
                yield number, frame
        is_cut = (stated_length(self.path) or 0) > self.path.stat().st_size
        # Only AVI counts exactly. Its frames may be empty, to repeat the last, but then the time moves on.
        lacks_frames = is_avi(self.path) and (
            reached < (self.count or 0) - 2 or (is_jpeg and done != self.count and _packets(self.path) > done)
        )
        if self.count is not None and done < self.count and (is_cut or lacks_frames):
            yield done, ValueError(f"{self.name}: only {done} of its {self.count} frames could be read")


class _LiveVideo(Video):
    def __init__(self, text: str) -> None:
        if not is_live(text):
            raise ValueError(f"{text}: it is not a camera's number, a stream's address or -")
        self.name = "standard input" if text == "-" else re.sub(r"(?<=://)[^/]*@", "", text)  # no password
        self.path, self.count = Path(self.name), None
        self._capture = _open_live(text)
        if not self._capture.isOpened():
            what = "camera" if text.isdigit() else "stream"
            raise ValueError(f"{self.name}: cannot open the {what}, or it holds no video of a known format")
        self.fps = _rate(self._capture)
        # Each failure of a camera or a connection may be a long wait.
        self._failures_at_end = _FAILURES_AT_END if text == "-" else 3

    def numbered(self) -> Numbered:
        with _released(self._capture) as capture:
            yield from _decoded(capture, self.name, self._failures_at_end)


def _stills(path: Path) -> Sequence[ImageLike] | None:
    if path.is_dir():
        return sorted(find_images(path), key=_natural_order)
    # FFmpeg would give only a stack's first page.
    return pages_of(path, slices=True) if path.is_file() and is_tiff(path) else None


def _of_images(files: Sequence[ImageLike]) -> Numbered:
    for number, file in enumerate(files):
        frame: Pixels | ValueError
        try:
            with naming(image_name(file)):
                frame = read_image(file)
        except (ValueError, OSError) as error:
            frame = ValueError(str(error))
        yield number, frame


def _decoded(capture: cv2.VideoCapture, name: str, failures_at_end: int) -> Numbered:
    number = failures = 0
    while failures < failures_at_end:
        if (frame := capture.read()[1]) is None:
            failures += 1
            continue
        for damaged in range(number, number + failures):
            yield damaged, ValueError(f"{name}: frame {damaged} is damaged")
        yield number + failures, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB, dst=frame)
        number, failures = number + failures + 1, 0


def _for_opencv(path: Path) -> Any:
    """OpenCV 4.11 takes only text, but text that is not UTF-8 would crash any version."""
    name = str(path.absolute())
    return name if name.encode(errors="replace").decode() == name else os.fsencode(name)


def _open_file(path: Path, *settings: int) -> cv2.VideoCapture:
    """FFmpeg lets a file that it opens by its path refer to other files only, never to an address."""
    with _quiet_opencv():
        return _upright(cv2.VideoCapture(_for_opencv(path), cv2.CAP_FFMPEG, settings))


def _open_live(text: str) -> cv2.VideoCapture:
    settings = [cv2.CAP_PROP_N_THREADS, 1]  # each further thread holds a frame back
    if text == "-":  # whose writer may pause for as long as it likes
        settings += [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 0, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 0]
    with _quiet_opencv():
        if text.isdigit():
            return cv2.VideoCapture(int(text))
        has_own = _OPTIONS in os.environ
        if not has_own:
            _set_for_ffmpeg(_OPTIONS, _LIVE_OPTIONS)
        try:
            return _upright(cv2.VideoCapture("pipe:0" if text == "-" else text, cv2.CAP_FFMPEG, settings))
        finally:
            if not has_own:
                _set_for_ffmpeg(_OPTIONS, "")


def _upright(capture: cv2.VideoCapture) -> cv2.VideoCapture:
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 starts with it off
    return capture


@contextmanager
def _released(capture: cv2.VideoCapture) -> Iterator[cv2.VideoCapture]:
    try:
        yield capture
    finally:
        capture.release()


def _rate(capture: cv2.VideoCapture) -> float:
    rate = capture.get(cv2.CAP_PROP_FPS)
    return rate if 0 < rate <= _MOST_RATE else _USUAL_RATE


def _packets(path: Path) -> int:
    """How many frames are stored, found without decoding them."""
    with _released(_open_file(path, cv2.CAP_PROP_FORMAT, -1)) as capture:
        return sum(iter(capture.grab, False))


def _natural_order(path: Path) -> list[str]:
    """Puts frame2 before frame10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


@contextmanager
def _quiet_opencv() -> Iterator[None]:
    log = getattr(cv2.utils, "logging", cv2)
    with _GLOBALS:
        before = log.getLogLevel()
        log.setLogLevel(0)
        try:
            yield
        finally:
            log.setLogLevel(before)


@contextmanager
def writing_video(path: str | os.PathLike[str], fps: float) -> Iterator[Callable[[NDArray[np.uint8]], None]]:
    """Yields a function that adds one RGB frame of bytes. The file appears, whole, when the block ends.

    Browsers play ".webm". The codecs need even sides, so an odd frame's last row or column is repeated.
    A rate that the format cannot hold becomes the nearest that it can.
    """
    name, codec = os.fspath(path), _CODECS.get(Path(path).suffix.lower())
    if codec is None:
        raise ValueError(f"{name}: a video's name must end in one of {', '.join(_CODECS)}")
    writer, shape, added = cv2.VideoWriter(), None, 0
    with replacing(path) as draft:
        if not draft.is_file():
            raise OSError(errno.ESPIPE, "a video cannot be written to a pipe or a device", name)

        def add(frame: NDArray[np.uint8]) -> None:
            nonlocal shape, added
            shape = shape or frame.shape
            if frame.shape != shape:
                raise ValueError(f"{name}: a frame of shape {frame.shape} follows one of {shape}")
            even = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR)
            if shape[0] % 2 or shape[1] % 2:
                even = cv2.copyMakeBorder(even, 0, shape[0] % 2, 0, shape[1] % 2, cv2.BORDER_REPLICATE)
            with _quiet_opencv():
                if added == 0 and not _open_writer(writer, draft, codec, fps, even.shape[1::-1]):
                    require_room(draft, path)
                    raise ValueError(f"{name}: cannot write frames of {shape[1]} x {shape[0]} in this format")
                writer.write(even)
            added += 1

        try:
            yield add
        finally:
            writer.release()
        if added == 0:
            raise ValueError(f"{name}: there are no frames to write")
        # OpenCV reports no failed write, so the file itself is asked.
        if stated_length(draft) != draft.stat().st_size or _packets(draft) != added:
            require_room(draft, path)
            raise OSError(errno.EIO, "the video could not be written whole", name)


def _open_writer(writer: cv2.VideoWriter, draft: Path, codec: str, fps: float, size: tuple[int, ...]) -> bool:
    least, most = _NARROWER_RATES.get(draft.suffix.lower(), (_LEAST_RATE, _MOST_RATE))
    rate = min(max(fps, least), most)
    rate = round(rate, min(3, int(math.log10(_MOST_RATE / rate))))
    # OpenCV prints a complaint that WebM has no codec tags, whatever its log level.
    # On Windows it must: FFmpeg would keep the closed handle, and write to whichever file gets it next.
    with nullcontext() if sys.platform == "win32" else _without_standard_error():
        return bool(writer.open(_for_opencv(draft), cv2.CAP_FFMPEG, writer.fourcc(*codec), rate, size))


@contextmanager
def _without_standard_error() -> Iterator[None]:
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        before = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(before, 2)
            os.close(before)
