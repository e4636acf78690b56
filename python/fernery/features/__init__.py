"""Image descriptors, each usable alone, on the calling thread."""

from fernery.features.fisher import FisherEncoder
from fernery.features.hog_cells import hog
from fernery.features.pyramids import phog, phow, phow_vocabulary
from fernery.features.sift import dense_sift

__all__ = ["FisherEncoder", "dense_sift", "hog", "phog", "phow", "phow_vocabulary"]
