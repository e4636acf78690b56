"""Pictures to try the brush on."""

import tempfile
from pathlib import Path

import numpy as np

from fernery.io.images import write_image
from fernery.objects.demo import draw_nuclei


def write_sample() -> Path:
    """A new temporary folder of generated tissue."""
    folder, rng = Path(tempfile.mkdtemp(prefix="fernery-sample-"), "images"), np.random.default_rng(0)
    for number in (1, 2):
        write_image(folder / f"tissue-{number}.png", draw_nuclei(rng, (288, 352), 110)[0])
    return folder
