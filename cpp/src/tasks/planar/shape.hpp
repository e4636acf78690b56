// A reference as edges at every scale.
#pragma once

#include "tasks/planar/edges.hpp"

namespace fernery::planar {

/// The reference with a margin around it, in which coarse edges and a neighbour's pixels have room.
struct Subject {
  /// The mask is 255 on the part, or has no pixels.
  Subject(const Grey& reference, const Grey& mask);

  int margin;
  Grey photograph;  ///< as it was taken
  Grey region;      ///< the mask, or else the reference's rectangle
  /// Whether the mask's boundary is the part's own outline, rather than a loose line around or across it.
  bool outlined = false;
  float outline_strength = 0;  ///< of the photograph's edges along that boundary
  ScaleSpace picture;          ///< with nothing of what lies outside the region
};

class Shape {
 public:
  /// Throws InvalidInput if the edges are too few, or all run one way.
  explicit Shape(const Subject& subject);

  /// From level 0 to the coarsest, at which the search is made.
  const Edges& edges(int level) const { return levels_[level]; }
  int coarsest() const { return static_cast<int>(levels_.size()) - 1; }
  /// The middle of the edges' bounding box, and the furthest that one is from it.
  Point centre() const { return centre_; }
  float radius() const { return radius_; }

  /// The finest level that a frame can show at this pose.
  int finest(const Homography& pose) const;
  /// The level of a frame in which one of the shape's has its own size.
  int frame_level(const ScaleSpace& frame, const Homography& pose, int level) const;
  /// How far off an edge may be, in a level's pixels. Large parts are allowed more, as lenses distort.
  float tolerance(int level) const { return 1 + radius_ / ScaleSpace::spacing(level) / 300; }

  /// Slides a pose onto the frame's edges at one level, and leaves the probe looking at the result.
  Placement settle(EdgeProbe& probe, Homography pose, Motion motion, int level, int steps,
                   int most_edges = INT32_MAX) const;

 private:
  std::vector<Edges> levels_;
  Point centre_;
  float radius_ = 0;
};

}  // namespace fernery::planar
