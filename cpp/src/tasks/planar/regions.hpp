// Sets of pixels, as grey planes that are not 0 inside: distances to them, their pieces, and filling around
// them.
#pragma once

#include <algorithm>
#include <cmath>

#include "fernery/core/grey.hpp"

namespace fernery::planar {

struct Pixel {
  int16_t x, y;
};

/// The pixels for which holds(x, y), on a plane of the same size as `like`.
template <class Holds>
Grey where(const Grey& like, const Holds& holds) {
  Grey set(like.width(), like.height());
  for (int y = 0; y < set.height(); ++y) {
    for (int x = 0; x < set.width(); ++x) set.at(x, y) = holds(x, y) ? 255 : 0;
  }
  return set;
}

std::vector<Pixel> pixels_of(const Grey& set);

/// For each pixel, the nearest one of a set, or very nearly.
class Nearest {
 public:
  explicit Nearest(const Grey& set);
  Pixel at(int x, int y) const { return sites_.at(x, y); }
  /// Beyond any plane's size if the set is empty.
  float distance(int x, int y) const;

 private:
  Plane<Pixel> sites_;
};

/// The pixels that are further than `depth` from the set's outside.
Grey eroded(const Grey& set, float depth);

/// Removes the 8-connected piece that holds a pixel from the set, and returns it.
std::vector<Pixel> take_piece(Grey& set, Pixel seed);
/// All the pieces, largest first.
std::vector<std::vector<Pixel>> pieces_of(Grey set);

/// Each pixel outside the set takes the value of the nearest one inside, so the set's boundary leaves no
/// edge.
Grey filled(const Grey& picture, const Grey& set);

/// With a margin on each side, in which the edge pixels repeat.
Grey padded(const Grey& picture, int margin);

/// The value that this share of the values lie below, or 0 if there are none.
float quantile(std::vector<float> values, float share);

}  // namespace fernery::planar
