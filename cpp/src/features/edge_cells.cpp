#include "features/edge_cells.hpp"

#include <cmath>

#include "core/pixel_kernels.hpp"
#include "features/edge_kernels.hpp"
#include "fernery/core/resample.hpp"

namespace fernery {
namespace {

constexpr double kPi = 3.14159265358979323846;
constexpr int kBandRows = 64;            // of cells, for one thread
constexpr float kRoughnessSigma = 4;     // in cells
constexpr float kLeastRoughness = 0.3F;  // keeps the noise of a smooth surface small

Plane<float> with_border(const Plane<float>& grey, int columns, int rows) {
  Plane<float> padded(kEdgeCellSide * columns + 2 * kEdgeReach + kVectorBytes / 4,
                      kEdgeCellSide * rows + 2 * kEdgeReach);
  for (int y = 0; y < padded.height(); ++y) {
    const float* from = grey.row(std::clamp(y - kEdgeReach, 0, grey.height() - 1));
    float* rest = std::copy_n(from, grey.width(), std::fill_n(padded.row(y), kEdgeReach, from[0]));
    std::fill(rest, padded.row(y) + padded.stride(), from[grey.width() - 1]);
  }
  return padded;
}

}  // namespace

Planes edge_cells(const Plane<float>& grey, const Execution& execution) {
  const int columns = ceil_div(grey.width(), kEdgeCellSide), rows = ceil_div(grey.height(), kEdgeCellSide);
  const Plane<float> padded = with_border(grey, columns, rows);
  Planes cells(kEdgePlanes);
  for (Plane<float>& plane : cells) plane.resize(columns, rows);
  parallel_for(ceil_div(rows, kBandRows), execution, [&](size_t band, int) {
    const int first = static_cast<int>(band) * kBandRows;
    FERNERY_DISPATCH(pool_edges)(padded, first, std::min(rows, first + kBandRows), cells);
  });
  return cells;
}

Buffer<uint8_t> streaks(const Planes& cells) {
  const int columns = cells[0].width(), rows = cells[0].height();
  Plane<float> roughness(columns, rows, 0);
  for (int plane = kFirstRidge; plane < kEdgePlanes; ++plane) {
    FERNERY_DISPATCH(add_scaled)(cells[plane].row(0), 1.F / (kEdgePlanes - kFirstRidge),
                                 roughness.stride() * rows, roughness.row(0));
  }
  roughness = smooth(roughness, kRoughnessSigma);

  // Ridges along each axis, and along each diagonal, less those across them: for each sign in turn.
  Planes contrasts(4, Plane<float>(columns + 2 * kStreakReach, rows + 2 * kStreakReach, 0));
  for (int plane = 0; plane < 4; ++plane) {
    for (int y = 0; y < rows; ++y) {
      const float *along = cells[kFirstRidge + plane].row(y), *across = cells[kFirstRidge + plane + 4].row(y);
      const float* usual = roughness.row(y);
      float* contrast = contrasts[plane].row(y + kStreakReach) + kStreakReach;
      for (int x = 0; x < columns; ++x) contrast[x] = (along[x] - across[x]) / (usual[x] + kLeastRoughness);
    }
  }
  const size_t area = static_cast<size_t>(columns) * rows;
  Buffer<uint8_t> found(kStreakPlanes * area);
  // In order, as each plane's last vector runs into the next.
  for (int plane = 0; plane < kStreakPlanes; ++plane) {
    const int direction = plane / 2, sign = plane % 2;
    FERNERY_DISPATCH(sum_streaks)(contrasts[sign], contrasts[2 + sign],
                                  static_cast<float>(direction * kPi / 8), &found[plane * area]);
  }
  return found;
}

}  // namespace fernery
