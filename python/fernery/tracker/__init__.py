"""Following an object through a video."""

from fernery.tracker.stream import Sighting, Tracker, draw_sighting

__all__ = ["Sighting", "Tracker", "draw_sighting"]
