#include "fernery/tasks/inspector.hpp"

#include <cmath>

#include "features/edge_cells.hpp"
#include "tasks/inspect/model.hpp"

namespace fernery {
namespace {

// A defect is a patch of cells above this share of the threshold, of which one is above the threshold itself.
constexpr float kWarm = 0.8F;
// Its box holds those above this share of its peak, since a strong defect warms the cells round it.
constexpr float kCore = 0.4F;

// The boxes of the defects, in cells, worst first.
std::vector<Box> find_defects(Plane<float> map, float threshold) {
  struct Cell {
    int x, y;
    float value;
  };
  std::vector<std::pair<float, Box>> defects;
  std::vector<Cell> patch;
  const auto take = [&](int x, int y) {
    if (x >= 0 && y >= 0 && x < map.width() && y < map.height() && map.at(x, y) > kWarm * threshold)
      patch.push_back({x, y, std::exchange(map.at(x, y), 0.F)});
  };
  for (int y = 0; y < map.height(); ++y) {
    for (int x = 0; x < map.width(); ++x) {
      if (map.at(x, y) <= threshold) continue;
      patch.clear();
      take(x, y);
      float peak = 0;
      for (size_t next = 0; next < patch.size(); ++next) {
        const Cell cell = patch[next];
        peak = std::max(peak, cell.value);
        for (int k = 0; k < 9; ++k) take(cell.x + k % 3 - 1, cell.y + k / 3 - 1);
      }
      Box box = {INFINITY, INFINITY, 0, 0};
      for (const Cell& cell : patch) {
        if (cell.value < kCore * peak) continue;
        box = {std::min<float>(box.x0, cell.x), std::min<float>(box.y0, cell.y),
               std::max(box.x1, cell.x + 1.F), std::max(box.y1, cell.y + 1.F)};
      }
      defects.emplace_back(peak, box);
    }
  }
  std::stable_sort(defects.begin(), defects.end(),
                   [](const auto& a, const auto& b) { return a.first > b.first; });
  std::vector<Box> boxes(defects.size());
  std::transform(defects.begin(), defects.end(), boxes.begin(),
                 [](const auto& defect) { return defect.second; });
  return boxes;
}

}  // namespace

Inspector::Inspector(const Archive& archive) : archive_(archive) {
  archive.require_kind("inspector");
  model_ = std::make_shared<const inspection::Model>(archive);
  threshold_ = archive.scalar<float>("threshold", 0, 1e9F);
}

float Inspector::score(const ImageView& image, const Execution& execution) const {
  return inspection::peak(model_->map(image, execution));
}

Inspection Inspector::inspect(const ImageView& image, float threshold, const Execution& execution) const {
  require(threshold >= 0, "the threshold must be at least 0, not ", threshold);
  const Plane<float> cells = model_->map(image, execution);
  const inspection::Frame& frame = model_->describer.frame();
  const Box covered = {0, 0, 1.F * frame.width() / kEdgeCellSide, 1.F * frame.height() / kEdgeCellSide};
  Inspection found;
  found.score = inspection::peak(cells);
  found.defective = found.score > threshold;
  found.map = inspection::enlarge(cells, covered, image.width, image.height);
  if (found.defective) found.boxes = find_defects(cells, threshold);
  for (Box& box : found.boxes) {
    box = box.scaled(image.width / covered.x1, image.height / covered.y1);
    box = intersection({std::floor(box.x0), std::floor(box.y0), std::ceil(box.x1), std::ceil(box.y1)},
                       image.bounds());
  }
  return found;
}

}  // namespace fernery
