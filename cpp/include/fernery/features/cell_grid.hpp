// The geometry shared by dense local descriptors: each is 4 × 4 cells of 8 values, and neighbouring
// descriptors share their cells.
#pragma once

#include <numeric>

#include "fernery/core/memory.hpp"

namespace fernery {

constexpr int kCellValues = 8;
constexpr int kCellsAcross = 4;
constexpr int kLocalLength = kCellsAcross * kCellsAcross * kCellValues;

/// Descriptors `step` pixels apart whose cells' centres are `bin_size` pixels apart. The first cell is
/// centred on the first pixel, and every cell's centre lies in the image.
struct DenseGrid {
  int step = 4;
  int bin_size = 4;

  /// Throws InvalidInput unless both are from 1 to 1024.
  void check() const;
  /// Descriptors along a side of so many pixels.
  int count(int pixels) const { return pixels > 3 * bin_size ? (pixels - 1 - 3 * bin_size) / step + 1 : 0; }
  /// The centre of descriptor i along a side, with pixel centres at whole numbers.
  float centre(int i) const { return static_cast<float>(i * step) + 1.5F * bin_size; }
  /// Pixels between the cells that any descriptor uses.
  int spacing() const { return std::gcd(step, bin_size); }
};

/// Every cell of a DenseGrid on one image.
struct CellGrid {
  DenseGrid grid;
  int across = 0, down = 0;   ///< descriptors
  int columns = 0, rows = 0;  ///< cells
  ptrdiff_t stride = 0;       ///< floats from one row of cells to the next
  Buffer<float> values;       ///< uninitialised at first

  /// With `to_borders` it has every cell whose centre lies in the image, even if no descriptor fits.
  CellGrid(DenseGrid grid, int width, int height, bool to_borders = false);
  size_t descriptors() const { return static_cast<size_t>(across) * down; }
  float* row(int y) { return values.data() + y * stride; }
  const float* row(int y) const { return values.data() + y * stride; }
};

}  // namespace fernery
