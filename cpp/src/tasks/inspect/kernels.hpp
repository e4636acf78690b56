#pragma once

#include "core/dispatch.hpp"
#include "tasks/inspect/pose.hpp"

namespace fernery {

/// Values in a block's description.
constexpr int kBlockLength = 64;

/// Bilinear samples of a plane, at least 2 × 2, where a pose puts the points. Points count from the plane's
/// centre, and edge pixels repeat. It reads and writes whole vectors.
FERNERY_KERNEL(void sample_posed(const Plane<float>& plane, inspection::Pose pose, const float* xs,
                                 const float* ys, size_t count, float* samples));
/// Σ a[i] × b[i], over a whole number of the widest vectors.
FERNERY_KERNEL(float inner_product(const float* a, const float* b, size_t count));
/// Writes a row of each plane, times its gain and held from 0 to 127, as `length` bytes a cell.
FERNERY_KERNEL(void interleave_cells(const Planes& planes, const float* gains, int y, int length,
                                     uint8_t* cells));
/// The length of products × scales + offsets, for `count` rows of kBlockLength.
FERNERY_KERNEL(void whitened_lengths(const int32_t* products, int count, const float* scales,
                                     const float* offsets, float* lengths));
/// least[i] = min(least[i], squares[i] - 2 × products[i]), over a whole number of the widest vectors.
FERNERY_KERNEL(void keep_nearer(const int32_t* products, const int32_t* squares, int count, int32_t* least));
/// worst[i] = max(worst[i], (values[i] - usual[i]) / (spreads[i] + 1)). It writes whole vectors.
FERNERY_KERNEL(void keep_worse(const uint8_t* values, const uint8_t* usual, const uint8_t* spreads, int count,
                               float* worst));

}  // namespace fernery
