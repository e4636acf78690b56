#include "tasks/segment/pixel_model.hpp"

#include "tasks/segment/montage.hpp"
#include "tasks/segment/scene_source.hpp"
#include "tasks/segment/specks.hpp"
#include "tasks/segment/sweep.hpp"

namespace fernery::segment {
namespace {

// Tiles start at multiples of the largest cell, so that their cells are the whole image's.
constexpr int kAlignment = 1 << (FilterPyramid::kMaxLevels - 1);
constexpr double kTileBytes = 480e6;
// Many slices are kept at once, so smaller tiles than this allows would be mostly margin.
constexpr double kSlabBytes = 900e6;
constexpr float kLeastGap = 1e-3F, kMostGap = 1e3F;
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
  vocabulary_ = archive.section("words");
  words_ = TextureWords(vocabulary_, channels());
  cascade_.emplace(archive, channels(), words_.size(), classes, step_log2_);
  edge_sharpness_ = archive.scalar<float>("edge_sharpness", 0, kMaxSharpness);
  if (archive.contains("prior/side")) prior_.emplace(archive.section("prior"), classes);
  if (archive.contains("volume/gap")) gap_ = archive.scalar<float>("volume/gap", kLeastGap, kMostGap);
  require_intact(gap_ == 0 || !prior_, "a model of volumes has a prior");
}

// The side of the largest square whose planes and lattices, for so many slices, fit in the bytes allowed.
int PixelModel::affordable_side(int slices) const {
  constexpr double kBytesPerPosterior = 16;  // in two lattices, the logits and the context
  double bytes = kBytesPerPosterior * (classes_ + kPlacePlanes) / (1 << 2 * step_log2_);
  for (int level = 0; level < FilterPyramid::kMaxLevels; ++level) {
    const int words = level < TextureWords::kLevel ? 0 : words_.size();
    bytes += 2.0 * (FilterPyramid::planes(channels(), level) + words) / (1 << 2 * level);
  }
  return static_cast<int>(std::sqrt((slices > 1 ? kSlabBytes / slices : kTileBytes) / bytes));
}

std::vector<Scaling> PixelModel::meter(const Volume& volume, const Execution& execution) const {
  return scales_.of(Montage(volume, execution).view());
}

void PixelModel::for_each_tile(const Volume& volume, Slab slab, Span<const float> class_weights, int longest,
                               const Execution& execution,
                               const std::function<void(const Tile&)>& take) const {
  volume.check();
  require(longest >= 0, "tile must not be negative");
  require(gap_ > 0 || volume.depth == 1, "the model was trained on pictures; give it one slice at a time");
  require(slab.first >= 0 && slab.first < slab.end && slab.end <= volume.depth, "the slices from ",
          slab.first, " up to ", slab.end, " are no part of a volume of ", volume.depth);
  const std::vector<Scaling> scalings = volume.scalings.empty() ? meter(volume, execution) : volume.scalings;
  require(scalings.size() == static_cast<size_t>(channels()), "the volume was metered by another model");
  const ImageView first = volume.slice(0);  // its pixels last only until another slice is read
  const Expectation expected = prior_ ? prior_->expect(first, scales_, scalings, execution) : Expectation();
  const SliceSteps steps(volume.depth, volume.gap, gap_);

  const int around_specks = smallest_.empty() ? 0 : kLongestSpeck + 2 * step();
  int reach = cascade_ ? cascade_->margin() : 0;
  if (patch_forest_) reach = patch_forest_->patch_size() / 2 + 2 * step();
  const int margin = round_up(reach + around_specks, kAlignment),
            side = affordable_side(cascade_ ? Sweep::window(*cascade_, steps) : 1);
  if (longest == 0) {
    const bool fits =
        int64_t{volume.width + kAlignment} * (volume.height + kAlignment) <= int64_t{side} * side;
    longest = fits ? kMaxImageSide : std::max(kSmallestTile, side - 2 * margin);
  }
  const int width = even_length(volume.width, longest), height = even_length(volume.height, longest);
  for (int y = 0; y < volume.height; y += height) {
    for (int x = 0; x < volume.width; x += width) {
      const IntBox place = {x, y, std::min(volume.width, x + width), std::min(volume.height, y + height)};
      const IntBox seen = place.widened(margin, volume.width, volume.height);
      const IntBox part = {x - seen.x0, y - seen.y0, place.x1 - seen.x0, place.y1 - seen.y0};
      const auto finish = [&](Lattice lattice, const Guide& guide, int z) {
        if (!class_weights.empty()) lattice.weigh(class_weights, execution);
        if (!smallest_.empty()) doubt_specks(lattice, smallest_);
        take({lattice, guide, part, place, z});
      };
      if (patch_forest_) {
        const PatchImage patches(first.crop(seen.x0, seen.y0, seen.width(), seen.height()), scalings,
                                 patch_forest_->patch_size());
        finish(patch_forest_->classify(patches, step_log2_, execution), {}, 0);
      } else if (cascade_) {
        const auto see = [&](int z) {
          const ImageView slice = volume.slice(z);
          if (volume.depth > 1) check_slice(slice, z, first);
          if (const auto* source = SceneSource::current())
            return (*source)(slice, seen, scalings, vocabulary_, execution);
          Scene scene(slice, seen, scalings, cascade_->levels(), execution);
          scene.add_words(words_, execution);
          return scene;
        };
        Sweep sweep(*cascade_, steps, slab.first, see,
                    part.widened(around_specks, seen.width(), seen.height()), expected, execution);
        for (int z = slab.first; z < slab.end; ++z) {
          Lattice lattice = sweep.next();
          finish(std::move(lattice), sweep.scene().guide(edge_sharpness_), z);
        }
      }
    }
  }
}

}  // namespace fernery::segment
