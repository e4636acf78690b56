// Which of the reference's keypoints become classes, and which keypoints of a view show them.
#pragma once

#include "tasks/planar/views.hpp"

namespace fernery::planar {

/// The reference's keypoints at every level: a few times as many as are wanted. With a mask that has
/// pixels, only those well inside it.
std::vector<Landmark> candidate_landmarks(const ScaleSpace& reference, const Grey& mask, int wanted);

/// The positions of up to `wanted` candidates, shared between the levels, that views showed most often. The
/// best of each level come first.
std::vector<int> most_repeatable(Span<const Landmark> candidates, Span<const int> sightings, int wanted);

class LandmarkIndex {
 public:
  LandmarkIndex(const ScaleSpace& reference, Span<const Landmark> landmarks);

  /// Those keypoints at a level of a view that fall on a landmark of their own scale. Each one's landmark is
  /// appended to `labels`.
  std::vector<Keypoint> sightings(const ScaleSpace& view, int level, const Homography& to_reference,
                                  std::vector<uint16_t>& labels) const;

 private:
  std::vector<Plane<int16_t>> nearest_;  // at each pixel of each level, a landmark or -1
};

}  // namespace fernery::planar
