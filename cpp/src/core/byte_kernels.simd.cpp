#include "core/byte_kernels.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN
namespace {

constexpr int kPanel = ByteMatrix::kPanel;
// A tile's sums stay in registers: 24 of the 32 that AVX-512 has, 16 of NEON's 32, and 8 of the others' 16.
#ifdef __aarch64__
constexpr int kTileRows = 4;
#else
constexpr int kTileRows = kBytes == 64 ? 6 : kBytes == 32 ? 4 : 2;
#endif
constexpr int kTilePanels = kBytes == 64 ? 4 : 1;

template <int Rows, int Panels>
void multiply_tile(const ByteProduct& p, int row, int column) {
  constexpr int kVectors = Panels * kPanel / kLanes;
  const uint8_t* left = p.small + row * p.stride;
  const uint8_t* right = p.panels + ptrdiff_t{column} * p.length;
  const ptrdiff_t stride = p.stride, length = p.length;
  Ints sums[Rows][kVectors];
#pragma GCC unroll 4
  for (int v = 0; v < kVectors; ++v) {
    const Ints start = load<Ints>(p.sums + column + v * kLanes) * -p.zero;
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) sums[r][v] = start;
  }
  for (ptrdiff_t k = 0; k < length; k += 4) {
    Bytes columns[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      columns[v] = load<Bytes>(right + (v * kLanes / kPanel * length + k) * kPanel + v * kLanes % kPanel * 4);
    }
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
      const auto four = (Bytes)splat(load<int32_t>(left + r * stride + k));
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[r][v] = dot4(sums[r][v], four, columns[v]);
    }
  }
  int32_t* products = p.products + ptrdiff_t{row} * p.columns + column;
  const ptrdiff_t width = p.columns;
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) store(products + r * width + v * kLanes, sums[r][v]);
  }
}

// Covers the rows from `row` on with the tallest tiles that fit.
template <int Rows, int Panels>
void multiply_strip(const ByteProduct& p, int row, int count, int column) {
  for (; row + Rows <= count; row += Rows) multiply_tile<Rows, Panels>(p, row, column);
  if constexpr (Rows > 1) multiply_strip<Rows - 1, Panels>(p, row, count, column);
}

template <int Panels>
void multiply_strips(const ByteProduct& p, int count, int column) {
  for (; column + Panels * kPanel <= p.columns; column += Panels * kPanel)
    multiply_strip<kTileRows, Panels>(p, 0, count, column);
  if constexpr (Panels > 1) multiply_strips<Panels - 1>(p, count, column);
}

}  // namespace

void multiply_bytes(const ByteProduct& product, int count) {
  multiply_strips<kTilePanels>(product, count, 0);
}

void pack_panel(const int8_t* values, int rows, int length, ptrdiff_t stride, int zero, uint8_t* panel,
                int32_t* sums) {
  // A stretch of columns at a time, so that the scattered writes stay in the cache.
  constexpr int kStretch = 512;
  std::fill_n(sums, kPanel, 0);
  for (int start = 0; start < length; start += kStretch) {
    const int end = std::min(length, start + kStretch);
    for (int r = 0; r < kPanel; ++r) {
      for (int k = start; k < end; k += 4) {
        store(panel + k * kPanel + 4 * r, r < rows ? load<int32_t>(values + r * stride + k) : 0);
      }
    }
    for (int r = 0; r < kPanel; r += kLanes) {
      Ints sum = load<Ints>(sums + r);
      for (int k = start; k < end; k += 4) {
        uint8_t* at = panel + k * kPanel + 4 * r;
        const Bytes shifted = load<Bytes>(at) - static_cast<uint8_t>(zero);
        store(at, shifted);
        sum = dot4(sum, splat<uint8_t>(1), shifted);
      }
      store(sums + r, sum);
    }
  }
}

void pack_columns(const int8_t* values, int rows, int length, ptrdiff_t stride, int zero, uint8_t* panels,
                  int32_t* sums) {
  const ptrdiff_t padded_length = round_up(length, 4);
  const int padded_rows = round_up(rows, kPanel);
  std::fill_n(sums, padded_rows, 0);
  for (int k = 0; k < length; k += 4) {
    for (int row = 0; row < padded_rows; row += kLanes) {
      Ints four = {};
      for (int i = 0; i < std::min(4, length - k); ++i) {
        const auto* from = reinterpret_cast<const uint8_t*>(values + (k + i) * stride + row);
        uint8_t last[kLanes] = {};
        if (row + kLanes > rows) {
          if (row < rows) std::memcpy(last, from, rows - row);
          from = last;
        }
        __builtin_prefetch(from + 8 * stride);
        four |= ((widen(from) - zero) & 0xFF) << (8 * i);
      }
      store(panels + (row / kPanel * padded_length + k) * kPanel + row % kPanel * 4, four);
      store(sums + row, dot4(load<Ints>(sums + row), splat<uint8_t>(1), (Bytes)four));
    }
  }
}

FERNERY_SIMD_END
