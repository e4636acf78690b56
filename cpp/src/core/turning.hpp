// Looking at an image along turned axes.
#pragma once

#include <cmath>

#include "core/dispatch.hpp"
#include "fernery/core/pixel_range.hpp"
#include "fernery/core/turned_box.hpp"

namespace fernery {

constexpr double kDegreesInRadian = 57.29577951308232;

Box hull(const Quad& corners);

/// From a view's coordinates to an image's: a turn about the origin, and then a shift.
struct Turn {
  float angle = 0;
  double cos = 1, sin = 0, x0 = 0, y0 = 0;

  /// The turn that leaves a box's centre in place.
  static Turn about(const Box& box, float angle);

  std::array<float, 2> operator()(double x, double y) const {
    return {static_cast<float>(x0 + cos * x - sin * y), static_cast<float>(y0 + sin * x + cos * y)};
  }
  Quad corners(const Box& box) const;
  /// Where a box of the view lies in the image.
  TurnedBox place(const Box& box) const;
};

/// A region of the view as height × width × channels bytes, on the scale of 0 to 255. The image is first
/// shrunk as by `resample`, so that nothing aliases, and then read bilinearly. Edge pixels repeat outside it.
void resample_turned(const ImageView& image, Scaling scaling, const Turn& turn, const Box& region, int width,
                     int height, uint8_t* bytes);

/// `count` pixels along the line that starts at (x, y) and advances by (across, down), interleaved. The
/// planes are at least 2 × 2, and their pixels' centres are whole.
FERNERY_KERNEL(void read_along(const Planes& planes, float x, float y, float across, float down, int count,
                               uint8_t* bytes));

}  // namespace fernery
