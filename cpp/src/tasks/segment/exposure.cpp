#include "tasks/segment/exposure.hpp"

#include <cmath>

#include "core/metering.hpp"
#include "fernery/features/channel_reader.hpp"

namespace fernery::segment {
namespace {

constexpr double kSamples = 16384;
constexpr double kStrays = 0.002;   // at each end
constexpr size_t kLeastStrays = 4;  // a pixel may be in four samples

Exposure summarise(std::vector<float>& means, const std::vector<float>& steps) {
  if (means.empty()) return {};
  const size_t last = means.size() - 1;
  const size_t strays = std::min(last / 4, std::max(kLeastStrays, static_cast<size_t>(kStrays * last)));
  const auto middle = means.begin() + static_cast<ptrdiff_t>(last / 2);
  const auto low = means.begin() + static_cast<ptrdiff_t>(strays);
  const auto high = means.end() - 1 - static_cast<ptrdiff_t>(strays);
  std::nth_element(means.begin(), middle, means.end());
  const float median = *middle;
  std::nth_element(means.begin(), low, middle + 1);
  if (high > middle) std::nth_element(middle + 1, high, means.end());
  const Exposure found = {*low, median, std::max(median, *high), 0};
  double total = 0;
  for (const float step : steps) total += std::min(step, found.high - found.low);
  return {found.low, median, found.high, static_cast<float>(total / static_cast<double>(steps.size()))};
}

}  // namespace

std::vector<Exposure> measure_exposure(const ImageView& image, Span<const Scaling> scalings, bool together) {
  const int channels = static_cast<int>(scalings.size());
  const double pixels = static_cast<double>(image.width) * image.height * (together ? channels : 1);
  const int spacing = std::max(1, static_cast<int>(std::sqrt(pixels / kSamples)));
  const auto first = [&](int side) { return std::max(0, side - 2) % spacing / 2; };
  std::vector<std::vector<float>> means(together ? 1 : channels), steps(means.size());
  ChannelReader reader(image, scalings);
  Plane<float> rows(image.width, 2 * channels);
  // Widened for rounding. Bytes have no room for a value far from the rest.
  const auto [least, most] =
      image.type == PixelType::uint8 ? PixelRange::Extent{0, 255} : usual_extent(image);
  const float slack = 0.01F * (most - least) + 1e-5F * std::max(-least, most);
  for (int y = first(image.height); y < std::max(1, image.height - 1); y += spacing) {
    reader.read(y, rows);
    reader.read(std::min(y + 1, image.height - 1), rows, channels);
    for (int c = 0; c < channels; ++c) {
      const float *upper = rows.row(c), *lower = rows.row(channels + c);
      const float lowest = (least - slack) * scalings[c].gain + scalings[c].offset;
      const float highest = (most + slack) * scalings[c].gain + scalings[c].offset;
      for (int x = first(image.width); x < std::max(1, image.width - 1); x += spacing) {
        const int next = std::min(x + 1, image.width - 1);
        const auto [low, high] = std::minmax({upper[x], upper[next], lower[x], lower[next]});
        const float mean = (upper[x] + upper[next] + lower[x] + lower[next]) / 4;
        if (low < lowest || high > highest || !std::isfinite(mean)) continue;
        means[together ? 0 : c].push_back(mean);
        steps[together ? 0 : c].push_back(
            (std::abs(upper[x] - lower[next]) + std::abs(upper[next] - lower[x])) / 2);
      }
    }
  }
  std::vector<Exposure> exposures(channels);
  for (int c = 0; c < channels; ++c)
    exposures[c] = together && c > 0 ? exposures[0] : summarise(means[c], steps[c]);
  return exposures;
}

Normaliser::Normaliser(const Archive& archive, int channels)
    : together_(archive.scalar<uint8_t>("together", 0, 1) != 0) {
  const Span<const float> values = archive.get_within<float>("limits", {channels, 3}, 1e-6F, 1e6F);
  for (size_t i = 0; i < values.size(); i += 3) limits_.push_back({values[i], values[i + 1], values[i + 2]});
}

Scaling Normaliser::scaling(int channel, const Exposure& exposure) const {
  const auto [low, median, high, roughness] = exposure;
  const Limits& limits = limits_[channel];
  const float span = std::max({high - low, roughness / limits.roughest, limits.least_span});
  const float black = std::max(high - span, std::min(low, median - limits.rest * span));
  return {255 / span, -black * 255 / span};
}

}  // namespace fernery::segment
