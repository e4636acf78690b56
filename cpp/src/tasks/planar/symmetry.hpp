// The turns under which a shape looks much the same, which a coarse search cannot tell apart.
#pragma once

#include "tasks/planar/shape.hpp"

namespace fernery::planar {

class Symmetry {
 public:
  /// Matches the shape with its own picture at every angle.
  Symmetry(const Shape& shape, const Subject& subject);

  /// Whether only small details tell any angle from another.
  bool is_round() const { return is_round_; }

  /// The few turns of a pose that show the telling edges, such as a keyway's, about as well as it or better.
  std::vector<Homography> rivals(const Shape& shape, EdgeProbe& probe, const Homography& pose) const;

  /// Of the poses that look exactly like this one, that which is turned least.
  Homography most_upright(const Homography& pose, Point centre) const;

 private:
  float evidence(const Shape& shape, EdgeProbe& probe, const Homography& pose) const;

  std::vector<Homography> near_, exact_;
  Edges telling_;
  bool is_round_ = false;
  std::optional<Point> axis_;  // of a shape that no turn changes
};

}  // namespace fernery::planar
