#include "learn/conv_kernels.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN

namespace {

// Rows × Vectors sums stay in registers. Rows past the last repeat it, and are not stored.
template <int Rows, int Vectors>
void add_columns(const Scattered<const float>& a, const float* b, const int32_t* b_rows,
                 const Scattered<float>& c, size_t column) {
  const size_t rows = a.rows.size(), length = a.columns.size();
  const int32_t* a_columns = a.columns.data();
  for (size_t first = 0; first < rows; first += Rows) {
    const float* starts[Rows];
    for (int r = 0; r < Rows; ++r) starts[r] = a.values + a.rows[std::min(first + r, rows - 1)];
    Floats sums[Rows][Vectors] = {};
    for (size_t k = 0; k < length; ++k) {
      const float* right = b + b_rows[k] + column;
      const ptrdiff_t at = a_columns[k];
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[r][v] += starts[r][at] * load(right + v * kLanes);
      }
    }
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      if (first + r >= rows) break;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        float* to = c.values + c.rows[first + r] + c.columns[column + size_t{kLanes} * v];
        store(to, load(to) + sums[r][v]);
      }
    }
  }
}

}  // namespace

void add_scattered_product(const Scattered<const float>& a, const float* b, const int32_t* b_rows,
                           const Scattered<float>& c) {
  constexpr size_t kPair = size_t{2} * kLanes;
  size_t column = 0;
  for (; column + kPair <= c.columns.size(); column += kPair)
    add_columns<kBytes == 64 ? 8 : 6, 2>(a, b, b_rows, c, column);
  if (column < c.columns.size()) add_columns<8, 1>(a, b, b_rows, c, column);
}

void fill_rows(const float* row, const Scattered<float>& matrix) {
  for (size_t i = 0; i < matrix.columns.size(); i += kLanes) {
    const Floats values = load(row + i);
    for (const int32_t start : matrix.rows) store(matrix.values + start + i, values);
  }
}

void add_rows(const Scattered<const float>& matrix, float* sums) {
  for (size_t i = 0; i < matrix.columns.size(); i += kLanes) {
    Floats total = load(sums + i);
    for (const int32_t start : matrix.rows) total += load(matrix.values + start + i);
    store(sums + i, total);
  }
}

void clear_where_inactive(const float* units, size_t count, float* values) {
  for (size_t i = 0; i < count; i += kLanes)
    store(values + i, load(units + i) > 0 ? load(values + i) : Floats{});
}

FERNERY_SIMD_END
