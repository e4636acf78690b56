"""What an inspector finds in one image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fernery.io.images import ImageLike

_RED, _GREEN = (255, 90, 80), (90, 220, 120)
_STOPS = (0.5, 0.7, 0.9, 1, 2)  # in thresholds
_COLOURS = ((0, 60, 255, 0), (0, 90, 255, 70), (0, 220, 160, 100), (255, 230, 0, 130), (255, 0, 0, 160))


@dataclass(frozen=True, eq=False)
class Inspection:
    """The verdict on one part."""

    score: float
    """The map's peak. A typical good part scores 1, and higher is worse."""
    defective: bool
    """Whether the score is above the threshold."""
    map: NDArray[np.float32]
    """H×W, on the score's scale."""
    boxes: NDArray[np.float32]
    """(n, 4): x0, y0, x1, y1 round each defect, worst first. A good part has none."""
    threshold: float
    """The highest score that would have passed."""

    def draw(self, image: ImageLike) -> NDArray[np.uint8]:
        """An RGB copy of the image with the heat map, boxes and verdict on it.

        Colours go by the threshold, alike for all images: clear under half of it, blue and then green as it
        nears, yellow at it, and red at twice.
        """
        from fernery.io.drawing import draw_boxes, to_display

        steps = np.arange(256) * (2 / 255)
        table = np.column_stack([np.interp(steps, _STOPS, channel) for channel in np.transpose(_COLOURS)])
        levels = Image.fromarray(np.minimum(self.map * (127.5 / self.threshold), 255).astype(np.uint8))
        levels.putpalette(table.astype(np.uint8).tobytes(), "RGBA")
        picture, heat = Image.fromarray(to_display(image)), levels.convert("RGBA")
        picture.paste(heat, mask=heat)
        verdict, colour = ("defective", _RED) if self.defective else ("good", _GREEN)
        labels = [""] * len(self.boxes) + [f"{verdict} {self.score:.2f}"]
        return draw_boxes(picture, [*self.boxes, (0, 0, *picture.size)], labels, [colour] * len(labels))
