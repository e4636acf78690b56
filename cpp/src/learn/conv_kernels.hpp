// The inner loops of ConvNet. One product makes a convolution and both of its gradients.
#pragma once

#include <cstdint>

#include "core/dispatch.hpp"
#include "fernery/core/memory.hpp"

namespace fernery {

/// Runs of this many columns are contiguous in a product's result.
constexpr int kConvRun = 16;

/// A matrix that lies scattered in a buffer: element (i, j) is values[rows[i] + columns[j]].
template <class T>
struct Scattered {
  T* values;
  Span<const int32_t> rows, columns;
};

/// c += a × b, where b's row k is contiguous from b + b_rows[k]. Elements of c may coincide.
FERNERY_KERNEL(void add_scattered_product(const Scattered<const float>& a, const float* b,
                                          const int32_t* b_rows, const Scattered<float>& c));
/// Sets every row to the same values. Here and below, the matrix's columns are 0, 1, 2, ...
FERNERY_KERNEL(void fill_rows(const float* row, const Scattered<float>& matrix));
FERNERY_KERNEL(void add_rows(const Scattered<const float>& matrix, float* sums));
/// Zeroes each value whose unit is not positive. The count is a multiple of kConvRun.
FERNERY_KERNEL(void clear_where_inactive(const float* units, size_t count, float* values));

}  // namespace fernery
