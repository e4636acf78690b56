#include "fernery/features/image_describer.hpp"

#include <cmath>

namespace fernery {

ImageDescriber::ImageDescriber(const Archive& archive) : local_(archive) {
  constexpr size_t kMaxParts = 64;
  for (size_t cue = 0; cue < local_.cues(); ++cue) {
    const Archive stored = archive.section("cue" + std::to_string(cue));
    const FisherEncoder& encoder = encoders_.emplace_back(stored);
    require_intact(stored.array("axes").shape[1] == kLocalLength, "axes has the wrong shape");
    const Span<const int32_t> cells =
        stored.get_within<int32_t>("cells", {Archive::kAny}, 1, Pooling::kMaxCells);
    const Span<const float> spreads =
        stored.get_within<float>("spreads", {static_cast<int64_t>(cells.size())}, 0, 10);
    poolings_.emplace_back();
    for (size_t i = 0; i < cells.size(); ++i) {
      const size_t length = encoder.length(poolings_.back().emplace_back(Pooling{cells[i], spreads[i]}));
      require_intact(length <= DescriptionsView::kMaxPartLength && parts_.size() < kMaxParts,
                     "its descriptions are too long");
      parts_.push_back(static_cast<int32_t>(length));
    }
  }
  if (!archive.contains("size_waves")) return;
  const Span<const float> waves = archive.get_within<float>("size_waves", {Archive::kAny, 2}, -1e3F, 1e3F);
  require_intact(!waves.empty() && waves.size() % 4 == 0 && waves.size() <= DescriptionsView::kMaxPartLength,
                 "size_waves has the wrong shape");
  size_waves_.assign(waves.begin(), waves.end());
  parts_.push_back(static_cast<int32_t>(waves.size()));
}

float ImageDescriber::write_size(const ImageWords& words, uint8_t* bytes) const {
  double first = std::log(words.width), second = std::log(words.height);
  if (local_.any_angle() && first < second) std::swap(first, second);
  for (size_t i = 0; i < size_waves_.size(); i += 2) {
    const double phase = size_waves_[i] * first + size_waves_[i + 1] * second;
    bytes[i] = static_cast<uint8_t>(kSmallZero + std::lround(kSmallLimit * std::cos(phase)));
    bytes[i + 1] = static_cast<uint8_t>(kSmallZero + std::lround(kSmallLimit * std::sin(phase)));
  }
  return std::sqrt(2.F / static_cast<float>(size_waves_.size())) / kSmallLimit;
}

ImageWords ImageDescriber::words(const ImageView& image, Scaling scaling) const {
  const Planes bands = local_.bands(image, scaling);
  const float aspect = static_cast<float>(image.width) / image.height;
  ImageWords words = {{}, image.width, image.height};
  for (size_t cue = 0; cue < encoders_.size(); ++cue)
    words.cues.push_back(encoders_[cue].assign(local_.describe(bands, cue), aspect));
  return words;
}

Descriptions ImageDescriber::pool(const ImageWords& words, Span<const RelativeWindow> windows) const {
  Descriptions described(windows.size(), parts_);
  uint8_t* bytes = described.bytes.data();
  float* scale = described.scales.data();
  for (const RelativeWindow& window : windows) {
    for (size_t cue = 0; cue < encoders_.size(); ++cue) {
      for (const Pooling& pooling : poolings_[cue]) {
        *scale++ = encoders_[cue].pool(words.cues.at(cue), window, pooling, bytes);
        bytes += encoders_[cue].length(pooling);
      }
    }
    if (sees_size()) {
      *scale++ = write_size(words, bytes);
      bytes += size_waves_.size();
    }
  }
  return described;
}

}  // namespace fernery
