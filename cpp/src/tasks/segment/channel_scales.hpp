#pragma once

#include <optional>

#include "tasks/segment/exposure.hpp"

namespace fernery::segment {

/// How a segmenter's images are brought to the 0-255 scale, one channel at a time.
class ChannelScales {
 public:
  explicit ChannelScales(const Archive& archive);

  int channels() const { return static_cast<int>(adjustments_.size()); }
  const PixelRange& range() const { return range_; }
  bool normalises() const { return normaliser_.has_value(); }
  /// Checks an image. For each channel, gives the range's scaling followed by the channel's own adjustment
  /// and by any normalising.
  std::vector<Scaling> of(const ImageView& image) const;

 private:
  PixelRange range_;
  std::vector<Scaling> adjustments_;
  std::optional<Normaliser> normaliser_;
};

/// An image on the 0-255 scale, as height × width × channels bytes. `scalings` are those of a ChannelReader.
Buffer<uint8_t> scaled_bytes(const ImageView& image, Span<const Scaling> scalings);

}  // namespace fernery::segment
