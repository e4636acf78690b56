// SIFT descriptors (Lowe, 2004) on a regular grid, with the conventions of VLFeat's fast dense SIFT.
//
// A pixel's gradient, by central differences, shares its magnitude between the nearest two of 8 orientations
// (from +x towards +y, which points down). A cell sums these under a triangular window that falls to zero at
// its neighbours' centres. A descriptor is 4 × 4 cells, orientation varying fastest and then x. Each cell is
// weighted by the mean over it of a Gaussian of 1.5 bins; the whole is normalised, cut off at 0.2 and
// normalised again.
//
// One approximation: orientations are rounded to 512 steps, so that a table can do the sharing.
#pragma once

#include "fernery/core/image.hpp"
#include "fernery/features/cell_grid.hpp"

namespace fernery {

/// The mean gradient magnitude in each orientation under each cell's window. `steerable` cells reach the
/// borders, and share a gradient among all orientations by its first three harmonics, so some are negative.
CellGrid orientation_cells(const Plane<float>& plane, DenseGrid grid, bool steerable = false);

/// Writes grid.count(width) × grid.count(height) descriptors of kLocalLength floats, row by row and `stride`
/// floats apart. The plane is first smoothed by a sixth of the bin size. A flat patch gives zeros.
void dense_sift(const Plane<float>& plane, DenseGrid grid, float* descriptors,
                ptrdiff_t stride = kLocalLength);

struct DenseSift {
  Buffer<float> descriptors;   ///< kLocalLength values of each channel in turn, for each point
  std::vector<float> centres;  ///< x and y
};

/// Every channel's descriptors at each bin size in turn.
DenseSift dense_sift(const Planes& channels, int step, Span<const int> bin_sizes);

}  // namespace fernery
