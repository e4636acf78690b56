"""One row for each task. The exports, `load`, the commands and the demo know the tasks only from here."""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class Task(NamedTuple):
    name: str
    """As in `fernery train NAME` and `fernery demo --task NAME`."""
    package: str
    estimator: str
    """The class that the package exports, as `fernery` then does."""
    kind: str | None = None
    """Of its model file, if it has one."""
    results: tuple[str, ...] = ()
    """More names that both export."""
    train: str | None = None
    """The line of help for `train`, if its `cli` has that."""
    commands: Mapping[str, str] = {}
    """Commands of its own in its `cli`, with their lines of help."""

    def module(self, name: str) -> ModuleType:
        """The task's "cli" or "demo"."""
        return import_module(f"fernery.{self.package}.{name}")


TASKS = (
    Task(
        "classify",
        "classify",
        "Classifier",
        "classifier",
        train="Learn to name images, from a folder for each class.",
        commands={"splits": "Score the classifier over repeated random splits."},
    ),
    Task(
        "segment", "segment", "Segmenter", "segmenter", train="Learn to label pixels, from masks or strokes."
    ),
    Task(
        "objects",
        "objects",
        "ObjectSegmenter",
        "object_segmenter",
        train="Learn to count and measure objects, from numbered maps, outlines or strokes.",
    ),
    Task(
        "inspect",
        "inspection",
        "Inspector",
        "inspector",
        ("Inspection",),
        train="Learn to find defects, from good parts.",
    ),
    Task(
        "planar",
        "planar",
        "PlanarTarget",
        "planar_target",
        ("Pose",),
        commands={"find": "Find a flat object, known from one picture."},
    ),
    Task(
        "detect",
        "detect",
        "Detector",
        "detector",
        ("Detections",),
        train="Learn to find objects, from boxes.",
    ),
    Task(
        "track",
        "tracker",
        "Tracker",
        results=("Sighting",),
        commands={"track": "Follow an object through a video, from one box."},
    ),
)

# The class that opens each kind of model file. The bare learners have no commands and no demo.
ESTIMATORS = {task.kind: f"fernery.{task.package}:{task.estimator}" for task in TASKS if task.kind} | {
    "patch_ferns": "fernery.ensemble.patch_ferns:PatchFerns",
    "forest": "fernery.ensemble:ForestClassifier",
    "ferns": "fernery.ensemble:FernsClassifier",
}
