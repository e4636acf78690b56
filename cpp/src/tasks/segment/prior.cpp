#include "tasks/segment/prior.hpp"

namespace fernery::segment {
namespace {

constexpr int kMaxSide = 8;
// Pictures are enlarged to a fixed area to be described, so many small ones would cost far too much.
constexpr int kSmallestPicture = 256;
constexpr float kLargestScore = 10;

}  // namespace

Prior::Prior(const Archive& archive, int classes)
    : classes_(classes),
      side_(archive.scalar<int32_t>("side", 1, kMaxSide)),
      longest_(std::max(kSmallestPicture, archive.scalar<int32_t>("longest", 1, kMaxImageSide))),
      describer_(archive.section("describer")),
      scores_(archive.section("scores"), describer_.parts()) {
  const Span<const float> corners = archive.get_within<float>("windows", {side_ * side_ + 1, 4}, -2, 3);
  for (size_t i = 0; i < corners.size(); i += 4) {
    windows_.push_back({{corners[i], corners[i + 1], corners[i + 2], corners[i + 3]}});
    require_intact(!windows_.back().box.empty(), "a window of its prior is empty");
  }
  require_intact(scores_.outputs() == 2 * classes, "its prior has the wrong classes");
}

Expectation Prior::expect(const ImageView& image, const ChannelScales& scales, Span<const Scaling> scalings,
                          const Execution& execution) const {
  const Scaling scaling = scales.normalises() ? Scaling() : scales.range().scaling(image);
  const int across = std::max(1, image.width / longest_), down = std::max(1, image.height / longest_);
  Expectation expected = {across, down, across * side_, down * side_, {}};
  expected.terms.resize(size_t{Expectation::kTerms} * classes_ * expected.columns * expected.rows);
  parallel_for(static_cast<size_t>(across) * down, execution, [&](size_t picture, int) {
    const auto i = static_cast<int64_t>(picture % across), j = static_cast<int64_t>(picture / across);
    const int64_t x0 = i * image.width / across, x1 = (i + 1) * image.width / across;
    const int64_t y0 = j * image.height / down, y1 = (j + 1) * image.height / down;
    ImageView part = image.crop(x0, y0, x1 - x0, y1 - y0);
    Buffer<uint8_t> normalised;
    if (scales.normalises()) {
      normalised = scaled_bytes(part, scalings);
      part = ImageView(normalised.data(), part.width, part.height, scales.channels());
    }
    const ImageWords words = describer_.words(part, scaling);
    std::vector<float> scores = scores_.apply(describer_.pool(words, windows_).view());
    for (float& score : scores) score = std::min(kLargestScore, std::max(-kLargestScore, score));

    const ptrdiff_t cells = ptrdiff_t{side_} * side_, outputs = scores_.outputs();
    for (int c = 0; c < classes_; ++c) {
      float mean = 0;
      for (ptrdiff_t cell = 0; cell < cells; ++cell)
        mean += scores[cell * outputs + c] / static_cast<float>(cells);
      for (ptrdiff_t cell = 0; cell < cells; ++cell) {
        const ptrdiff_t at = (j * side_ + cell / side_) * expected.columns + i * side_ + cell % side_;
        float* terms = &expected.terms[(at * classes_ + c) * Expectation::kTerms];
        terms[0] = scores[cell * outputs + c];
        terms[1] = scores[cells * outputs + classes_ + c];
        terms[2] = mean;
      }
    }
  });
  return expected;
}

}  // namespace fernery::segment
