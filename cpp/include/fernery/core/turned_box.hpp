// Rectangles at any angle. Angles are in degrees, clockwise from +x as an image is shown.
#pragma once

#include <array>

#include "fernery/core/box.hpp"

namespace fernery {

/// The x and y of a convex shape's four corners, running clockwise.
using Quad = std::array<std::array<float, 2>, 4>;

/// A box, turned about its centre.
struct TurnedBox {
  Box box;
  float angle = 0;

  /// The first is the box's top left, so the first side points along the angle.
  Quad corners() const;
  /// The least upright box that holds it.
  Box hull() const;
};

float shared_area(const Quad& a, const Quad& b);
float shared_area(const TurnedBox& a, const TurnedBox& b);
/// Intersection over union.
float iou(const TurnedBox& a, const TurnedBox& b);

}  // namespace fernery
