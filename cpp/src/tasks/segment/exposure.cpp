#include "tasks/segment/exposure.hpp"

#include <cmath>

#include "core/metering.hpp"
#include "fernery/features/channel_reader.hpp"

namespace fernery::segment {
namespace {

constexpr double kSamples = 12000;
constexpr double kStrays = 0.002;   // at each end
constexpr size_t kLeastStrays = 4;  // a pixel may be in four samples
constexpr int kDetailPixels = 12;   // between the samples of a second difference
constexpr float kLeastDetail = 1e-3F;

// Of one channel, or of all together.
struct Samples {
  std::vector<float> means, steps, details;
};

// The value that would have this rank. It reorders the values.
float ranked(std::vector<float>& values, size_t rank) {
  std::nth_element(values.begin(), values.begin() + static_cast<ptrdiff_t>(rank), values.end());
  return values[rank];
}

size_t strays_among(size_t count) {
  return std::min((count - 1) / 4, std::max(kLeastStrays, static_cast<size_t>(kStrays * (count - 1))));
}

// The farthest from the middle but for the strays. A heap of so few seldom changes, so it beats a selection.
template <class Order>
float extreme(const std::vector<float>& values, Order order) {
  std::vector<float> farthest(strays_among(values.size()) + 1);
  std::partial_sort_copy(values.begin(), values.end(), farthest.begin(), farthest.end(), order);
  return farthest.back();
}

Exposure summarise(Samples& samples) {
  if (samples.means.empty()) return {};
  const float low = extreme(samples.means, std::less<>()), high = extreme(samples.means, std::greater<>());
  const float span = high - low, median = ranked(samples.means, (samples.means.size() - 1) / 2);
  if (span <= 0) return {low, median, high, 0};
  double total = 0;
  for (const float step : samples.steps) total += std::min(step, span);
  const float detail = samples.details.empty() ? span : extreme(samples.details, std::greater<>());
  const auto step = static_cast<float>(total / static_cast<double>(samples.steps.size()));
  return {low, median, high, step / std::max(detail, kLeastDetail * span)};
}

// How far each mean is from the midpoint of those on either side, across or down. A gap is NaN.
void add_details(const Plane<float>& means, int lag, std::vector<float>& details) {
  for (int j = 0; j < means.height(); ++j) {
    for (int i = 0; i < means.width(); ++i) {
      float detail = NAN;
      if (i >= lag && i + lag < means.width())
        detail = std::abs(means.at(i, j) - (means.at(i - lag, j) + means.at(i + lag, j)) / 2);
      if (j >= lag && j + lag < means.height()) {
        const float down = std::abs(means.at(i, j) - (means.at(i, j - lag) + means.at(i, j + lag)) / 2);
        detail = std::isnan(detail) ? down : std::max(detail, down);
      }
      if (std::isfinite(detail)) details.push_back(detail);
    }
  }
}

}  // namespace

std::vector<Exposure> measure_exposure(const ImageView& image, Span<const Scaling> scalings, bool together) {
  const int channels = static_cast<int>(scalings.size());
  const double pixels = static_cast<double>(image.width) * image.height * (together ? channels : 1);
  const int spacing = std::max(1, static_cast<int>(std::sqrt(pixels / kSamples)));
  const auto count = [&](int side) { return std::max(0, side - 2) / spacing + 1; };
  const auto place = [&](int sample, int side) {
    return std::max(0, side - 2) % spacing / 2 + sample * spacing;
  };
  // Widened for rounding. Bytes have no room for a value far from the rest.
  const auto [least, most] =
      image.type == PixelType::uint8 ? PixelRange::Extent{0, 255} : usual_extent(image);
  const float slack = 0.01F * (most - least) + 1e-5F * std::max(-least, most);

  std::vector<Samples> groups(together ? 1 : channels);
  Planes means(channels, Plane<float>(count(image.width), count(image.height), NAN));
  ChannelReader reader(image, scalings);
  Plane<float> rows(image.width, 2 * channels);
  for (int j = 0; j < count(image.height); ++j) {
    const int y = place(j, image.height);
    reader.read(y, rows);
    reader.read(std::min(y + 1, image.height - 1), rows, channels);
    for (int c = 0; c < channels; ++c) {
      Samples& samples = groups[together ? 0 : c];
      const float *upper = rows.row(c), *lower = rows.row(channels + c);
      const float lowest = (least - slack) * scalings[c].gain + scalings[c].offset;
      const float highest = (most + slack) * scalings[c].gain + scalings[c].offset;
      for (int i = 0, x = place(0, image.width); i < means[c].width(); ++i, x += spacing) {
        const int next = std::min(x + 1, image.width - 1);
        const float low = std::min(std::min(upper[x], upper[next]), std::min(lower[x], lower[next]));
        const float high = std::max(std::max(upper[x], upper[next]), std::max(lower[x], lower[next]));
        const float mean = (upper[x] + upper[next] + lower[x] + lower[next]) / 4;
        if (low < lowest || high > highest || !std::isfinite(mean)) continue;
        samples.means.push_back(means[c].at(i, j) = mean);
        samples.steps.push_back((std::abs(upper[x] - lower[next]) + std::abs(upper[next] - lower[x])) / 2);
      }
    }
  }
  for (int c = 0; c < channels; ++c)
    add_details(means[c], ceil_div(kDetailPixels, spacing), groups[together ? 0 : c].details);
  std::vector<Exposure> exposures(channels);
  for (int c = 0; c < channels; ++c) exposures[c] = together && c > 0 ? exposures[0] : summarise(groups[c]);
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
  const float excess = roughness / limits.roughest;
  const float shrinking = std::max(1.F, excess * excess);
  const float span = std::max((high - low) * shrinking, limits.least_span), spare = span - (high - low);
  const float black =
      std::max(high - span - spare / 2, std::min(low + spare / 2, median - limits.rest * span));
  return {255 / span, -black * 255 / span};
}

}  // namespace fernery::segment
