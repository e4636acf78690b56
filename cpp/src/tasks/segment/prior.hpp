// Which classes to expect in a picture, and roughly where: linear scores of the Fisher vectors of the whole
// picture and of a grid of overlapping windows.
#pragma once

#include "fernery/features/image_describer.hpp"
#include "fernery/learn/linear_map.hpp"
#include "tasks/segment/cascade.hpp"
#include "tasks/segment/channel_scales.hpp"

namespace fernery::segment {

class Prior {
 public:
  Prior(const Archive& archive, int classes);

  /// An image at least twice as long as any in training is taken to show more of the world rather than finer
  /// detail, as the forests take it, and is scored as several pictures side by side. `scalings` are
  /// scales.of(image).
  Expectation expect(const ImageView& image, const ChannelScales& scales, Span<const Scaling> scalings,
                     const Execution& execution) const;

 private:
  int classes_, side_, longest_;
  std::vector<RelativeWindow> windows_;  // side × side, then the whole picture
  ImageDescriber describer_;
  LinearMap scores_;  // each class's share of a window, then each class's presence in a picture
};

}  // namespace fernery::segment
