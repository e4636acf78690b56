"""Readers for labelled images: folders, tables, masks and boxes."""

from typing import TYPE_CHECKING

from fernery.lazy import lazy_exports

if TYPE_CHECKING:
    from fernery.datasets.boxes import *  # noqa: F403
    from fernery.datasets.inspection import *  # noqa: F403
    from fernery.datasets.labelled import *  # noqa: F403
    from fernery.datasets.object_sets import *  # noqa: F403
    from fernery.datasets.segmentation import *  # noqa: F403
    from fernery.datasets.stroke_classes import *  # noqa: F403
    from fernery.datasets.stroke_folder import *  # noqa: F403

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "boxes": ["BoxedImages", "read_boxes"],
        "inspection": ["InspectionSet", "read_inspection_folder"],
        "labelled": ["LabelledImages", "read_labelled"],
        "object_sets": ["ObjectSet", "read_objects"],
        "segmentation": ["SegmentationSet", "read_segmentation_folder"],
        "stroke_classes": ["StrokeClasses"],
        "stroke_folder": ["StrokeFolder"],
    },
)
