// Taking an image's own gain and offset away, without making much of little.
//
// The image's darkest and brightest values, strays aside, are brought to 0 and 255. A picture of nothing
// would then be all noise, so it is stretched only until it is as rough as the training images allow, and
// what is left of the scale is shared out so that its median lies where theirs do. Each step scales with the
// image, so the result depends on neither gain nor offset until the span falls below a fixed least.
#pragma once

#include "fernery/core/pixel_range.hpp"

namespace fernery::segment {

/// Of the means of 2 × 2 pixels, on a regular sample of the whole image, less hot and missing pixels.
struct Exposure {
  float low, median, high;
  float roughness;  ///< the mean difference between diagonal neighbours
};

/// One for each channel after its scaling; with `together`, each is that of all the channels.
std::vector<Exposure> measure_exposure(const ImageView& image, Span<const Scaling> scalings, bool together);

class Normaliser {
 public:
  Normaliser(const Archive& archive, int channels);

  bool together() const { return together_; }
  /// What normalises a channel of an image, to follow the scaling that it was measured with.
  Scaling scaling(int channel, const Exposure& exposure) const;

 private:
  struct Limits {
    float least_span;  // before normalising
    float roughest;    // after it, in shares of the scale
    float rest;        // the usual median, likewise
  };
  bool together_;
  std::vector<Limits> limits_;  // for each channel
};

}  // namespace fernery::segment
