#include "fernery/tasks/segmenter.hpp"

#include "tasks/segment/pixel_model.hpp"

namespace fernery {

using namespace segment;

namespace {

Span<const int64_t> read_values(const Archive& archive) {
  const Span<const int64_t> values = archive.get<int64_t>("classes/values");
  require_intact(values.size() >= 2 && values.size() <= kMaxSegmentClasses &&
                     std::adjacent_find(values.begin(), values.end(), std::greater_equal<>()) == values.end(),
                 "its classes are too few, too many or out of order");
  return values;
}

float uncertainty_of(const float* posterior, int classes) {
  float best = 0, next = 0;
  for (int c = 0; c < classes; ++c) {
    next = std::max(next, std::min(best, posterior[c]));
    best = std::max(best, posterior[c]);
  }
  return std::max(0.F, 1 - (best - next));
}

// `corner` is the place in the maps of the tile's first pixel.
void write_tile(const Tile& tile, const Segmenter::Maps& maps, ptrdiff_t corner, ptrdiff_t stride,
                const Execution& execution) {
  if (maps.labels != nullptr)
    tile.lattice.label(tile.part, tile.guide, maps.labels + corner, stride, execution);
  if (maps.probabilities == nullptr && maps.uncertainty == nullptr) return;
  const int classes = tile.lattice.classes();
  parallel_for(tile.part.height(), execution, [&](size_t row, int) {
    std::array<float, kMaxSegmentClasses> posterior;
    for (int x = 0, y = static_cast<int>(row); x < tile.part.width(); ++x) {
      const ptrdiff_t at = corner + y * stride + x;
      tile.lattice.interpolate(tile.part.x0 + x, tile.part.y0 + y, tile.guide, posterior.data());
      if (maps.probabilities != nullptr)
        std::copy_n(posterior.data(), classes, maps.probabilities + at * classes);
      if (maps.uncertainty != nullptr) maps.uncertainty[at] = uncertainty_of(posterior.data(), classes);
    }
  });
}

}  // namespace

struct Segmenter::Parts {
  Span<const int64_t> values;
  Span<const uint8_t> colours;
  PixelModel pixels;

  explicit Parts(const Archive& archive)
      : values(read_values(archive)),
        colours(archive.get<uint8_t>("classes/colours", {static_cast<int64_t>(values.size()), 3})),
        pixels(archive, static_cast<int>(values.size())) {}
};

Segmenter::Segmenter(const Archive& archive) : archive_(archive) {
  archive.require_kind("segmenter");
  parts_ = std::make_shared<const Parts>(archive_);
  if (archive.contains("classes/weights"))
    weights_ = archive_.get_within<float>("classes/weights", {classes()}, 0, kMaxClassWeight);
}

Span<const int64_t> Segmenter::class_values() const { return parts_->values; }
Span<const uint8_t> Segmenter::class_colours() const { return parts_->colours; }
int Segmenter::channels() const { return parts_->pixels.channels(); }
int Segmenter::step() const { return parts_->pixels.step(); }
int Segmenter::stages() const { return parts_->pixels.stages(); }
bool Segmenter::has_prior() const { return parts_->pixels.has_prior(); }
double Segmenter::gap() const { return parts_->pixels.gap(); }

Segmenter Segmenter::with_class_weights(Span<const float> weights) const {
  const auto is_allowed = [](float weight) { return weight >= 0 && weight <= kMaxClassWeight; };
  require(weights.size() == class_values().size() &&
              std::all_of(weights.begin(), weights.end(), is_allowed) &&
              *std::max_element(weights.begin(), weights.end()) > 0,
          "each class needs a weight from 0 to ", kMaxClassWeight, ", and one must be above 0");
  Segmenter weighted = *this;
  weighted.archive_.put<float>("classes/weights", weights);
  weighted.weights_ = weighted.archive_.get<float>("classes/weights");
  return weighted;
}

std::vector<Scaling> Segmenter::meter(const Volume& volume, const Execution& execution) const {
  return parts_->pixels.meter(volume, execution);
}

void Segmenter::predict(const Volume& volume, Slab slab, const Maps& maps, const Execution& execution,
                        int tile) const {
  const ptrdiff_t stride = maps.stride != 0 ? maps.stride : volume.width;
  parts_->pixels.for_each_tile(volume, slab, weights_, tile, execution, [&](const Tile& found) {
    const ptrdiff_t row = ptrdiff_t{found.slice - slab.first} * volume.height + found.place.y0;
    write_tile(found, maps, row * stride + found.place.x0, stride, execution);
  });
}

Plane<uint8_t> Segmenter::predict(const ImageView& image, const Execution& execution) const {
  const Volume picture(image);
  Plane<uint8_t> labels(image.width, image.height);
  predict(picture, {0, 1}, {labels.row(0), nullptr, nullptr, labels.stride()}, execution);
  return labels;
}

void Segmenter::predict(const ImageView& image, uint8_t* labels, const Execution& execution, int tile) const {
  predict(Volume(image), {0, 1}, {labels}, execution, tile);
}

void Segmenter::predict_proba(const ImageView& image, float* probabilities, const Execution& execution,
                              int tile) const {
  predict(Volume(image), {0, 1}, {nullptr, probabilities}, execution, tile);
}

void Segmenter::uncertainty(const ImageView& image, float* values, const Execution& execution,
                            int tile) const {
  predict(Volume(image), {0, 1}, {nullptr, nullptr, values}, execution, tile);
}

}  // namespace fernery
