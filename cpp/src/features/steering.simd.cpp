#include "features/steering.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN

void steer_cells(const float* centre, ptrdiff_t source_stride, const Steering& steering, float* cells,
                 ptrdiff_t stride) {
  using Part = Vector<float, std::min(kLanes, kCellValues)>;
  float sampled[Steering::kCells][kCellValues];
  for (int cell = 0; cell < Steering::kCells; ++cell) {
    const auto& shares = steering.shares[cell];
    for (int part = 0; part < kCellValues; part += kLanes) {
      const float *upper = centre + steering.offsets[cell] + part, *lower = upper + source_stride;
      store(&sampled[cell][part],
            shares[0] * load<Part>(upper) + shares[1] * load<Part>(upper + kCellValues) +
                shares[2] * load<Part>(lower) + shares[3] * load<Part>(lower + kCellValues));
    }
  }
  for (int part = 0; part < kCellValues; part += kLanes) {
    Part mix[kCellValues];
    for (int k = 0; k < kCellValues; ++k) mix[k] = load<Part>(&steering.mix[k * kCellValues + part]);
    for (int cell = 0; cell < Steering::kCells; ++cell) {
      Part sum = sampled[cell][0] * mix[0];
#pragma GCC unroll 8
      for (int k = 1; k < kCellValues; ++k) sum += sampled[cell][k] * mix[k];
      store(cells + cell / kCellsAcross * stride + cell % kCellsAcross * kCellValues + part, sum);
    }
  }
}

FERNERY_SIMD_END
