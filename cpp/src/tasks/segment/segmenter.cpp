#include "fernery/tasks/segmenter.hpp"

#include <optional>

#include "fernery/features/channel_reader.hpp"
#include "tasks/segment/cascade.hpp"
#include "tasks/segment/channel_scales.hpp"
#include "tasks/segment/patch_forest.hpp"
#include "tasks/segment/prior.hpp"

namespace fernery {

using namespace segment;

namespace {

// Tiles start at multiples of the largest cell, so that their cells are the whole image's.
constexpr int kAlignment = 1 << (FilterPyramid::kMaxLevels - 1);
constexpr double kTileBytes = 480e6;
constexpr int kSmallestTile = 256;

// Gets the posteriors of a tile, the part of them that is wanted, and where that part lies in the image.
using TileSink = std::function<void(const Lattice&, const Guide&, const IntBox& part, const IntBox& place)>;

// Equal lengths, of at most `longest`, that cover a side.
int even_length(int side, int longest) {
  return round_up(ceil_div(side, ceil_div(side, longest)), kAlignment);
}

}  // namespace

struct Segmenter::Parts {
  Archive archive;
  ChannelScales scales;
  Span<const int64_t> values;
  Span<const uint8_t> colours;
  int step_log2;
  float edge_sharpness = 0;
  std::optional<PatchForest> patch_forest;  // or else:
  std::optional<Cascade> cascade;
  std::optional<Prior> prior;

  explicit Parts(const Archive& stored)
      : archive(stored),
        scales(archive),
        values(archive.get<int64_t>("classes/values")),
        colours(archive.get<uint8_t>("classes/colours", {static_cast<int64_t>(values.size()), 3})),
        step_log2(archive.scalar<int32_t>("step_log2", 0, kMaxStepLog2)) {
    require_intact(
        values.size() >= 2 && values.size() <= kMaxSegmentClasses &&
            std::adjacent_find(values.begin(), values.end(), std::greater_equal<>()) == values.end(),
        "its classes are too few, too many or out of order");
    const int classes = static_cast<int>(values.size());
    if (archive.contains("patch_forest/patch_size")) {
      patch_forest.emplace(archive.section("patch_forest"), scales.channels());
      require_intact(patch_forest->classes() == classes, "its forest has the wrong classes");
      return;
    }
    cascade.emplace(archive, scales.channels(), classes, step_log2);
    edge_sharpness = archive.scalar<float>("edge_sharpness", 0, kMaxSharpness);
    if (archive.contains("prior/side")) prior.emplace(archive.section("prior"), classes);
  }

  // The side of the largest square whose planes and lattices fit in kTileBytes.
  int affordable_side() const {
    constexpr double kBytesPerPosterior = 16;  // in two lattices, the logits and the context
    double bytes =
        kBytesPerPosterior * static_cast<double>(values.size() + kPlacePlanes) / (1 << 2 * step_log2);
    for (int level = 0; level < FilterPyramid::kMaxLevels; ++level)
      bytes += 2.0 * FilterPyramid::planes(scales.channels(), level) / (1 << 2 * level);
    return static_cast<int>(std::sqrt(kTileBytes / bytes));
  }

  void for_each_tile(const ImageView& image, int tile, const Execution& execution,
                     const TileSink& sink) const {
    require(tile >= 0, "tile must not be negative");
    const Scaling scaling = scales.range().scaling(image);
    const std::vector<Scaling> scalings = scales.after(scaling);
    ChannelReader::check(image, scales.channels());
    const Expectation expected = prior ? prior->expect(image, scaling, execution) : Expectation();

    int reach = cascade ? cascade->margin() : 0;
    if (patch_forest) reach = patch_forest->patch_size() / 2 + (2 << step_log2);
    const int margin = round_up(reach, kAlignment), side = affordable_side();
    if (tile == 0) {
      const bool fits =
          int64_t{image.width + kAlignment} * (image.height + kAlignment) <= int64_t{side} * side;
      tile = fits ? kMaxImageSide : std::max(kSmallestTile, side - 2 * margin);
    }
    const int width = even_length(image.width, tile), height = even_length(image.height, tile);
    for (int y = 0; y < image.height; y += height) {
      for (int x = 0; x < image.width; x += width) {
        const IntBox place = {x, y, std::min(image.width, x + width), std::min(image.height, y + height)};
        const IntBox seen = place.widened(margin, image.width, image.height);
        const IntBox part = {x - seen.x0, y - seen.y0, place.x1 - seen.x0, place.y1 - seen.y0};
        if (patch_forest) {
          const PatchImage patches(image.crop(seen.x0, seen.y0, seen.width(), seen.height()), scalings,
                                   patch_forest->patch_size());
          sink(patch_forest->classify(patches, step_log2, execution), {}, part, place);
        } else if (cascade) {
          Scene scene(image, seen, scalings, execution);
          sink(cascade->run(scene, part, expected, execution), scene.guide(edge_sharpness), part, place);
        }
      }
    }
  }

  void label(const ImageView& image, uint8_t* labels, ptrdiff_t stride, const Execution& execution,
             int tile) const {
    for_each_tile(image, tile, execution,
                  [&](const Lattice& lattice, const Guide& guide, const IntBox& part, const IntBox& place) {
                    lattice.label(part, guide, labels + place.y0 * stride + place.x0, stride, execution);
                  });
  }
};

Segmenter::Segmenter(const Archive& archive) {
  archive.require_kind("segmenter");
  parts_ = std::make_shared<const Parts>(archive);
}

const Archive& Segmenter::archive() const { return parts_->archive; }
Span<const int64_t> Segmenter::class_values() const { return parts_->values; }
Span<const uint8_t> Segmenter::class_colours() const { return parts_->colours; }
int Segmenter::channels() const { return parts_->scales.channels(); }
int Segmenter::step() const { return 1 << parts_->step_log2; }
int Segmenter::stages() const { return parts_->cascade ? parts_->cascade->size() : 1; }
bool Segmenter::has_prior() const { return parts_->prior.has_value(); }

Plane<uint8_t> Segmenter::predict(const ImageView& image, const Execution& execution) const {
  image.check();
  Plane<uint8_t> labels(image.width, image.height);
  parts_->label(image, labels.row(0), labels.stride(), execution, 0);
  return labels;
}

void Segmenter::predict(const ImageView& image, uint8_t* labels, const Execution& execution, int tile) const {
  parts_->label(image, labels, image.width, execution, tile);
}

void Segmenter::predict_proba(const ImageView& image, float* probabilities, const Execution& execution,
                              int tile) const {
  const ptrdiff_t count = classes();
  const auto write = [&](const Lattice& lattice, const Guide& guide, const IntBox& part,
                         const IntBox& place) {
    parallel_for(part.height(), execution, [&](size_t row, int) {
      float* out = probabilities + ((place.y0 + row) * image.width + place.x0) * count;
      for (int x = part.x0; x < part.x1; ++x, out += count)
        lattice.interpolate(x, part.y0 + static_cast<int>(row), guide, out);
    });
  };
  parts_->for_each_tile(image, tile, execution, write);
}

}  // namespace fernery
