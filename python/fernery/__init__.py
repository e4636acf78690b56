"""Teach a computer to see from a few labelled pictures, in seconds, on a plain CPU."""

from typing import TYPE_CHECKING

from fernery.affinity import claim_cores
from fernery.lazy import lazy_exports
from fernery.tasks import TASKS

if TYPE_CHECKING:
    from fernery import datasets as datasets
    from fernery import ensemble as ensemble
    from fernery import evaluation as evaluation
    from fernery import features as features
    from fernery import kernels as kernels
    from fernery._core import ModelError as ModelError
    from fernery.classify import Classifier as Classifier
    from fernery.detect import Detections as Detections
    from fernery.detect import Detector as Detector
    from fernery.ensemble.patch_ferns import PatchFerns as PatchFerns
    from fernery.inspection import Inspection as Inspection
    from fernery.inspection import Inspector as Inspector
    from fernery.io.images import read_image as read_image
    from fernery.io.images import read_pages as read_pages
    from fernery.io.stacks import Stack as Stack
    from fernery.io.stacks import read_stack as read_stack
    from fernery.loading import load as load
    from fernery.objects import ObjectSegmenter as ObjectSegmenter
    from fernery.planar import PlanarTarget as PlanarTarget
    from fernery.planar import Pose as Pose
    from fernery.predicting import predict_files as predict_files
    from fernery.predicting import write_table as write_table
    from fernery.progress import Cancelled as Cancelled
    from fernery.progress import cancelled_by as cancelled_by
    from fernery.segment import Segmenter as Segmenter
    from fernery.tracker import Sighting as Sighting
    from fernery.tracker import Tracker as Tracker
    from fernery.training.pixels.feature_cache import FeatureCache as FeatureCache

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "_core": ["ModelError"],
        "io.images": ["read_image", "read_pages"],
        "io.stacks": ["Stack", "read_stack"],
        "progress": ["Cancelled", "cancelled_by"],
        "training.pixels.feature_cache": ["FeatureCache"],
        "loading": ["load"],
        "predicting": ["predict_files", "write_table"],
        "ensemble.patch_ferns": ["PatchFerns"],
        **{task.package: [task.estimator, *task.results] for task in TASKS},
    },
    submodules=["datasets", "ensemble", "evaluation", "features", "kernels"],
)

claim_cores()
