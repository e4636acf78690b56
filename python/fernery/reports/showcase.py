"""What a task's demo hands to the report of them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fernery.reports.page import Section


@dataclass
class Showcase:
    """What one task's demo did."""

    title: str
    """A word or two, such as "Classify"."""
    headline: str
    """One line with the measured result."""
    picture: NDArray[np.uint8]
    """An RGB picture of a result, about 4:3."""
    sections: Sequence[Section] = ()
    """More for the report."""
