// The test that trees and ferns put to a window: one cell less another.
#pragma once

#include "fernery/learn/test_source.hpp"
#include "tasks/detect/pyramid.hpp"

namespace fernery::detection {

/// Plane p holds means over 2^(p / base planes) cells a side. The plane after the last is all zeros.
struct Cell {
  uint16_t plane;
  uint8_t x, y;
};

struct CellPair {
  Cell first, second;
};

/// The pairs that fit one window of one pyramid.
class CellPairs {
 public:
  CellPairs(const Pyramid& pyramid, const ScanWindow& window);

  /// A lone cell, or a cell with a neighbour, its mirror image, a distant cell or another channel.
  CellPair draw(Random& random) const;
  /// Two cells of one channel: of a colour for an appearance bit, and otherwise of a gradient for a shape
  /// bit.
  CellPair draw_bit(Random& random) const;

  /// From the window's corner. Throws ModelError if the cell does not fit.
  int32_t offset(Cell cell) const;

 private:
  int side(int plane) const { return plane < planes_ ? 1 << plane / base_planes_ : 1; }
  Cell anywhere(int channel, Random& random) const;
  Cell moved(Cell cell, int x, int y) const;

  int columns_, rows_, colours_, base_planes_, planes_;
  int scales_ = 1;  // of the means that fit the window
};

}  // namespace fernery::detection
