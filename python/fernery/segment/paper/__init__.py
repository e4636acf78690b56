"""The published segmenter (Zhang, 2017)."""
