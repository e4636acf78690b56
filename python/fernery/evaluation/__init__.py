"""Metrics, and the protocol of repeated splits."""

from typing import TYPE_CHECKING

from fernery.lazy import lazy_exports

if TYPE_CHECKING:
    from fernery.evaluation.classification import *  # noqa: F403
    from fernery.evaluation.detection import *  # noqa: F403
    from fernery.evaluation.inspection import *  # noqa: F403
    from fernery.evaluation.objects import *  # noqa: F403
    from fernery.evaluation.segmentation import *  # noqa: F403
    from fernery.evaluation.splits import *  # noqa: F403
    from fernery.evaluation.tracking import *  # noqa: F403

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "classification": [
            "ClassificationScores",
            "calibration_error",
            "classification_scores",
            "mean_class_rate",
        ],
        "detection": ["DetectionCurve", "DetectionScores", "box_iou", "corner_iou", "detection_scores"],
        "inspection": ["area_under_roc"],
        "objects": ["ObjectScores", "object_scores"],
        "segmentation": ["SegmentationScores", "segmentation_scores"],
        "splits": ["SplitScores", "repeated_splits", "split_per_class"],
        "tracking": ["TrackingScores", "tracking_scores"],
    },
)
