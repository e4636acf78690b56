// Refines a homography, and tests it, by looking for patches of the reference where it says they are.
#pragma once

#include "tasks/planar/homography.hpp"

namespace fernery::planar {

struct Alignment {
  Homography homography;
  int tried = 0;       ///< patches that should have been visible
  int inliers = 0;     ///< those that were seen in the right place
  float residual = 1;  ///< their median distance from it, in pixels of the level
  int level = 0;       ///< of the frame, whose detail was matched

  /// More than chance gives.
  bool convincing() const;
  /// So much of the target was seen that no other pose need be tried.
  bool conclusive() const;
};

/// How many of these places look, at one level of the frame, as a homography says they should.
int count_likenesses(const ScaleSpace& reference, Span<const Point> places, const ScaleSpace& frame,
                     int level, const Homography& guess);

/// Works from a coarse level of the frame to the finest that the target is sharp enough for.
Alignment align(const ScaleSpace& reference, Span<const Landmark> landmarks, const ScaleSpace& frame,
                const Homography& guess);

/// The diagonal of the reference.
inline float extent_of(const ScaleSpace& reference) {
  return std::hypot(static_cast<float>(reference[0].width()), static_cast<float>(reference[0].height()));
}

}  // namespace fernery::planar
