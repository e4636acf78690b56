#include "tasks/classify/paper/describer.hpp"

#include <cmath>

#include "fernery/core/resample.hpp"
#include "fernery/features/patches.hpp"

namespace fernery {
namespace {

constexpr int kLongSide = 300, kLeastSide = 80;
// At level 3 a cell would share some 35 descriptors among 300 words.
constexpr int kTopWordLevel = 2;
constexpr int kLeastWords = 16, kMostWords = 4096;
// Level 3 of a small window has cells about as wide as the grid, so edges need finer tiles than words.
constexpr int kEdgeTile = kWindowGrid / 2;

PhogSettings shape_settings(Cue cue) {
  return cue == Cue::shape360 ? PhogSettings{40, true} : PhogSettings{};
}

void turn(Planes& channels, float degrees) {
  const float radians = degrees * 3.14159265F / 180, cosine = std::cos(radians), sine = std::sin(radians);
  for (Plane<float>& plane : channels) {
    Grey source;
    to_grey_bytes(plane.view(), {}, source);
    const float x = (plane.width() - 1) / 2.F, y = (plane.height() - 1) / 2.F;
    for (int row = 0; row < plane.height(); ++row) {
      const PatchGrid line = {
          x - cosine * x + sine * (row - y), y + sine * x + cosine * (row - y), cosine, 0, -sine, 0};
      sample_patch(source, line, plane.width(), 1, plane.row(row));
    }
  }
}

}  // namespace

Planes working_image(const ImageView& image, Scaling scaling) {
  image.check();
  const double cells_per_pixel = double{kLongSide} / kWindowGrid / std::max(image.width, image.height);
  const auto side = [&](int pixels) {
    return std::max(kLeastSide, kWindowGrid * static_cast<int>(std::lround(pixels * cells_per_pixel)));
  };
  return resample(image, image.bounds(), side(image.width), side(image.height), scaling);
}

PaperDescriber::PaperDescriber(const Archive& archive) {
  const auto cues = archive.get_within<uint8_t>("cues", {Archive::kAny}, 0, kCueNames.size() - 1);
  require_intact(
      !cues.empty() && std::adjacent_find(cues.begin(), cues.end(), std::greater_equal()) == cues.end(),
      "its cues are not in order");
  int32_t group = 0;
  for (const uint8_t cue : cues) {
    const Pyramid& pyramid = pyramids_.emplace_back(read_pyramid(archive, static_cast<Cue>(cue)));
    const float level_weight = 1.F / (cues.size() * (pyramid.top_level + 1));
    for (int level = 0; level <= pyramid.top_level; ++level) {
      const size_t bytes = static_cast<size_t>(pyramid.bins) << 2 * level;
      parts_.push_back(static_cast<int32_t>(bytes));
      groups_.insert(groups_.end(), bytes, group++);
      weights_.insert(weights_.end(), bytes, level_weight / PyramidSums::byte_gain(pyramid.bins, level));
    }
  }
}

PaperDescriber::Pyramid PaperDescriber::read_pyramid(const Archive& archive, Cue cue) {
  if (cue == Cue::shape180 || cue == Cue::shape360)
    return {cue, shape_settings(cue).bins, shape_settings(cue).top_level};
  const std::string name = std::string(kCueNames[static_cast<int>(cue)]) + "_words";
  const int length = cue == Cue::grey ? kGreyWordLength : kColourWordLength;
  const auto words = archive.get_within<uint8_t>(name, {Archive::kAny, length}, 0, 127);
  const size_t count = words.size() / length;
  require_intact(count >= kLeastWords && count <= kMostWords, name, " has ", count, " words");
  vocabularies_[static_cast<int>(cue)] = Codebook(words, length);
  return {cue, static_cast<int>(count), kTopWordLevel};
}

DescribedImage PaperDescriber::describe(const ImageView& image, Scaling scaling, float degrees) const {
  Planes channels = working_image(image, scaling);
  if (degrees != 0) turn(channels, degrees);
  DescribedImage described;
  described.width = channels[0].width();
  described.height = channels[0].height();
  if (pyramids_.front().of_words()) {
    const PhowDescriptors descriptors(channels, vocabularies_[1].size() > 0);
    for (size_t i = 0; i < vocabularies_.size(); ++i) {
      if (vocabularies_[i].size() > 0) described.words[i] = descriptors.words(vocabularies_[i]);
    }
  }
  if (!pyramids_.back().of_words()) described.edges = canny_edges(to_grey(channels));
  return described;
}

PaperDescriber::Windows::Windows(const PaperDescriber& describer, const DescribedImage& image)
    : describer_(describer) {
  const auto tiles = [&](int side) {
    return Tiling{image.width, image.height, image.width / side, image.height / side};
  };
  for (const Pyramid& pyramid : describer.pyramids_) {
    sums_.push_back(
        pyramid.of_words()
            ? word_sums(image.words[static_cast<int>(pyramid.cue)], pyramid.bins, tiles(kWindowGrid))
            : orientation_sums(image.edges, tiles(kEdgeTile), shape_settings(pyramid.cue)));
  }
}

void PaperDescriber::Windows::pool(Span<const Box> windows, uint8_t* descriptors) const {
  // One cue at a time, so that its sums stay in the cache.
  for (size_t i = 0; i < sums_.size(); ++i) {
    const Pyramid& pyramid = describer_.pyramids_[i];
    for (size_t k = 0; k < windows.size(); ++k)
      sums_[i].pyramid(windows[k], pyramid.top_level, descriptors + k * describer_.length());
    descriptors += pyramid.bins * pyramid_cells(pyramid.top_level);
  }
}

}  // namespace fernery
