#include "fernery/core/pixel_range.hpp"

#include <cmath>

#include "core/metering.hpp"
#include "core/pixel_kernels.hpp"
#include "fernery/core/error.hpp"

namespace fernery {
namespace {

constexpr std::array<const char*, 3> kTypeNames = {"8-bit", "16-bit", "float"};
constexpr std::array<float, 3> kFullScale = {255, 65535, 1};
// Under 16, the step from 12 to 16 bits, yet room for a specimen far brighter than any in training.
constexpr float kBrighterLimit = 8;
// A picture is on another scale if its peak is this far under both white and any training picture's peak.
constexpr float kUnderWhite = 12, kUnderDimmest = 6;
// Interpolation and noise take 0-1 floats a little past their ends.
constexpr float kOvershoot = 0.5F;
constexpr float kLargestValue = 1e30F;
// Thermal and CT data fill less of their bits than this, far from 0. They get their extremes and a margin.
constexpr float kLeastShare = 1.F / 8, kMargin = 1.F / 8;

// The greatest value of as many bits as the data has.
float sensor_white(PixelRange::Extent extent) {
  return std::max(255.F, std::exp2(std::ceil(std::log2(extent.high + 1))) - 1);
}

float peak(PixelRange::Extent extent) { return std::max(-extent.low, extent.high); }

float least_known(float first, float second) {
  return first > 0 && second > 0 ? std::min(first, second) : std::max(first, second);
}

}  // namespace

void PixelRange::Extent::include(Extent other) {
  if (other.seen()) *this = seen() ? Extent{std::min(low, other.low), std::max(high, other.high)} : other;
}

PixelRange::Extent PixelRange::measure(const ImageView& image) {
  image.check();
  if (image.type == PixelType::uint8) return {0, 255};
  Buffer<float> row(static_cast<size_t>(image.width) * image.channels);
  Extent all;
  for (int y = 0; y < image.height; ++y) {
    image.read_row(y, row.data());
    Extent extent;
    const bool finite = FERNERY_DISPATCH(finite_extremes)(row.data(), row.size(), extent.low, extent.high);
    require(finite, "the image has NaN or infinite pixels, the first in row ", y);
    all.include(extent);
  }
  return all;
}

void PixelRange::include(const ImageView& image) {
  const int type = static_cast<int>(image.type);
  Extent values = measure(image);
  if (image.type != PixelType::uint8) {
    values = usual_extent(image);
    if (has_detail(image, values)) dimmest_[type] = least_known(dimmest_[type], peak(values));
  }
  extents_[type].include(values);
}

void PixelRange::include(const PixelRange& other) {
  for (size_t type = 0; type < extents_.size(); ++type) {
    extents_[type].include(other.extents_[type]);
    dimmest_[type] = least_known(dimmest_[type], other.dimmest_[type]);
  }
}

PixelRange::Extent PixelRange::black_to_white(PixelType type) const {
  const Extent extent = extents_[static_cast<int>(type)];
  if (!extent.seen() || type == PixelType::uint8) return {0, kFullScale[static_cast<int>(type)]};
  if (type == PixelType::uint16) {
    const float span = extent.high - extent.low, white = sensor_white(extent);
    if (span == 0 || span >= kLeastShare * white || white == 255) return {0, white};
    const float margin = std::max(kMargin * span, (255 - span) / 2);
    return {extent.low - margin, extent.high + margin};
  }
  for (const float white : {1.F, 255.F}) {
    const bool spans_it = extent.high - extent.low >= white / 4;
    if (spans_it && extent.low >= -kOvershoot * white && extent.high <= (1 + kOvershoot) * white)
      return {0, white};
  }
  const bool flat = extent.high - extent.low < 1 / kLargestValue;
  return flat ? Extent{extent.low, extent.low + std::max(1.F, std::abs(extent.low))} : extent;
}

// The usual extent costs two more passes, so it is found only if quicker bounds leave a doubt.
void PixelRange::check_scale(const ImageView& image, Extent extremes) const {
  const int type = static_cast<int>(image.type);
  const Extent range = black_to_white(image.type);
  const bool is_learned = extents_[type].seen();
  const float span = range.high - range.low;
  const float scale = is_learned && image.type == PixelType::uint16 ? sensor_white(extents_[type]) : span;
  const float room = (is_learned ? kBrighterLimit - 1 : kOvershoot) * scale;
  const auto fits = [&](Extent values) {
    return values.low >= range.low - room && values.high <= range.high + room;
  };
  float dark = peak(range) / kUnderWhite;
  if (is_learned) dark = std::min(dark, dimmest_[type] / kUnderDimmest);
  if (is_learned && dimmest_[type] == 0 && image.type == PixelType::float32 && span > 64) dark = 1;
  if (std::none_of(extents_.begin(), extents_.end(), [](Extent extent) { return extent.seen(); })) dark = 0;
  if (fits(extremes)) {
    const Extent sampled = sampled_extent(image);
    if (dark == 0 || (sampled.seen() && peak(sampled) > dark)) return;
  }
  const Extent values = usual_extent(image);
  if (fits(values) && (peak(values) > dark || !has_detail(image, values))) return;
  require(!is_learned, "the image's values run from ", values.low, " to ", values.high,
          ", but the model was trained on a scale of ", range.low, " to ", range.high);
  require(false, "the image's ", kTypeNames[type], " values run from ", values.low, " to ", values.high,
          ", but a model that was not trained on that type takes them on a scale from 0 to ", range.high);
}

Scaling PixelRange::scaling(const ImageView& image) const {
  const int type = static_cast<int>(image.type);
  const Extent extremes = measure(image);
  for (int other = 0; other < 3 && !extents_[type].seen(); ++other) {
    const Extent trained = black_to_white(static_cast<PixelType>(other));
    require(trained.low == 0 && (trained.high == kFullScale[other] || trained.high == 255), "the image is ",
            kTypeNames[type], ", but the model was trained on ", kTypeNames[other], " values from ",
            trained.low, " to ", trained.high, "; give it images of that type");
  }
  if (image.type != PixelType::uint8) check_scale(image, extremes);
  return scaling(image.type);
}

Scaling PixelRange::scaling(PixelType type) const {
  const Extent range = black_to_white(type);
  const float gain = 255 / (range.high - range.low);
  return {gain, -range.low * gain};
}

void PixelRange::write(Archive& archive, const std::string& name) const {
  std::vector<float> ends;
  for (const Extent& extent : extents_) ends.insert(ends.end(), {extent.low, extent.high});
  archive.put<float>(name, ends, {3, 2});
  if (dimmest_ != std::array<float, 3>{})
    archive.put<float>(name + "_dimmest", std::vector<float>(dimmest_.begin(), dimmest_.end()));
}

PixelRange PixelRange::read(const Archive& archive, const std::string& name) {
  const Span<const float> ends = archive.get<float>(name, {3, 2});
  for (const float end : ends) require_intact(std::abs(end) < kLargestValue, name, " is out of range");
  PixelRange range;
  for (size_t type = 0; type < 3; ++type) range.extents_[type] = {ends[2 * type], ends[2 * type + 1]};
  require_intact(range.extents_[static_cast<int>(PixelType::uint16)].high >= 0, name, " is negative");
  if (archive.contains(name + "_dimmest")) {
    std::copy_n(archive.get_within<float>(name + "_dimmest", {3}, 0, kLargestValue).data(), 3,
                range.dimmest_.begin());
  }
  return range;
}

}  // namespace fernery
