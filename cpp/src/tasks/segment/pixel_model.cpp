#include "tasks/segment/pixel_model.hpp"

#include "tasks/segment/specks.hpp"

namespace fernery::segment {
namespace {

// Tiles start at multiples of the largest cell, so that their cells are the whole image's.
constexpr int kAlignment = 1 << (FilterPyramid::kMaxLevels - 1);
constexpr double kTileBytes = 480e6;
constexpr int kSmallestTile = 256;

// Equal lengths, of at most `longest`, that cover a side.
int even_length(int side, int longest) {
  return round_up(ceil_div(side, ceil_div(side, longest)), kAlignment);
}

}  // namespace

PixelModel::PixelModel(const Archive& archive, int classes)
    : classes_(classes), step_log2_(archive.scalar<int32_t>("step_log2", 0, kMaxStepLog2)), scales_(archive) {
  if (archive.contains("smallest")) {
    const Span<const int32_t> areas = archive.get_within<int32_t>("smallest", {classes}, 0, INT32_MAX);
    if (*std::max_element(areas.begin(), areas.end()) > 0) smallest_.assign(areas.begin(), areas.end());
  }
  if (archive.contains("patch_forest/patch_size")) {
    patch_forest_.emplace(archive.section("patch_forest"), channels());
    require_intact(patch_forest_->classes() == classes, "its forest has the wrong classes");
    return;
  }
  words_ = TextureWords(archive.section("words"), channels());
  cascade_.emplace(archive, channels(), words_.size(), classes, step_log2_);
  edge_sharpness_ = archive.scalar<float>("edge_sharpness", 0, kMaxSharpness);
  if (archive.contains("prior/side")) prior_.emplace(archive.section("prior"), classes);
}

// The side of the largest square whose planes and lattices fit in kTileBytes.
int PixelModel::affordable_side() const {
  constexpr double kBytesPerPosterior = 16;  // in two lattices, the logits and the context
  double bytes = kBytesPerPosterior * (classes_ + kPlacePlanes) / (1 << 2 * step_log2_);
  for (int level = 0; level < FilterPyramid::kMaxLevels; ++level) {
    const int words = level < TextureWords::kLevel ? 0 : words_.size();
    bytes += 2.0 * (FilterPyramid::planes(channels(), level) + words) / (1 << 2 * level);
  }
  return static_cast<int>(std::sqrt(kTileBytes / bytes));
}

void PixelModel::for_each_tile(const ImageView& image, Span<const float> class_weights, int longest,
                               const Execution& execution,
                               const std::function<void(const Tile&)>& take) const {
  require(longest >= 0, "tile must not be negative");
  const std::vector<Scaling> scalings = scales_.of(image);
  const Expectation expected = prior_ ? prior_->expect(image, scales_, scalings, execution) : Expectation();

  const int around_specks = smallest_.empty() ? 0 : kLongestSpeck + 2 * step();
  int reach = cascade_ ? cascade_->margin() : 0;
  if (patch_forest_) reach = patch_forest_->patch_size() / 2 + 2 * step();
  const int margin = round_up(reach + around_specks, kAlignment), side = affordable_side();
  if (longest == 0) {
    const bool fits = int64_t{image.width + kAlignment} * (image.height + kAlignment) <= int64_t{side} * side;
    longest = fits ? kMaxImageSide : std::max(kSmallestTile, side - 2 * margin);
  }
  const int width = even_length(image.width, longest), height = even_length(image.height, longest);
  for (int y = 0; y < image.height; y += height) {
    for (int x = 0; x < image.width; x += width) {
      const IntBox place = {x, y, std::min(image.width, x + width), std::min(image.height, y + height)};
      const IntBox seen = place.widened(margin, image.width, image.height);
      const IntBox part = {x - seen.x0, y - seen.y0, place.x1 - seen.x0, place.y1 - seen.y0};
      const auto finish = [&](Lattice lattice, const Guide& guide) {
        if (!class_weights.empty()) lattice.weigh(class_weights, execution);
        if (!smallest_.empty()) doubt_specks(lattice, smallest_);
        take({lattice, guide, part, place});
      };
      if (patch_forest_) {
        const PatchImage patches(image.crop(seen.x0, seen.y0, seen.width(), seen.height()), scalings,
                                 patch_forest_->patch_size());
        finish(patch_forest_->classify(patches, step_log2_, execution), {});
      } else if (cascade_) {
        Scene scene(image, seen, scalings, execution);
        scene.add_words(words_, execution);
        const IntBox wanted = part.widened(around_specks, seen.width(), seen.height());
        finish(cascade_->run(scene, wanted, expected, execution), scene.guide(edge_sharpness_));
      }
    }
  }
}

}  // namespace fernery::segment
