#include "tasks/detect/model.hpp"

#include "tasks/detect/scan_kernels.hpp"

namespace fernery::detection {
namespace {

constexpr int kMaxShapes = 4096;
constexpr float kLargest = 1e6F;

std::unique_ptr<Scorer> read_scorer(const std::string& method, const Archive& archive, const Pyramid& pyramid,
                                    const ScanWindow& window) {
  if (method == "boosted") return read_tree_cascade(archive, pyramid, window);
  if (method == "bayes") return read_fern_cascade(archive, pyramid, window);
  require_intact(method == "structure", "its method is unknown");
  return read_structure_model(archive, window);
}

}  // namespace

Refiner::Refiner(const Archive& shape, const Pyramid& pyramid, const ScanWindow& window)
    : columns_(window.columns), rows_(window.rows), planes_(pyramid.base_planes()) {
  const size_t size = static_cast<size_t>(columns_) * rows_ * planes_, padded = round_up(size, kVectorBytes);
  require_intact(size < INT32_MAX / (128 * CellMap::kTop), "a window is too large");
  const Span<const int8_t> weights = shape.get<int8_t>("refiner", {4, rows_, planes_, columns_});
  weights_.assign(4 * padded, 0);
  for (size_t k = 0; k < 4; ++k) std::copy_n(&weights[k * size], size, &weights_[k * padded]);
  std::copy_n(shape.get_within<float>("refiner_gains", {4}, 0, kLargest).data(), 4, gains_.begin());
  std::copy_n(shape.get_within<float>("refiner_offsets", {4}, -kLargest, kLargest).data(), 4,
              offsets_.begin());
}

Box Refiner::refine(const Box& box, const CellMap& grid, const Hit& hit) const {
  if (weights_.empty()) return box;
  Buffer<uint8_t> cells(weights_.size() / 4, 0);
  grid.cut(hit.x, hit.y, columns_, rows_, planes_, cells.data());
  int32_t products[4];
  FERNERY_DISPATCH(multiply_cells)(cells.data(), cells.size(), weights_.data(), 4, products);
  const auto change = [&](int k) { return std::clamp(gains_[k] * products[k] + offsets_[k], -0.5F, 0.5F); };
  return Box::around(box.centre_x() + change(0) * box.width(), box.centre_y() + change(1) * box.height(),
                     box.width() * std::exp(change(2)), box.height() * std::exp(change(3)));
}

Model::Model(const Archive& archive)
    : classes(archive.texts("classes")),
      pyramid(archive),
      shapes(archive.scalar<int32_t>("shapes", 1, kMaxShapes)),
      threshold(archive.scalar<float>("threshold", 0, 1)),
      overlap(archive.scalar<float>("overlap", 0, 1)) {
  const std::string method = archive.text("method");
  for (size_t s = 0; s < shapes.size(); ++s) {
    const Archive section = archive.section("shape/" + std::to_string(s));
    const ScanWindow& window = windows.emplace_back(section);
    pyramid.check(window);
    Shape& shape = shapes[s];
    shape.label = section.scalar<int32_t>("label", 0, static_cast<int>(classes.size()) - 1);
    shape.gain = section.scalar<float>("gain", 0, kLargest);
    shape.offset = section.scalar<float>("offset", -kLargest, kLargest);
    const Archive scorer = section.section("scorer");
    if (!scorer.names().empty()) shape.scorer = read_scorer(method, scorer, pyramid, window);
    if (section.contains("refiner")) shape.refiner = Refiner(section, pyramid, window);
  }
  if (archive.contains("second/method")) {
    require_intact(!archive.contains("second/second/method"), "it has a third stage");
    second_stage = std::make_unique<const Model>(archive.section("second"));
    require_intact(second_stage->pyramid.hog() && second_stage->shapes.size() == shapes.size(),
                   "its second stage does not match the first");
  }
}

void keep_peaks(std::vector<Hit>& hits) {
  const auto before = [](const Hit& hit, int x, int y) { return hit.y < y || (hit.y == y && hit.x < x); };
  std::vector<Hit> peaks;
  std::array<size_t, 3> cursors = {};  // in the row above, this row and the row below
  for (size_t i = 0; i < hits.size(); ++i) {
    const Hit& hit = hits[i];
    bool peak = true;
    for (int row = 0; row < 3; ++row) {
      const int y = hit.y + row - 1;
      size_t& cursor = cursors[row];
      while (cursor < hits.size() && before(hits[cursor], hit.x - 1, y)) ++cursor;
      for (size_t j = cursor; j < hits.size() && before(hits[j], hit.x + 2, y); ++j)
        peak = peak && (j < i ? hits[j].score < hit.score : hits[j].score <= hit.score);
    }
    if (peak) peaks.push_back(hit);
  }
  hits = std::move(peaks);
}

}  // namespace fernery::detection
