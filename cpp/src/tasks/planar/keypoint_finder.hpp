// Finds a textured target by its keypoints.
#pragma once

#include "tasks/planar/alignment.hpp"

namespace fernery::planar {

constexpr int kLeastLandmarks = 12;

/// Adds the arrays that KeypointFinder reads, or returns false if the picture has too few stable keypoints.
/// The mask may have no pixels.
bool learn_keypoints(const Grey& photograph, const Grey& mask, const PlanarSettings& settings,
                     const Execution& execution, Archive& archive);

class KeypointFinder {
 public:
  KeypointFinder(const Archive& archive, const Grey& picture, const Grey& mask, bool strict);

  /// Every copy, or only one, best first.
  std::vector<Placement> find(const ScaleSpace& frame, bool all) const;

  Span<const Landmark> landmarks() const { return landmarks_; }

 private:
  bool acceptable(const Alignment& alignment, const ScaleSpace& frame) const;
  bool covers(const Homography& to_picture, Point seen) const;
  std::vector<Point> places_in_view(const Homography& pose, const ScaleSpace& frame, float& share) const;

  Grey mask_;
  bool strict_;
  ScaleSpace picture_;
  std::vector<Landmark> landmarks_;
  PixelPairs tests_;
  FernVotes votes_;
};

}  // namespace fernery::planar
