// The inner loops of a scan. Each takes a vector of windows that lie side by side.
#pragma once

#include "core/dispatch.hpp"
#include "tasks/detect/scorer.hpp"

namespace fernery::detection {

constexpr int kMaxTreeDepth = 4, kMaxCascadeBits = 8;

/// A cascade as words. A test is three: two offsets from a window's corner, and a threshold for the first
/// cell less the second. A tree is complete: its tests breadth first, then its votes. Thresholds and votes
/// are signed bytes, repeated four times. A fern is its tests, and has its votes in `tables`.
struct Program {
  int depth = 0;  ///< of a tree, or a fern's bits
  std::vector<int32_t> words;
  std::vector<int8_t> tables;
  std::vector<int16_t> floors;  ///< for each step of kCascadeStep trees or ferns
};

constexpr int tree_words(int depth) { return 3 * ((1 << depth) - 1) + (1 << depth); }

/// Weights for rows × planes × columns cells.
struct CellTemplate {
  const float* weights;
  int columns, rows;
};

}  // namespace fernery::detection

namespace fernery {

/// Appends the windows whose running sum never falls below its floor.
FERNERY_KERNEL(void run_cascade(const detection::Program& program, const CellMap& grid, const IntBox& corners,
                                std::vector<detection::Hit>& hits));
/// The running sum of the window at the grid's corner, at each step.
FERNERY_KERNEL(void trace_cascade(const detection::Program& program, const CellMap& grid, float* sums));
/// The filter's response at each corner, into a plane of the range's size.
FERNERY_KERNEL(void correlate_cells(const detection::CellTemplate& filter, const CellMap& grid,
                                    const IntBox& corners, Plane<float>& responses));
/// products[r] = cells · row r. Cells run from 0 to 127, and the length is a multiple of kVectorBytes.
FERNERY_KERNEL(void multiply_cells(const uint8_t* cells, size_t length, const int8_t* rows, size_t count,
                                   int32_t* products));

}  // namespace fernery
