"""Counting and measuring objects, touching ones too."""

from fernery.objects.estimator import ObjectSegmenter

__all__ = ["ObjectSegmenter"]
