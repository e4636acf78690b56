#pragma once

#include "core/dispatch.hpp"
#include "fernery/features/fisher.hpp"

namespace fernery {

struct WordShapes {
  int dimensions;  ///< a multiple of 16
  const float *gains, *offsets;
};

/// bytes = products × scales + offsets, rounded and held between 0 and 127, for rows as long as `scales`.
FERNERY_KERNEL(void rescale_to_bytes(const int32_t* products, int rows, Span<const float> scales,
                                     const float* offsets, uint8_t* bytes));
/// Writes the Fisher vector and returns its squared norm.
FERNERY_KERNEL(int64_t pool_fisher(const WordLists& lists, const RelativeWindow& window, Pooling pooling,
                                   WordShapes words, uint8_t* bytes));

}  // namespace fernery
