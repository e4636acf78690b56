#include "tasks/track/exposure.hpp"

#include <cmath>
#include <cstring>

#include "core/metering.hpp"

namespace fernery::track {
namespace {

using Extent = PixelRange::Extent;

constexpr int kSamples = 32;  // along each side of a region
// The target is metered in a box this many times its size, without this share of the values at each end.
constexpr float kSurroundings = 1.5F, kTail = 0.05F;
// Values count if they are within this many of the target's spans from its own.
constexpr float kHeadroom = 3;
// Black and white move outward at once, and inward by this share a frame, so that flicker does not move them.
constexpr float kRecovery = 0.02F;

// Every channel of a grid of pixels, for a 16-bit or float image.
std::vector<float> sample_values(const ImageView& image, const Box& region) {
  const auto place = [](float start, float length, int step, int pixels) {
    return static_cast<int>(std::clamp(start + length * (step + 0.5F) / kSamples, 0.F, pixels - 1.F));
  };
  const auto read = [](const uint8_t* address, auto value) {
    std::memcpy(&value, address, sizeof value);
    return static_cast<float>(value);
  };
  std::vector<float> values;
  for (int i = 0; i < kSamples * kSamples; ++i) {
    const int x = place(region.x0, region.width(), i % kSamples, image.width);
    const int y = place(region.y0, region.height(), i / kSamples, image.height);
    for (int channel = 0; channel < image.channels; ++channel) {
      const uint8_t* address = image.address(x, y, channel);
      values.push_back(image.type == PixelType::uint16 ? read(address, uint16_t{}) : read(address, 0.F));
    }
  }
  return values;
}

float quantile(std::vector<float>& values, float share) {
  const auto at = values.begin() + std::lround(share * (values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

// Hot pixels and marks for missing data may be too many for a quantile to pass over.
void drop_odd_values(std::vector<float>& values, Extent usual) {
  const auto end = std::partition(values.begin(), values.end(),
                                  [&](float value) { return value >= usual.low && value <= usual.high; });
  if (end != values.begin()) values.erase(end, values.end());
}

// The pixels under a region, and enough around a small one to tell which values are usual.
ImageView part_around(const ImageView& image, const Box& region) {
  const auto side = [](float centre, float length, int pixels) {
    const int kept = static_cast<int>(std::min<float>(std::max<float>(length, kSamples), pixels));
    return std::pair(static_cast<int>(std::clamp<float>(centre - kept / 2.F, 0, pixels - kept)), kept);
  };
  const auto [x, width] = side(region.centre_x(), region.width(), image.width);
  const auto [y, height] = side(region.centre_y(), region.height(), image.height);
  return image.crop(x, y, width, height);
}

}  // namespace

void Exposure::meter(const ImageView& image, const Box& target) {
  if (image.type == PixelType::uint8) return;
  const Box around = Box::around(target.centre_x(), target.centre_y(), kSurroundings * target.width(),
                                 kSurroundings * target.height());
  Extent usual = usual_extent(part_around(image, around));
  std::vector<float> values = sample_values(image, target);
  const float own = quantile(values, 0.5F);  // a saturated target is as flat as missing data
  usual.include({own, own});
  values = sample_values(image, around);
  drop_odd_values(values, usual);
  target_ = {quantile(values, kTail), quantile(values, 1 - kTail)};
  // A speck on a blank ground is all in one tail.
  if (target_.low == target_.high) target_ = {quantile(values, 0), quantile(values, 1)};
}

Scaling Exposure::adapt(const ImageView& image) {
  if (image.type == PixelType::uint8) return {};
  std::vector<float> values = sample_values(image, image.bounds());
  // The median keeps the scene in range when the camera's gain jumps, or drifts while the target is lost.
  float median = quantile(values, 0.5F);
  if (std::count(values.begin(), values.end(), median) > std::ptrdiff_t{kSamples} * kSamples / 4) {
    drop_odd_values(values, usual_extent(image));
    median = quantile(values, 0.5F);
  }
  Extent now = target_;
  now.include({median, median});
  const float room = kHeadroom * (now.high - now.low), least = now.low - room, most = now.high + room;
  for (const float value : values) {
    if (value >= least && value <= most) now.include({value, value});
  }
  auto& [black, white] = black_to_white_;
  if (black_to_white_.seen())
    black_to_white_ = {black + kRecovery * (now.low - black), white + kRecovery * (now.high - white)};
  black_to_white_.include(now);
  const float gain = 255 / std::max({white - black, 1e-6F * std::abs(black), 1e-30F});
  return {gain, -black * gain};
}

}  // namespace fernery::track
