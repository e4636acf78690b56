"""DOTA: a text file for each image, with a line of `x y x y x y x y class difficult` for each turned box."""

from collections.abc import Sequence
from pathlib import Path

from fernery.datasets import shapes
from fernery.datasets.box_list import BoxList
from fernery.datasets.pictures import PicturePairing
from fernery.errors import naming
from fernery.io.csv_tables import read_text

_HEADERS = ("imagesource:", "gsd:")


def read_files(files: Sequence[Path], listed: BoxList) -> None:
    pairing = PicturePairing(files)
    for file in files:
        with naming(file):
            listed.add_image(image := pairing.find(file))
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if (fields := line.split()) and not fields[0].startswith(_HEADERS):
                with naming(f"{file}: line {number}"):
                    if len(fields) < 9:
                        raise ValueError(f"expected four corners and a class, not {line[:80]!r}")
                    flag = fields.pop() if len(fields) > 9 and fields[-1].isdigit() else "0"
                    listed.add_corners(image, " ".join(fields[8:]), shapes.polygon(fields[:8]), flag != "0")
