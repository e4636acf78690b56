#include "tasks/segment/channel_scales.hpp"

namespace fernery::segment {

ChannelScales::ChannelScales(const Archive& archive) : range_(PixelRange::read(archive, "range")) {
  constexpr float kLargest = 1e12F;
  const Span<const float> values =
      archive.get_within<float>("adjustments", {Archive::kAny, 2}, -kLargest, kLargest);
  require_intact(!values.empty() && values.size() / 2 <= kMaxImageChannels,
                 "it has too few or too many channels");
  for (size_t i = 0; i < values.size(); i += 2) adjustments_.push_back({values[i], values[i + 1]});
}

std::vector<Scaling> ChannelScales::after(Scaling scaling) const {
  std::vector<Scaling> scalings = adjustments_;
  for (Scaling& own : scalings) own = {scaling.gain * own.gain, scaling.offset * own.gain + own.offset};
  return scalings;
}

}  // namespace fernery::segment
