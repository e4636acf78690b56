#include "tasks/detect/model.hpp"

#include "tasks/detect/scan_kernels.hpp"

namespace fernery::detection {
namespace {

constexpr int kMaxShapes = 4096, kMaxAngles = 18;
constexpr float kLargest = 1e6F;

std::unique_ptr<Scorer> read_scorer(const std::string& method, const Archive& archive, const Pyramid& pyramid,
                                    const ScanWindow& window) {
  if (method == "boosted") return read_tree_cascade(archive, pyramid, window);
  if (method == "bayes") return read_fern_cascade(archive, pyramid, window);
  require_intact(method == "structure", "its method is unknown");
  return read_structure_model(archive, window);
}

}  // namespace

Refiner::Refiner(const Archive& shape, const Pyramid& pyramid, const ScanWindow& window, bool turns)
    : columns_(window.columns),
      rows_(window.rows),
      planes_(pyramid.base_planes()),
      outputs_(turns ? kTurned : kUpright) {
  const size_t size = static_cast<size_t>(columns_) * rows_ * planes_, padded = round_up(size, kVectorBytes);
  require_intact(size < INT32_MAX / (128 * CellMap::kTop), "a window is too large");
  const Span<const int8_t> weights = shape.get<int8_t>("refiner", {outputs_, rows_, planes_, columns_});
  weights_.assign(outputs_ * padded, 0);
  for (int k = 0; k < outputs_; ++k) std::copy_n(&weights[k * size], size, &weights_[k * padded]);
  std::copy_n(shape.get_within<float>("refiner_gains", {outputs_}, 0, kLargest).data(), outputs_,
              gains_.begin());
  std::copy_n(shape.get_within<float>("refiner_offsets", {outputs_}, -kLargest, kLargest).data(), outputs_,
              offsets_.begin());
}

Refiner::Fit Refiner::refine(const TurnedBox& framed, const CellMap& grid, const Hit& hit) const {
  if (weights_.empty()) return {framed, 0};
  Buffer<uint8_t> cells(weights_.size() / outputs_, 0);
  grid.cut(hit.x, hit.y, columns_, rows_, planes_, cells.data());
  std::array<int32_t, kTurned> products = {};
  FERNERY_DISPATCH(multiply_cells)(cells.data(), cells.size(), weights_.data(), outputs_, products.data());
  std::array<float, kTurned> values;
  for (int k = 0; k < kTurned; ++k) values[k] = gains_[k] * products[k] + offsets_[k];
  const float x = values[kBoxChanges], y = values[kBoxChanges + 1];
  const int quarters = std::abs(x) >= std::abs(y) ? (x < 0 ? 2 : 0) : (y < 0 ? 3 : 1);
  return {changed(framed, values.data(), outputs_ == kTurned), quarters};
}

Model::Model(const Archive& archive)
    : classes(archive.texts("classes")),
      pyramid(archive),
      shapes(archive.scalar<int32_t>("shapes", 1, kMaxShapes)),
      threshold(archive.scalar<float>("threshold", 0, 1)),
      overlap(archive.scalar<float>("overlap", 0, 1)) {
  const std::string method = archive.text("method");
  if (archive.contains("angles")) angles = archive.scalar<int32_t>("angles", 1, kMaxAngles);
  for (size_t s = 0; s < shapes.size(); ++s) {
    const Archive section = archive.section("shape/" + std::to_string(s));
    const ScanWindow& window = windows.emplace_back(section);
    pyramid.check(window);
    Shape& shape = shapes[s];
    shape.label = section.scalar<int32_t>("label", 0, static_cast<int>(classes.size()) - 1);
    shape.turns = angles > 0 && section.contains("turns") && section.scalar<int32_t>("turns", 0, 1) == 1;
    shape.gain = section.scalar<float>("gain", 0, kLargest);
    shape.offset = section.scalar<float>("offset", -kLargest, kLargest);
    const Archive scorer = section.section("scorer");
    if (!scorer.names().empty()) shape.scorer = read_scorer(method, scorer, pyramid, window);
    if (section.contains("refiner")) shape.refiner = Refiner(section, pyramid, window, shape.turns);
  }
  calibration.assign(classes.size(), {1, 1, 1, 0});
  if (archive.contains("calibration")) {
    const auto rows = archive.get_within<float>("calibration", {static_cast<int64_t>(classes.size()), 4},
                                                -kLargest, kLargest);
    for (size_t i = 0; i < rows.size(); ++i) calibration[i / 4][i % 4] = rows[i];
  }
  if (archive.contains("verifier/0/weights")) {
    verifier = std::make_unique<const Verifier>(archive.section("verifier"), pyramid.colours(),
                                                static_cast<int>(classes.size()));
  }
  if (archive.contains("second/method")) {
    require_intact(!archive.contains("second/second/method"), "it has a third stage");
    second_stage = std::make_unique<const Model>(archive.section("second"));
    require_intact(second_stage->pyramid.hog() && second_stage->shapes.size() == shapes.size(),
                   "its second stage does not match the first");
  }
}

std::vector<Tile> Model::tiles(const Source& source) const {
  std::vector<Tile> all = pyramid.tiles(source, windows);
  for (int step = 1; step < angles; ++step) {
    const std::vector<Tile> more = pyramid.tiles(source.turned(90.F * step / angles), windows);
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

void Model::scan(const Tile& tile, const Pyramid::Visitor& visit) const {
  pyramid.scan(tile, windows,
               [&](size_t s, const CellMap& grid, const Lattice& lattice, const IntBox& corners) {
                 if (shapes[s].turns || tile.source.turn.angle == 0) visit(s, grid, lattice, corners);
               });
}

float Model::log_odds(int label, const Opinions& opinions) const {
  const auto [scan, look, structure, offset] = calibration[label];
  return scan * opinions.scan + look * opinions.verifier + structure * opinions.structure + offset;
}

std::vector<Hit> peaks(const Scorer& scorer, const CellMap& grid, const IntBox& corners) {
  std::vector<Hit> hits;
  scorer.scan(grid, corners, hits);
  const auto before = [](const Hit& hit, int x, int y) { return hit.y < y || (hit.y == y && hit.x < x); };
  std::vector<Hit> kept;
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
    if (peak) kept.push_back(hit);
  }
  return kept;
}

}  // namespace fernery::detection
