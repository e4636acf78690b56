#include "features/local_kernels.hpp"

#include "features/opponent_colours.hpp"
#include "fernery/core/byte_matrix.hpp"
#include "fernery/core/resample.hpp"

#include "features/cell_vectors.hpp"

FERNERY_SIMD_BEGIN

void root_cells(CellGrid& cells, float opposite) {
  constexpr int kHalf = kCellValues / 2;
  const size_t count = cells.values.size();
  float* values = cells.values.data();
  for (size_t i = 0; i < count; i += kCellValues) {
    const auto low = load<Vector<float, kHalf>>(values + i),
               high = load<Vector<float, kHalf>>(values + i + kHalf);
    store(values + i, low + opposite * high);
    store(values + i + kHalf, high + opposite * low);
  }
  for (size_t i = 0; i < count; i += kLanes) store(values + i, sqrt(abs(load(values + i))));
}

void assemble_normalised(const CellGrid& cells, const float* cell_weights, float floor, float gain,
                         uint8_t* bytes) {
  const CellReader reader(cells);
  Buffer<float> gains(cells.across);
  for (int y = 0; y < cells.down; ++y) {
    for (int x = 0; x < cells.across; ++x) {
      const float* first = reader.first_cell(x, y);
      Floats squares[2] = {};
#pragma GCC unroll 32
      for (int v = 0; v < kLocalVectors; ++v) {
        const Floats values = reader.vector(first, v) * load(cell_weights + v * kLanes);
        squares[v % 2] += values * values;
      }
      gains[x] = gain / std::sqrt(lane_sum(squares[0] + squares[1]) + floor);
    }
    for (int x = 0; x < cells.across; ++x, bytes += kLocalLength) {
      const float* first = reader.first_cell(x, y);
      const float scale = gains[x];
#pragma GCC unroll 8
      for (int v = 0; v < kLocalVectors; v += 4) {
        Ints four[4];
        for (int k = 0; k < 4; ++k)
          four[k] = nearest(reader.vector(first, v + k) * load(cell_weights + (v + k) * kLanes) * scale);
        store(bytes + v * kLanes, min(pack_bytes(four), splat<uint8_t>(127)));
      }
    }
  }
}

void root_bytes(const uint8_t* values, size_t count, uint8_t* roots) {
  const auto root = [](const uint8_t* from, uint8_t* to) {
    store_narrow(to, nearest(sqrt(to_floats(widen(from))) * (kSmallLimit / 16.F)) + kSmallZero);
  };
  const size_t whole = count / kLanes * kLanes;
  for (size_t i = 0; i < whole; i += kLanes) root(values + i, roots + i);
  uint8_t rest[kLanes] = {};
  std::copy(values + whole, values + count, rest);
  root(rest, rest);
  std::copy_n(rest, count - whole, roots + whole);
}

void assemble_signed(const CellGrid& cells, const float* cell_weights, uint8_t* bytes) {
  const CellReader reader(cells);
  for (int y = 0; y < cells.down; ++y) {
    for (int x = 0; x < cells.across; ++x, bytes += kLocalLength) {
      const float* first = reader.first_cell(x, y);
#pragma GCC unroll 8
      for (int v = 0; v < kLocalVectors; v += 4) {
        Ints four[4];
        for (int k = 0; k < 4; ++k) {
          four[k] = nearest(reader.vector(first, v + k) * load(cell_weights + (v + k) * kLanes) +
                            float{kSmallZero});
        }
        store(bytes + v * kLanes, min(pack_bytes(four), splat<uint8_t>(127)));
      }
    }
  }
}

void to_opponent(Planes& planes) {
  float *red = planes[0].row(0), *green = planes[1].row(0), *blue = planes[2].row(0);
  const ptrdiff_t count = planes[0].stride() * planes[0].height();
  for (ptrdiff_t i = 0; i < count; i += kLanes) {
    const Floats r = load(red + i), g = load(green + i), b = load(blue + i);
    // Written so that equal channels give exactly the grey image's brightness.
    store(red + i, g + kLuma[0] * (r - g) + kLuma[2] * (b - g));
    const auto [red_green, yellow_blue] = opponents(r, g, b);
    store(green + i, red_green * 0.5F);
    store(blue + i, yellow_blue * 0.5F);
  }
}

FERNERY_SIMD_END
