"""Labelling every pixel, learned from masks or from a few painted strokes."""

from fernery.segment.estimator import Segmenter

__all__ = ["Segmenter"]
