"""Finding defects, from pictures of good parts alone."""

from fernery.inspection.estimator import Inspector
from fernery.inspection.results import Inspection

__all__ = ["Inspection", "Inspector"]
