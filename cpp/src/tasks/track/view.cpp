#include "tasks/track/view.hpp"

#include <numeric>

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
// A cell that is surely background is learned this much, where 1 more is for one that is surely the target.
constexpr float kLeastEmphasis = 0.25F;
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

TaperedWindow::TaperedWindow(const Pose& first, const ColourFerns& colours) : colours(colours) {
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
  area = std::accumulate(taper.begin(), taper.end(), 0.F);
  emphasis = taper;
}

void TaperedWindow::emphasise(const Plane<float>& posteriors) {
  for (int i = 0; i < columns * rows; ++i)
    emphasis[i] = taper[i] * (kLeastEmphasis + posteriors.at(i % columns, i / columns));
  const float gain = area / std::accumulate(emphasis.begin(), emphasis.end(), 0.F);
  for (float& weight : emphasis) weight *= gain;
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
  const ColourPatch colours = frame.colours(region(0), 2 * columns, 2 * rows);
  const Plane<float> posteriors = window.colours.posteriors(colours);
  posteriors_.resize(columns, rows);
  for (int y = 0; y < rows; ++y) {
    FERNERY_DISPATCH(centre_cells)(gradients.cell(1, y + 1), columns, &values_[y * columns * kCellValues]);
    for (int x = 0; x < columns; ++x) {
      const auto mean = [&](const Plane<float>& plane) {
        const float *upper = &plane.at(2 * x, 2 * y), *lower = upper + plane.stride();
        return (upper[0] + upper[1] + lower[0] + lower[1]) / 4;
      };
      float* cell = &values_[(y * columns + x) * kCellValues];
      cell[kBrightnessValue] = (mean(colours.brightness) - kUsualBrightness) * kBrightnessWeight;
      cell[kHueValues] = mean(colours.red_green);
      cell[kHueValues + 1] = mean(colours.yellow_blue);
      posteriors_.at(x, y) = mean(posteriors);
    }
  }
  measure_gains(window);
}

std::vector<float> View::tapered_sums(const TaperedWindow& window, const float* cells,
                                      ptrdiff_t stride) const {
  const int side = 2 * reach_ + 1, columns = columns_ + 2 * reach_;
  std::vector<float> line(columns), sums(static_cast<size_t>(side) * side);
  for (int y = 0; y < side; ++y) {
    std::fill(line.begin(), line.end(), 0.F);
    for (int v = 0; v < rows_; ++v) {
      const float weight = window.row_taper[v];
      for (int x = 0; x < columns; ++x) line[x] += weight * cells[(y + v) * stride + x];
    }
    for (int u = 0; u < columns_; ++u) {
      const float weight = window.column_taper[u];
      for (int x = 0; x < side; ++x) sums[y * side + x] += weight * line[x + u];
    }
  }
  return sums;
}

std::vector<float> View::colour_means(const TaperedWindow& window) const {
  std::vector<float> means = tapered_sums(window, posteriors_.row(0), posteriors_.stride());
  for (float& mean : means) mean /= window.area;
  return means;
}

void View::measure_gains(const TaperedWindow& window) {
  std::vector<float> energies(values_.size() / kCellValues);
  FERNERY_DISPATCH(cell_energies)(values_.data(), static_cast<int>(energies.size()), energies.data());
  gains_ = tapered_sums(window, energies.data(), columns_ + 2 * reach_);
  for (float& gain : gains_) gain = 1 / std::sqrt(gain + kEnergyFloor * window.area);
}

}  // namespace fernery::track
