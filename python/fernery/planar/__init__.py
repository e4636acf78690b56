"""Finding a flat object, known from one picture."""

from fernery.planar.estimator import PlanarTarget, Pose

__all__ = ["PlanarTarget", "Pose"]
