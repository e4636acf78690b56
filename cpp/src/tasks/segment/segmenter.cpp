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

// Calls write(x, y, the posteriors of the tile's pixel there) with a place in the image.
template <class Write>
void for_each_pixel(const Tile& tile, const Execution& execution, const Write& write) {
  parallel_for(tile.part.height(), execution, [&](size_t row, int) {
    std::array<float, kMaxSegmentClasses> posterior;
    for (int x = 0, y = static_cast<int>(row); x < tile.part.width(); ++x) {
      tile.lattice.interpolate(tile.part.x0 + x, tile.part.y0 + y, tile.guide, posterior.data());
      write(ptrdiff_t{tile.place.x0} + x, ptrdiff_t{tile.place.y0} + y, posterior.data());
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

void Segmenter::label(const ImageView& image, uint8_t* labels, ptrdiff_t stride, const Execution& execution,
                      int tile) const {
  parts_->pixels.for_each_tile(image, weights_, tile, execution, [&](const Tile& found) {
    uint8_t* corner = labels + found.place.y0 * stride + found.place.x0;
    found.lattice.label(found.part, found.guide, corner, stride, execution);
  });
}

Plane<uint8_t> Segmenter::predict(const ImageView& image, const Execution& execution) const {
  image.check();
  Plane<uint8_t> labels(image.width, image.height);
  label(image, labels.row(0), labels.stride(), execution, 0);
  return labels;
}

void Segmenter::predict(const ImageView& image, uint8_t* labels, const Execution& execution, int tile) const {
  label(image, labels, image.width, execution, tile);
}

void Segmenter::predict_proba(const ImageView& image, float* probabilities, const Execution& execution,
                              int tile) const {
  const int count = classes();
  parts_->pixels.for_each_tile(image, weights_, tile, execution, [&](const Tile& found) {
    for_each_pixel(found, execution, [&](ptrdiff_t x, ptrdiff_t y, const float* posterior) {
      std::copy_n(posterior, count, probabilities + (y * image.width + x) * count);
    });
  });
}

void Segmenter::uncertainty(const ImageView& image, float* values, const Execution& execution,
                            int tile) const {
  const int count = classes();
  parts_->pixels.for_each_tile(image, weights_, tile, execution, [&](const Tile& found) {
    for_each_pixel(found, execution, [&](ptrdiff_t x, ptrdiff_t y, const float* posterior) {
      float best = 0, next = 0;
      for (int c = 0; c < count; ++c) {
        next = std::max(next, std::min(best, posterior[c]));
        best = std::max(best, posterior[c]);
      }
      values[y * image.width + x] = std::max(0.F, 1 - (best - next));
    });
  });
}

}  // namespace fernery
