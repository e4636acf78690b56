#pragma once

#include "fernery/core/pixel_range.hpp"

namespace fernery::segment {

/// How a segmenter's training images were brought to the 0-255 scale, one channel at a time.
class ChannelScales {
 public:
  explicit ChannelScales(const Archive& archive);

  int channels() const { return static_cast<int>(adjustments_.size()); }
  const PixelRange& range() const { return range_; }
  /// For each channel, the range's scaling of an image followed by the channel's own adjustment.
  std::vector<Scaling> after(Scaling scaling) const;

 private:
  PixelRange range_;
  std::vector<Scaling> adjustments_;
};

}  // namespace fernery::segment
