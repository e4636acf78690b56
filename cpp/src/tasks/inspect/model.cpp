#include "tasks/inspect/model.hpp"

#include <cmath>

#include "core/pixel_kernels.hpp"
#include "features/edge_cells.hpp"
#include "fernery/core/resample.hpp"

namespace fernery::inspection {
namespace {

// A map of the part at rest, moved back to where the part lay.
Plane<float> put_back(const Plane<float>& map, Pose pose) {
  // Edge cells repeat, so a border of zeros leaves cold whatever lay outside the frame.
  Plane<float> bordered(map.width() + 4, map.height() + 4, 0), back(map.width(), map.height(), 0);
  for (int y = -1; y <= map.height(); ++y) {
    const float* row = map.row(std::clamp(y, 0, map.height() - 1));
    bordered.at(1, y + 2) = row[0];
    *std::copy_n(row, map.width(), &bordered.at(2, y + 2)) = row[map.width() - 1];
  }
  bordered = bring_to_rest(bordered, pose.inverse());
  for (int y = 0; y < map.height(); ++y) std::copy_n(&bordered.at(2, y + 2), map.width(), back.row(y));
  return back;
}

}  // namespace

Measures::Measures(const Archive& archive, const Describer& describer) {
  const Frame& frame = describer.frame();
  for (int map = 0; map < describer.maps(); ++map) {
    const Archive section = archive.section("measure" + std::to_string(map));
    const int last = frame.levels() - 1, level = describer.level_of(map);
    const int columns = frame.columns(level), rows = frame.rows(level);
    steps_.push_back({map < last    ? read_tile_gaussians(section, columns, rows)
                      : map == last ? read_nearest_examples(section, columns, rows)
                      : map < describer.parts()
                          ? read_usual_ranges(section, columns, rows, describer.planes(map))
                          : read_nearest_blocks(section, columns, rows),
                      describer.part_of(map), section.scalar<float>("blur", 0, 16)});
  }
}

Planes Measures::maps(const Description& description, const Execution& execution) const {
  Planes maps;
  for (const auto& [measure, part, blur] : steps_) {
    maps.push_back(measure->distances(description.parts[part].data(), execution));
    if (blur > 0.1F) maps.back() = smooth(maps.back(), blur);
  }
  return maps;
}

Fusion::Fusion(const Archive& archive, const Describer& describer) : archive_(archive) {
  for (int map = 0; map < describer.maps(); ++map) {
    const std::string name = "scale" + std::to_string(map);
    const int level = describer.level_of(map);
    const Archive::Shape shape = {describer.frame().rows(level), describer.frame().columns(level)};
    scales_.push_back({level, archive_.get_within<float>(name + "/usual", shape, 0, 1e6F),
                       archive_.get_within<float>(name + "/gains", shape, 0, 1e6F)});
  }
}

Plane<float> Fusion::fuse(const Planes& maps, Pose pose) const {
  const int columns = maps[0].width(), rows = maps[0].height();
  Plane<float> fused(columns, rows, 0);
  for (size_t map = 0; map < scales_.size(); ++map) {
    const auto& [level, usual, gains] = scales_[map];
    const int width = maps[map].width();
    Plane<float> excess = maps[map];
    for (int y = 0; y < excess.height(); ++y) {
      const size_t first = static_cast<size_t>(y) * width;
      float* row = excess.row(y);
      for (int x = 0; x < width; ++x)
        row[x] = std::clamp((row[x] - usual[first + x]) * gains[first + x], 0.F, 1e6F);
    }
    const float cell = 1.F / (1 << level);
    if (level > 0) excess = enlarge(excess, {0, 0, columns * cell, rows * cell}, columns, rows);
    for (int y = 0; y < rows; ++y) {
      for (int x = 0; x < columns; ++x) {
        const float square = excess.at(x, y) * excess.at(x, y);
        fused.at(x, y) += square * square;
      }
    }
  }
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) fused.at(x, y) = std::sqrt(std::sqrt(fused.at(x, y)));
  }
  if (pose.x == 0 && pose.y == 0 && pose.radians == 0) return fused;
  return put_back(fused, pose.scaled(1.F / kEdgeCellSide));
}

float peak(const Plane<float>& map) {
  float highest = 0;
  for (int y = 0; y < map.height(); ++y)
    highest = std::max(highest, *std::max_element(map.row(y), map.row(y) + map.width()));
  return highest;
}

Plane<float> enlarge(const Plane<float>& map, const Box& region, int width, int height) {
  // Few rows are widened, and the many are only blends of two.
  const Planes wide =
      resample(map.view(), {region.x0, 0, region.x1, 1.F * map.height()}, width, map.height());
  Plane<float> large(width, height);
  for (int y = 0; y < height; ++y) {
    const double at =
        std::clamp(region.y0 + (y + 0.5) * region.height() / height - 0.5, 0.0, map.height() - 1.0);
    const auto above = static_cast<int>(at);
    const std::array<const float*, 2> pair = {wide[0].row(above),
                                              wide[0].row(std::min(above + 1, map.height() - 1))};
    const std::array<float, 2> weights = {static_cast<float>(above + 1 - at), static_cast<float>(at - above)};
    FERNERY_DISPATCH(blend_rows)(pair, weights.data(), large.stride(), large.row(y));
  }
  return large;
}

Plane<float> Model::map(const ImageView& image, const Execution& execution) const {
  const Description description = describer.describe(image, execution);
  return fusion.fuse(measures.maps(description, execution), description.pose);
}

}  // namespace fernery::inspection
