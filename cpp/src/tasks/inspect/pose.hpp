// Where a part lies, and moving a plane by that.
#pragma once

#include "fernery/core/image.hpp"

namespace fernery::inspection {

/// A turn, clockwise about a plane's centre, and then a shift in pixels.
struct Pose {
  float x = 0, y = 0, radians = 0;

  Pose inverse() const;
  /// The same pose, in pixels of which `factor` span one of these.
  Pose scaled(float factor) const { return {x * factor, y * factor, radians}; }
};

/// Each pixel of the result is read from where the pose puts it, so a part in that pose comes to rest.
Plane<float> bring_to_rest(const Plane<float>& plane, Pose pose);

/// A plane at one pixel for each `spacing` of its own, about the same centre.
Plane<float> about_centre(const Plane<float>& plane, float spacing, int width, int height);

}  // namespace fernery::inspection
