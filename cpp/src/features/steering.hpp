// Descriptors that no turn or mirror changes: each is read in a frame that the cells around it choose.
//
// For gradients the frame's first axis is the dominant direction over half a turn, which a thin line has as
// well as an edge, and points the way that the gradients lean. For moments it is the first band's slope. The
// second axis points to the side with more contrast, which settles the mirror. Each choice is a close one
// only where the patch is nearly symmetric under it, and there it matters little.
//
// The 4 × 4 cells are interpolated from the upright grid, and their orientations are shifted round by the
// frame's angle. So an image's gradients are pooled once, as for upright descriptors.
#pragma once

#include <array>

#include "core/dispatch.hpp"
#include "fernery/features/local_descriptors.hpp"

namespace fernery {

/// How to read a descriptor in one frame.
struct Steering {
  static constexpr int kCells = kCellsAcross * kCellsAcross;
  Frame frame;
  std::array<int32_t, kCells> offsets;               ///< in floats, to the upper left of each cell's four
  std::array<std::array<float, 4>, kCells> shares;   ///< of those four, row by row
  std::array<float, kCellValues * kCellValues> mix;  ///< row k is what a cell's value k adds to each value
};

class SteeredCells {
 public:
  /// `cells` must reach the image's borders; beyond them the outermost are repeated.
  SteeredCells(const CellGrid& cells, int step, bool gradients);

  int across() const { return across_; }
  int down() const { return down_; }
  /// In pixels.
  int centre_x(int x) const { return (left_ + x * step_) * spacing_; }
  int centre_y(int y) const { return (top_ + y * step_) * spacing_; }

  /// Row y's descriptors, as a grid in which they share no cells. It writes their frames.
  CellGrid& row(int y, Frame* frames);

 private:
  int choose_frame(const float* centre) const;

  bool gradients_;
  int spacing_, step_, bin_, pad_;  // all but the first in cells
  int across_, down_, left_, top_;
  ptrdiff_t stride_;
  Buffer<float> padded_;
  std::vector<Steering> steerings_;
  CellGrid row_;
};

/// Writes the descriptor around `centre` as four rows of four cells, `stride` floats apart.
FERNERY_KERNEL(void steer_cells(const float* centre, ptrdiff_t source_stride, const Steering& steering,
                                float* cells, ptrdiff_t stride));

}  // namespace fernery
