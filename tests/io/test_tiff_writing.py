"""Written stacks keep their source's scale and axes, in tifffile and in ImageJ."""

import errno
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile

from conformance.checks import full_disk
from fernery import read_pages
from fernery.io.tiff import Geometry, geometry
from fernery.io.tiff_writing import writing_tiff

IMAGEJ = Path("/usr/share/java/ij.jar")
SCALE = Geometry("TZYX", (2, 3, 20, 30), 1, (0.25, 0.5), 2.5, "µm", 1.5, "s")
KINDS = [
    ("u1", ()),
    ("u2", (2,)),
    ("i4", ()),
    ("u4", ()),
    ("f4", ()),
    ("f4", (3,)),
    ("f4", (4,)),
    ("u1", (3,)),
]
OPENER = """
public class Open {
  public static void main(String[] paths) {
    for (String path : paths) {
      ij.ImagePlus image = new ij.io.Opener().openImage(path);
      ij.measure.Calibration scale = image.getCalibration();
      ij.ImageStack stack = image.getStack();
      System.out.println(image.getNFrames() + " " + image.getNSlices() + " " + image.getNChannels() + " "
          + scale.pixelWidth + " " + scale.pixelHeight + " " + scale.pixelDepth + " " + scale.frameInterval
          + " " + (int) scale.getUnit().charAt(0)
          + " " + ((int) stack.getVoxel(29, 19, stack.getSize() - 1) & 255)
          + " " + stack.getSliceLabel(stack.getSize()));
    }
  }
}
"""


def source(folder, kind="imagej", axes="TZYX"):
    ome = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2500, "PhysicalSizeZUnit": "nm"}
    notes = {**ome, "TimeIncrement": 1.5} if kind == "ome" else {"spacing": 2.5, "finterval": 1.5}
    notes |= {"axes": axes} | ({} if kind == "ome" else {"unit": "\\u00B5m"})
    options = {"resolution": (4, 2), "photometric": "minisblack", kind: True}
    tifffile.imwrite(folder / "source.tif", np.zeros(SCALE.shape, "u1"), metadata=notes, **options)
    return folder / "source.tif"


def write(path, like, dtype="u1", channels=(), count=6):
    pages = np.random.default_rng(0).integers(0, 200, (count, 20, 30, *channels)).astype(dtype)
    rgb = (dtype, channels) == ("u1", (3,))
    names = [f"猫{n}" for n in range(channels[0])] if channels and not rgb else None
    with writing_tiff(path, like, rgb=rgb, channel_names=names) as add:
        for page in pages:
            add(page)
    return pages


@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped"])
@pytest.mark.parametrize(("dtype", "channels"), KINDS)
def test_values_scale_and_axes_are_kept(tmp_path, kind, dtype, channels):
    assert geometry(source(tmp_path, kind)) == SCALE
    pages = write(tmp_path / "a.tif", tmp_path / "source.tif", dtype, channels)
    assert geometry(tmp_path / "a.tif") == replace(SCALE, channels=(*channels, 1)[0])
    np.testing.assert_array_equal(list(read_pages(tmp_path / "a.tif", raw=True)), pages, strict=True)


def test_slices_stored_before_frames_are_put_in_imagejs_order(tmp_path):
    pages = write(tmp_path / "a.tif", source(tmp_path, "ome", "ZTYX"))
    assert geometry(tmp_path / "a.tif").axes == "TZYX"
    np.testing.assert_array_equal(
        tifffile.imread(tmp_path / "a.tif"), pages.reshape(2, 3, 20, 30).swapaxes(0, 1)
    )


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_videos_pages_are_frames_and_a_scan_keeps_its_resolution_and_place(tmp_path, dtype):
    write(tmp_path / "a.tif", "-", dtype)
    assert geometry(tmp_path / "a.tif") == Geometry("TYX", (6, 20, 30))
    place = (33550, "d", 3, (10.0, 10.0, 0.0))
    tifffile.imwrite(
        tmp_path / "scan.tif", np.zeros((20, 30), "u1"), resolution=(300, 300), extratags=[place]
    )
    write(tmp_path / "a.tif", tmp_path / "scan.tif", dtype, count=1)
    with tifffile.TiffFile(tmp_path / "a.tif") as written:
        page = written.pages.first
        assert (page.resolution, page.resolutionunit, page.tags[33550].value) == ((300, 300), 2, place[3])


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_stack_that_does_not_fit_leaves_the_old_one(tmp_path, dtype):
    write(path := tmp_path / "a.tif", None, dtype, count=40)
    old = path.read_bytes()
    for room in (4, len(old) // 2, len(old) - 5):
        with pytest.raises(OSError, match=r"a\.tif") as caught, full_disk(room):
            write(path, None, dtype, count=40)
        assert caught.value.errno == errno.EFBIG
        assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], old)


@pytest.mark.skipif(not IMAGEJ.exists() or not shutil.which("javac"), reason="needs libij-java and a JDK")
def test_imagej_opens_them(tmp_path):
    like, paths = source(tmp_path, "ome"), [tmp_path / f"{n}.tif" for n in range(len(KINDS))]
    stacks = [write(path, like, *kind) for path, kind in zip(paths, KINDS, strict=True)]
    (tmp_path / "Open.java").write_text(OPENER)
    options = ["-Djava.awt.headless=true", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", "-cp", IMAGEJ]
    lines = subprocess.check_output(["java", *options, tmp_path / "Open.java", *paths]).decode().splitlines()
    for line, pages, kind in zip(lines, stacks, KINDS, strict=True):
        channels = kind[1][0] if kind[1] and kind != ("u1", (3,)) else 1
        label = f"猫{channels - 1}" if channels > 1 else "null"
        assert line == f"2 3 {channels} 0.25 0.5 2.5 1.5 {ord('µ')} {int(pages.flat[-1])} {label}"
