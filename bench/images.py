"""The time to read JPEGs against OpenCV's, and stacks at two lengths. Usage: images.py [jpeg] [stacks]"""

import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import tifffile

from fernery.io.images import pages_of, read_image, read_reduced

STACKS = {
    "ImageJ, one directory": {"imagej": True, "truncate": True, "metadata": {"axes": "ZYX"}},
    "OME, compressed": {"ome": True, "compression": "zlib", "metadata": {"axes": "ZYX"}},
    "plain": {"metadata": None},
}


def seconds(*calls, turns=7):
    """The least processor time of each call, taken in turns."""
    times = np.zeros((turns, len(calls)))
    for turn, index in np.ndindex(times.shape):
        start = time.process_time()
        calls[index]()
        times[turn, index] = time.process_time() - start
    return times.min(axis=0)


def photo(width, height):
    """Detail at every scale, which compresses about as a photograph does."""
    generator, pixels = np.random.default_rng(0), np.full((height, width, 3), 128, np.float32)
    for step, strength in [(256, 30), (32, 15), (4, 6), (1, 2)]:
        layer = generator.standard_normal((height // step + 1, width // step + 1, 3), np.float32)
        pixels += strength * cv2.resize(layer, (width, height))
    return pixels.clip(0, 255).astype(np.uint8)


def jpeg(folder):
    path = folder / "photo.jpg"
    for size, quality in [((320, 240), 90), ((4000, 3000), 90), ((4000, 3000), 95)]:
        cv2.imwrite(path, photo(*size), [cv2.IMWRITE_JPEG_QUALITY, quality])
        peer, whole, reduced = seconds(
            lambda: cv2.imread(path), lambda: read_image(path), lambda: read_reduced(path, 300 * 300)
        )
        print(
            f"{size}, {path.stat().st_size / 1e6:.2f} MB: OpenCV {1000 * peer:.2f} ms; "
            f"whole {whole / peer:.2f} of that, reduced {reduced / peer:.2f}"
        )


def stacks(folder):
    path = folder / "stack.tif"
    for name, options in STACKS.items():
        for count in (100, 1000):
            tifffile.imwrite(path, np.zeros((count, 128, 128), np.uint8), **options)
            time.sleep(0.05)  # the index of a file that was changed just now is not kept
            (taken,) = seconds(lambda: [read_image(page).shape for page in pages_of(path)[::-1]], turns=1)
            print(f"{name}, {count} pages: {1e6 * taken / count:.0f} µs a page")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[1:] or ["jpeg", "stacks"]:
            {"jpeg": jpeg, "stacks": stacks}[part](Path(scratch))
