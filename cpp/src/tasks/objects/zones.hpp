// From the posteriors of the stages' classes, which are zones in and around objects, to the relief.
#pragma once

#include "tasks/objects/relief.hpp"
#include "tasks/segment/pixel_model.hpp"

namespace fernery::objects {

class Zones {
 public:
  explicit Zones(const Archive& archive);

  int classes() const { return static_cast<int>(inside_.size()); }
  /// Writes a tile's place in a slice that is `width` wide.
  void draw(const segment::Tile& tile, Relief* slice, int width, const Execution& execution) const;

 private:
  std::vector<float> inside_, heights_;  // of each class, from 0 to 1
  float threshold_;                      // the chance of being inside, below which a pixel is background
};

}  // namespace fernery::objects
