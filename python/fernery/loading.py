"""Opening a model file of any kind."""

from os import PathLike
from pkgutil import resolve_name
from typing import Any

from fernery._core import Archive, ModelError
from fernery.errors import naming

# The "kind" text of a model file, and the class that opens it.
KINDS = {
    "classifier": "fernery.classify:Classifier",
    "segmenter": "fernery.segment:Segmenter",
    "detector": "fernery.detect:Detector",
    "planar_target": "fernery.planar:PlanarTarget",
    "patch_ferns": "fernery.ensemble.patch_ferns:PatchFerns",
    "forest": "fernery.ensemble:ForestClassifier",
    "ferns": "fernery.ensemble:FernsClassifier",
}


def load(path: str | PathLike[str]) -> Any:
    """The fitted estimator that `save` wrote to a file.

    Loading runs no code from the file. One that is damaged or too new raises `ModelError`, which names it.
    """
    archive = Archive.load(path)
    with naming(path):
        kind = archive.text("kind")
        if kind not in KINDS:
            raise ModelError(f"this version of fernery knows no model of the kind {kind[:40]!r}")
        return resolve_name(KINDS[kind]).from_archive(archive)
