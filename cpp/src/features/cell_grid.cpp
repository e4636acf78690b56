#include "fernery/features/cell_grid.hpp"

#include "fernery/core/error.hpp"

namespace fernery {

void DenseGrid::check() const {
  constexpr int kLimit = 1024;
  require(step >= 1 && step <= kLimit, "step must be from 1 to ", kLimit, ", not ", step);
  require(bin_size >= 1 && bin_size <= kLimit, "a bin size must be from 1 to ", kLimit, ", not ", bin_size);
}

CellGrid::CellGrid(DenseGrid grid, int width, int height, bool to_borders) : grid(grid) {
  grid.check();
  if (!to_borders && (grid.count(width) == 0 || grid.count(height) == 0)) return;
  const auto cells = [&](int descriptors) {
    return ((descriptors - 1) * grid.step + 3 * grid.bin_size) / grid.spacing() + 1;
  };
  across = grid.count(width);
  down = grid.count(height);
  columns = to_borders ? (width - 1) / grid.spacing() + 1 : cells(across);
  rows = to_borders ? (height - 1) / grid.spacing() + 1 : cells(down);
  stride = round_up<ptrdiff_t>(columns * kCellValues, kVectorBytes / sizeof(float));
  values.resize(stride * rows);
}

}  // namespace fernery
