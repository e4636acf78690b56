#include "fernery/features/image_describer.hpp"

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
}

ImageWords ImageDescriber::words(const ImageView& image, Scaling scaling) const {
  const Planes bands = local_.bands(image, scaling);
  const float aspect = static_cast<float>(image.width) / image.height;
  ImageWords words;
  for (size_t cue = 0; cue < encoders_.size(); ++cue)
    words.push_back(encoders_[cue].assign(local_.describe(bands, cue), aspect));
  return words;
}

Descriptions ImageDescriber::pool(const ImageWords& words, Span<const RelativeWindow> windows) const {
  Descriptions described(windows.size(), parts_);
  uint8_t* bytes = described.bytes.data();
  float* scale = described.scales.data();
  for (const RelativeWindow& window : windows) {
    for (size_t cue = 0; cue < encoders_.size(); ++cue) {
      for (const Pooling& pooling : poolings_[cue]) {
        *scale++ = encoders_[cue].pool(words.at(cue), window, pooling, bytes);
        bytes += encoders_[cue].length(pooling);
      }
    }
  }
  return described;
}

}  // namespace fernery
