#include "tasks/track/view.hpp"

#include "fernery/features/hog.hpp"

namespace fernery::track {
namespace {

constexpr int kCellPixels = 4;
// Cells along a square target's side. A small one gets fewer, so that a cell spans 3 of the frame's pixels.
constexpr float kMostCells = 10, kFewestCells = 6, kFramePixels = 3;
// Cells added to each side's length, to take in the target's outline.
constexpr float kMargin = 1.5F;
// Light changes, so brightness counts for little.
constexpr float kBrightnessWeight = 0.3F, kUsualBrightness = 0.45F;
// Added to each cell's energy, so that a nearly blank block is not stretched to full length.
constexpr float kEnergyFloor = 0.04F;

std::vector<float> bell(int count) {
  std::vector<float> weights(count);
  for (int i = 0; i < count; ++i) {
    const float from_centre = (2.F * i + 1) / count - 1;
    weights[i] = std::exp(-1.2F * from_centre * from_centre);
  }
  return weights;
}

}  // namespace

TaperedWindow::TaperedWindow(const Pose& first) {
  const float side = std::clamp(first.size() / kFramePixels, kFewestCells, kMostCells);
  const float across = side * std::sqrt(first.grid_aspect()), down = side * side / across;
  columns = static_cast<int>(std::lround(across + kMargin));
  rows = static_cast<int>(std::lround(down + kMargin));
  cell_width = 1 / across;
  cell_height = 1 / down;
  column_taper = bell(columns);
  row_taper = bell(rows);
  for (const float row : row_taper) {
    for (const float column : column_taper) taper.push_back(row * column);
  }
}

int View::level_for(const Frame& frame, const TaperedWindow& window, const Pose& pose) {
  return frame.level_for(pose.scaled(window.cell_width, window.cell_height).size() / kCellPixels);
}

View::View(const Frame& frame, const TaperedWindow& window, const Pose& pose, int reach, int level)
    : pose_(pose), columns_(window.columns), rows_(window.rows), reach_(reach) {
  const int columns = columns_ + 2 * reach, rows = rows_ + 2 * reach;
  const auto region = [&](int border) {
    return pose.scaled((columns + 2 * border) * window.cell_width, (rows + 2 * border) * window.cell_height);
  };
  // HOG's outer cells lack neighbours, so one more is computed on each side.
  Plane<float> patch((columns + 2) * kCellPixels, (rows + 2) * kCellPixels);
  frame.sample(region(1), level, patch);
  const Hog gradients = hog({&patch, 1}, kCellPixels);
  values_.resize(static_cast<size_t>(columns) * rows * kCellValues);
  for (int y = 0; y < rows; ++y) {
    float* row = &values_[y * columns * kCellValues];
    FERNERY_DISPATCH(centre_cells)(gradients.cell(1, y + 1), columns, row);
    for (int x = 0; x < columns; ++x) {
      const float* middle = &patch.at((x + 1) * kCellPixels + 1, (y + 1) * kCellPixels + 1);
      const float sum = middle[0] + middle[1] + middle[patch.stride()] + middle[patch.stride() + 1];
      row[x * kCellValues + kBrightnessValue] = (sum / (4 * 255) - kUsualBrightness) * kBrightnessWeight;
    }
  }
  frame.colours(region(0), columns, rows, &values_[kColourValues], kCellValues);
  measure_gains(window);
}

void View::measure_gains(const TaperedWindow& window) {
  const int side = 2 * reach_ + 1, columns = columns_ + 2 * reach_;
  std::vector<float> energies(values_.size() / kCellValues);
  FERNERY_DISPATCH(cell_energies)(values_.data(), static_cast<int>(energies.size()), energies.data());
  std::vector<float> line(columns);
  gains_.assign(static_cast<size_t>(side) * side, 0);
  for (int y = 0; y < side; ++y) {
    std::fill(line.begin(), line.end(), 0.F);
    for (int v = 0; v < rows_; ++v) {
      const float weight = window.row_taper[v];
      for (int x = 0; x < columns; ++x) line[x] += weight * (energies[(y + v) * columns + x] + kEnergyFloor);
    }
    for (int u = 0; u < columns_; ++u) {
      const float weight = window.column_taper[u];
      for (int x = 0; x < side; ++x) gains_[y * side + x] += weight * line[x + u];
    }
  }
  for (float& gain : gains_) gain = 1 / std::sqrt(gain);
}

}  // namespace fernery::track
