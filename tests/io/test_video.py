import errno
import re
import socket
import struct
import subprocess
import sys
import threading
import warnings

import cv2
import numpy as np
import pytest

from conformance.checks import full_disk
from fernery.io.folders import find_media
from fernery.io.images import write_image
from fernery.io.video import WRITTEN_SUFFIXES, Video, is_live, writing_video

FRAMES = [np.full((32, 48, 3), (200, 20 * index, 30), np.uint8) for index in range(11)]


@pytest.mark.parametrize("name", ["猫.mp4", "a%d.AVI"])
def test_frames_come_back_as_rgb(tmp_path, name):
    with writing_video(tmp_path / name, 10) as add:
        for frame in FRAMES:
            add(frame)
    video = Video(tmp_path / name)
    assert (video.fps, video.count) == (10, 11)
    np.testing.assert_allclose(list(video), np.int16(FRAMES), atol=10)


def test_a_folder_of_frames_is_read_in_the_order_of_their_numbers(tmp_path):
    for index, frame in enumerate(FRAMES):
        write_image(tmp_path / f"frame{index}.png", frame)
    np.testing.assert_array_equal(list(Video(tmp_path)), FRAMES)


def test_an_unreadable_video_is_named_and_nothing_else_is_printed(tmp_path, capfd):
    (tmp_path / "bad.mp4").write_bytes(b"not a video" * 100)
    with pytest.raises(ValueError, match=r"bad\.mp4: cannot read the video"):
        Video(tmp_path / "bad.mp4")
    with pytest.raises(FileNotFoundError):
        Video(tmp_path / "absent.mp4")
    assert capfd.readouterr().err == ""


def test_a_video_that_is_cut_short_says_so(tmp_path):
    with writing_video(tmp_path / "a.avi", 10) as add:
        for frame in np.random.default_rng(0).integers(0, 256, (40, 32, 48, 3), np.uint8):
            add(frame)
    (tmp_path / "a.avi").write_bytes(
        (tmp_path / "a.avi").read_bytes()[: (tmp_path / "a.avi").stat().st_size // 2]
    )
    with pytest.warns(UserWarning, match=r"a\.avi: .* of its 40 frames"):
        list(Video(tmp_path / "a.avi"))


NOISE = np.random.default_rng(0).integers(0, 256, (40, 32, 48, 3), np.uint8)


def written(path, frames=FRAMES, fps=10):
    with writing_video(path, fps) as add:
        for frame in frames:
            add(frame)
    return path


def quietly(video):
    with warnings.catch_warnings(action="error"):
        return list(video)


@pytest.mark.parametrize("damaged", [[0], [4], [4, 5, 6], [10]])
def test_a_damaged_frame_is_named_and_the_others_keep_their_numbers(tmp_path, damaged):
    data = bytearray(written(tmp_path / "a.avi").read_bytes())
    starts = [found.start() for found in re.finditer(b"\xff\xd8\xff", data)]
    for number in damaged:
        (length,) = struct.unpack_from("<I", data, starts[number] - 4)
        data[starts[number] : starts[number] + length] = bytes(length)
    (tmp_path / "a.avi").write_bytes(data)
    numbers, frames = zip(*Video(tmp_path / "a.avi").numbered(), strict=True)
    assert numbers == tuple(range(11))
    for number, frame in enumerate(frames):
        if number in damaged:
            assert re.search(rf"a\.avi: .*\b{number}\b", str(frame))
        else:
            np.testing.assert_allclose(frame, np.int16(FRAMES[number]), atol=10)
    with pytest.warns(UserWarning, match=r"a\.avi"):
        assert len(list(Video(tmp_path / "a.avi"))) == 11 - len(damaged)


def test_a_trimmed_video_is_healthy(tmp_path):
    data = bytearray(written(tmp_path / "a.mp4", NOISE).read_bytes())
    (scale,) = struct.unpack_from(">I", data, data.rindex(b"mdhd") + 16)
    struct.pack_into(">Ii", data, data.rindex(b"elst") + 12, 1000, 2 * scale)
    (tmp_path / "a.mp4").write_bytes(data)
    assert len(quietly(Video(tmp_path / "a.mp4"))) == 10


def test_phone_video_is_upright(tmp_path):
    stored = np.zeros((32, 48, 3), np.uint8)
    stored[:16, :16] = 255
    data = bytearray(written(tmp_path / "a.mov", [stored] * 3).read_bytes())
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, 0, 1 << 16, 0, -(1 << 16), 0)
    (tmp_path / "a.mov").write_bytes(data)
    np.testing.assert_array_equal(next(iter(Video(tmp_path / "a.mov"))) > 128, np.rot90(stored, -1) > 128)


