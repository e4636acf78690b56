// Where the target is: a rectangle that may be turned.
#pragma once

#include <cmath>

#include "fernery/features/patches.hpp"

namespace fernery::track {

constexpr float kFullTurn = 6.2831853F;

struct Pose {
  float x = 0, y = 0;  ///< the centre, in a Box's coordinates
  float width = 0, height = 0;
  float angle = 0;  ///< in radians, clockwise

  static Pose of(const Box& box) { return {box.centre_x(), box.centre_y(), box.width(), box.height(), 0}; }

  float size() const { return std::sqrt(width * height); }

  /// The upright box around the ellipse that fills the rectangle. Few objects reach their box's corners.
  Box box() const {
    const float cos = std::cos(angle), sin = std::sin(angle);
    return Box::around(x, y, std::hypot(width * cos, height * sin), std::hypot(width * sin, height * cos));
  }

  /// How many times wider than high, within the limits that keep a grid of samples a few samples thick.
  float grid_aspect() const { return std::clamp(width / height, 1 / 6.F, 6.F); }

  /// Moved along its own axes, by fractions of its width and height.
  Pose moved(float across, float down) const {
    const float cos = std::cos(angle), sin = std::sin(angle), u = across * width, v = down * height;
    return {x + cos * u - sin * v, y + sin * u + cos * v, width, height, angle};
  }

  Pose at(float new_x, float new_y) const { return {new_x, new_y, width, height, angle}; }
  Pose scaled(float x_factor, float y_factor) const {
    return {x, y, width * x_factor, height * y_factor, angle};
  }
  Pose turned(float radians) const { return {x, y, width, height, angle + radians}; }

  /// The grid of columns × rows samples that covers the rectangle, in a plane that is `shrunk` times smaller
  /// than the frame.
  PatchGrid grid(int columns, int rows, float shrunk = 1) const {
    const float cos = std::cos(angle), sin = std::sin(angle);
    const float across = width / columns / shrunk, down = height / rows / shrunk;
    const Pose first = moved(0.5F / columns - 0.5F, 0.5F / rows - 0.5F);
    return {first.x / shrunk - 0.5F,
            first.y / shrunk - 0.5F,
            cos * across,
            -sin * down,
            sin * across,
            cos * down};
  }
};

}  // namespace fernery::track
