// Cheap descriptions of many windows of one image: the roots of word counts in a grid of cells, read from one
// integral histogram that every window shares.
#pragma once

#include "fernery/features/image_describer.hpp"

namespace fernery {

/// RelativeWindow corners lie on a lattice that cuts each side of the image into this many steps.
constexpr int kLattice = 18;
constexpr int kCountCells = 3;

struct LatticeWindow {
  uint8_t x0, y0, x1, y1;

  /// Whether it lies in the lattice and each of its cells has some room.
  bool valid() const {
    return x1 <= kLattice && y1 <= kLattice && x0 + kCountCells <= x1 && y0 + kCountCells <= y1;
  }
  RelativeWindow window() const {
    return {Box{1.F * x0, 1.F * y0, 1.F * x1, 1.F * y1}.scaled(1.F / kLattice, 1.F / kLattice)};
  }
};

/// How many counts a cell has: one for each of the cues' first words, up to a limit, padded to whole vectors.
int counted_words(const ImageDescriber& describer);

/// [y][x][word]: how often each word occurs above and left of each lattice point, modulo 2¹⁶.
Buffer<uint16_t> integral_counts(const ImageWords& words);

/// One part of cells × cells × words values for each window, with a norm of 1.
Descriptions count_pyramids(Span<const uint16_t> integral, Span<const LatticeWindow> windows);

}  // namespace fernery
