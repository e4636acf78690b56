#pragma once

#include <algorithm>

namespace fernery {

/// A rectangle of whole pixels or cells; x1 and y1 are exclusive.
struct IntBox {
  int x0 = 0, y0 = 0, x1 = 0, y1 = 0;

  int width() const { return x1 - x0; }
  int height() const { return y1 - y0; }
  bool empty() const { return x1 <= x0 || y1 <= y0; }
  /// Grown on every side, but kept inside an image.
  IntBox widened(int margin, int width, int height) const {
    return {std::max(0, x0 - margin), std::max(0, y0 - margin), std::min(width, x1 + margin),
            std::min(height, y1 + margin)};
  }
};

}  // namespace fernery
