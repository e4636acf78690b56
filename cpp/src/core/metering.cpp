#include "core/metering.hpp"

#include <limits>

namespace fernery {
namespace {

using Extent = PixelRange::Extent;

constexpr float kFar = std::numeric_limits<float>::infinity();
constexpr int kSmallestSide = 8;  // in less, no value can be called odd
constexpr int kCorner = 2;        // pixels between a square's corners
constexpr float kHeadroom = 2;
constexpr int kSampledRows = 8, kDetailRows = 64;
constexpr double kSpeckShare = 1e-3, kDetailOverNoise = 1.5;

size_t row_length(const ImageView& image) { return static_cast<size_t>(image.width) * image.channels; }

// A running least and greatest value for each column, which unlike a single pair can be vectorised.
struct Columns {
  Buffer<float> lows, highs;

  explicit Columns(size_t count) : lows(count, kFar), highs(count, -kFar) {}
  Extent ends() const {
    return {*std::min_element(lows.begin(), lows.end()), *std::max_element(highs.begin(), highs.end())};
  }
};

// Low is above high if there are only flat areas and their edges, and infinite if there is no edge.
Extent vouched_levels(const ImageView& image, int row_step) {
  const size_t across = static_cast<size_t>(kCorner) * image.channels, count = row_length(image) - across;
  Buffer<float> upper(row_length(image)), lower(upper.size());
  Columns columns(count);
  float *lows = columns.lows.data(), *highs = columns.highs.data();
  for (int y = 0; y + kCorner < image.height; y += row_step) {
    image.read_row(y, upper.data());
    image.read_row(y + kCorner, lower.data());
    for (size_t i = 0; i < count; ++i) {
      const float a = upper[i], b = upper[i + across], c = lower[i], d = lower[i + across];
      const float least = std::min(std::min(a, b), std::min(c, d));
      const float most = std::max(std::max(a, b), std::max(c, d));
      const float low = lows[i], high = highs[i], unless_flat = least < most ? 0 : kFar;
      lows[i] = std::min(low, most + unless_flat);
      highs[i] = std::max(high, least - unless_flat);
    }
  }
  return columns.ends();
}

Extent extremes_within(const ImageView& image, Extent fence) {
  Buffer<float> row(row_length(image));
  Columns columns(row.size());
  float *lows = columns.lows.data(), *highs = columns.highs.data();
  for (int y = 0; y < image.height; ++y) {
    image.read_row(y, row.data());
    for (size_t i = 0, count = row.size(); i < count; ++i) {
      const float value = row[i], low = lows[i], high = highs[i];
      lows[i] = std::min(low, value + (value < fence.low ? kFar : 0));
      highs[i] = std::max(high, value - (value > fence.high ? kFar : 0));
    }
  }
  return columns.ends();
}

// Of two flat levels, one that only a few pixels have is a speck on a blank picture.
Extent without_speck(const ImageView& image, Extent levels) {
  Buffer<float> row(row_length(image));
  double dark = 0, bright = 0;
  for (int y = 0; y < image.height; ++y) {
    image.read_row(y, row.data());
    dark += std::count_if(row.begin(), row.end(), [&](float value) { return value <= levels.low; });
    bright += std::count_if(row.begin(), row.end(), [&](float value) { return value >= levels.high; });
  }
  if (bright < kSpeckShare * dark) return {levels.low, levels.low};
  return dark < kSpeckShare * bright ? Extent{levels.high, levels.high} : levels;
}

bool is_tiny(const ImageView& image) { return std::min(image.width, image.height) < kSmallestSide; }

}  // namespace

Extent usual_extent(const ImageView& image) {
  Extent levels = is_tiny(image) ? Extent{kFar, -kFar} : vouched_levels(image, 1);
  if (levels.low == kFar) return extremes_within(image, {-kFar, kFar});
  if (levels.low > levels.high) levels = without_speck(image, {levels.high, levels.low});
  const float room = kHeadroom * (levels.high - levels.low);
  return extremes_within(image, {levels.low - room, levels.high + room});
}

Extent sampled_extent(const ImageView& image) {
  return is_tiny(image) ? Extent{} : vouched_levels(image, image.height / kSampledRows);
}

// Second differences ignore shading, and those of noise are as large over two pixels as over many.
bool has_detail(const ImageView& image, Extent extent) {
  if (is_tiny(image)) return false;
  Buffer<float> above(row_length(image)), middle(above.size()), below(above.size());
  const auto read = [&](int y, Buffer<float>& row) {
    image.read_row(y, row.data());
    for (float& value : row) value = std::clamp(value, extent.low, extent.high);
  };
  const auto mean_square_over = [&](int pixels) {
    const size_t across = static_cast<size_t>(pixels) * image.channels;
    double sum = 0, count = 0;
    for (int y = pixels; y + pixels < image.height; y += ceil_div(image.height, kDetailRows)) {
      read(y - pixels, above);
      read(y, middle);
      read(y + pixels, below);
      for (size_t i = across; i + across < middle.size(); ++i, ++count) {
        const double twice = 2.0 * middle[i], down = twice - above[i] - below[i];
        const double along = twice - middle[i - across] - middle[i + across];
        sum += down * down + along * along;
      }
    }
    return sum / count;
  };
  const int side = std::min(image.width, image.height);
  return mean_square_over(std::max(kCorner + 1, side / 8)) > kDetailOverNoise * mean_square_over(kCorner);
}

}  // namespace fernery
