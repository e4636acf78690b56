#include "tasks/segment/channel_scales.hpp"

#include "fernery/features/channel_reader.hpp"

namespace fernery::segment {
namespace {

Scaling in_turn(Scaling first, Scaling second) {
  return {first.gain * second.gain, first.offset * second.gain + second.offset};
}

}  // namespace

ChannelScales::ChannelScales(const Archive& archive) : range_(PixelRange::read(archive, "range")) {
  constexpr float kLargest = 1e12F;
  const Span<const float> values =
      archive.get_within<float>("adjustments", {Archive::kAny, 2}, -kLargest, kLargest);
  require_intact(!values.empty() && values.size() / 2 <= kMaxImageChannels,
                 "it has too few or too many channels");
  for (size_t i = 0; i < values.size(); i += 2) adjustments_.push_back({values[i], values[i + 1]});
  if (archive.contains("normalise/limits")) normaliser_.emplace(archive.section("normalise"), channels());
}

std::vector<Scaling> ChannelScales::of(const ImageView& image) const {
  const Scaling scaling = range_.scaling(image);
  ChannelReader::check(image, channels());
  std::vector<Scaling> scalings = adjustments_;
  for (Scaling& own : scalings) own = in_turn(scaling, own);
  if (!normaliser_) return scalings;
  const std::vector<Exposure> exposures = measure_exposure(image, scalings, normaliser_->together());
  for (int c = 0; c < channels(); ++c)
    scalings[c] = in_turn(scalings[c], normaliser_->scaling(c, exposures[c]));
  return scalings;
}

Buffer<uint8_t> scaled_bytes(const ImageView& image, Span<const Scaling> scalings) {
  const auto channels = static_cast<ptrdiff_t>(scalings.size());
  ChannelReader reader(image, scalings);
  Plane<float> values(image.width, static_cast<int>(channels));
  Buffer<uint8_t> bytes(channels * image.width * image.height);
  for (int y = 0; y < image.height; ++y) {
    reader.read(y, values);
    uint8_t* row = &bytes[channels * image.width * y];
    for (int c = 0; c < channels; ++c) {
      for (int x = 0; x < image.width; ++x)
        row[x * channels + c] = static_cast<uint8_t>(std::min(255.F, std::max(0.F, values.at(x, c) + 0.5F)));
    }
  }
  return bytes;
}

}  // namespace fernery::segment