@pytest.mark.parametrize("suffix", WRITTEN_SUFFIXES)
@pytest.mark.parametrize("fps", [0.1, 30000 / 1001, 211.222, 999.999, 5000.5])
def test_any_rate_and_odd_sides_are_written(tmp_path, suffix, fps, capfd):
    video = Video(written(tmp_path / f"a{suffix}", [frame[:31, :47] for frame in FRAMES], fps))
    np.testing.assert_allclose(quietly(video), np.int16(FRAMES), atol=15)
    if 1 < fps < 500 or suffix in (".mov", ".mp4"):
        assert video.fps == pytest.approx(fps, rel=1e-3)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("suffix", WRITTEN_SUFFIXES)
def test_a_video_that_does_not_fit_leaves_the_old_one(tmp_path, suffix):
    path = written(tmp_path / f"a{suffix}", NOISE)
    old = path.read_bytes()
    for room in (10, len(old) // 2, len(old) - 5):
        with pytest.raises(OSError, match=path.name) as caught, full_disk(room):
            written(path, NOISE)
        assert caught.value.errno == errno.EFBIG
        assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


def test_frames_on_standard_input_are_handed_over_before_it_ends(tmp_path):
    program = (
        "from fernery.io.video import Video\nfor n, _ in Video.live('-').numbered(): print(n, flush=True)"
    )
    data = written(tmp_path / "a.mkv", np.tile(NOISE, (1, 4, 4, 1))).read_bytes()
    with subprocess.Popen([sys.executable, "-c", program], bufsize=0, stdin=-1, stdout=-1) as reader:
        watchdog = threading.Timer(60, reader.kill)
        watchdog.start()
        reader.stdin.write(data[: len(data) // 2])
        reader.stdin.flush()
        first = reader.stdout.readline()
        watchdog.cancel()
        rest = reader.communicate(data[len(data) // 2 :])[0]
    assert list(map(int, (first + rest).split())) == list(range(40))


def test_a_stream_is_read_as_it_comes():
    seen = threading.Event()

    def serve():
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=b\r\n\r\n")
            for number, frame in enumerate(NOISE):
                if number == 10 and not seen.wait(20):
                    return
                data = cv2.imencode(".jpg", frame)[1].tobytes()
                head = b"--b\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(data)
                client.sendall(head + data + b"\r\n")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        address = f"127.0.0.1:{server.getsockname()[1]}/camera"
        video = Video.live(f"http://name:secret@{address}")
        assert video.name == f"http://{address}"
        assert [seen.set() or frame.shape for frame in video] == [(32, 48, 3)] * 40


def test_a_path_never_leads_to_an_address(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        with pytest.raises(FileNotFoundError):
            Video(address)
        for text in (
            f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
            f"ffconcat version 1.0\nfile '{address}'\n",
        ):
            (tmp_path / "a.mp4").write_text(text)
            with pytest.raises(ValueError, match="playlist"):
                Video(tmp_path / "a.mp4")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_folder_named_by_a_number_is_no_camera(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1").mkdir()
    names = ["-", "0", "rtsp://127.0.0.1/a", "1", "a.mp4", "concat:a|b", "file:///a.mp4"]
    assert [name for name in names if is_live(name)] == names[:3]


def test_every_picture_and_video_in_a_folder_is_listed(tmp_path):
    media = ["a.CR2", "b.MTS", "c.heic", "d.png", "e.svs", "f.ts"]
    for name in [*media, "notes.txt", ".hidden.png"]:
        (tmp_path / name).write_bytes(b"\0")
    (tmp_path / "code.ts").write_text("export {}")
    assert [path.name for path in find_media(tmp_path)] == media
