// Taking an image's own gain and offset away, without making much of little.
//
// The image's darkest and brightest values, strays aside, are brought to 0 and 255. A picture of nothing
// would then be all noise and shading. It gives itself away by its roughness: beside its noise, it has no
// strong detail. So an image that is rougher than training allows is stretched less, and moved until its
// median lies where the training images' do. Each step scales with the image, so the result depends on
// neither gain nor offset until the span falls below a fixed least.
#pragma once

#include "fernery/core/pixel_range.hpp"

namespace fernery::segment {

/// Of the means of 2 × 2 pixels, on a regular sample of the whole image, less hot and missing pixels.
struct Exposure {
  float low, median, high;
  /// The mean difference between diagonal neighbours, over the largest second difference across a dozen
  /// pixels, which shading hardly touches.
  float roughness;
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
    float roughest;
    float rest;  // the usual median after it, as a share of the scale
  };
  bool together_;
  std::vector<Limits> limits_;  // for each channel
};

}  // namespace fernery::segment
