"""Stages that label pixels, each reading the posteriors of the one before."""
