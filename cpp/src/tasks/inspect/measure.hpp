// The ways of saying how far each place of an image is from good parts.
#pragma once

#include "fernery/core/archive.hpp"
#include "fernery/core/image.hpp"
#include "fernery/core/threads.hpp"
#include "tasks/inspect/kernels.hpp"

namespace fernery::inspection {

/// Between two blocks.
inline int32_t squared_distance(const uint8_t* a, const uint8_t* b) {
  int32_t sum = 0;
  for (int k = 0; k < kBlockLength; ++k) {
    const auto step = static_cast<int16_t>(a[k] - b[k]);
    sum += step * step;
  }
  return sum;
}

class Measure {
 public:
  virtual ~Measure() = default;
  /// A distance for each cell, from one part of a Description. Its padding is finite.
  virtual Plane<float> distances(const uint8_t* part, const Execution& execution) const = 0;
};

/// For blocks: the Mahalanobis distance from a Gaussian, of which each square tile of cells has its own.
std::unique_ptr<Measure> read_tile_gaussians(const Archive& archive, int columns, int rows);
/// For blocks: the distance to the nearest block, within a cell of the same place, of the few stored images
/// that are nearest as a whole. So it sees a mix of two variants, each of which is good alone.
std::unique_ptr<Measure> read_nearest_examples(const Archive& archive, int columns, int rows);
/// For blocks: the distance to the nearest stored block from anywhere, among those of the nearest words.
std::unique_ptr<Measure> read_nearest_blocks(const Archive& archive, int columns, int rows);
/// For planes of bytes: the most by which any exceeds what is usual at its place, in units of its spread
/// there.
std::unique_ptr<Measure> read_usual_ranges(const Archive& archive, int columns, int rows, int planes);

}  // namespace fernery::inspection
