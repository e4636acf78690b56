#include "features/edge_kernels.hpp"

#include <array>

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN
namespace {

// Half of the triangle. A band of four pixel rows falls in one row of cells, and rises in the next.
constexpr float kRise[] = {1.F / 32, 3.F / 32, 5.F / 32, 7.F / 32};

FERNERY_INLINE Floats five_in_line(const float* at, ptrdiff_t along) {
  return load(at - 2 * along) + load(at - along) + load(at) + load(at + along) + load(at + 2 * along);
}

// For both signs of a response, finishes a row of cells in `lines` and starts the next in `carried`.
template <bool Ridge>
void pool_band(const float* band, ptrdiff_t stride, int direction, ptrdiff_t length, float* carried,
               float* lines) {
  const ptrdiff_t along = std::array<ptrdiff_t, 4>{1, stride + 1, stride, stride - 1}[direction];
  const ptrdiff_t aside = std::array<ptrdiff_t, 4>{2 * stride, stride - 1, 2, stride + 1}[direction];
  const float gain = Ridge ? 0.1F : direction % 2 == 0 ? 1 : 0.70711F;
  for (ptrdiff_t x = 0; x < length; x += kLanes) {
    Floats rising[2] = {}, falling[2] = {};
    for (int y = 0; y < kEdgeCellSide; ++y) {
      const float* at = band + y * stride + x;
      const Floats response = Ridge ? five_in_line(at - aside, along) + five_in_line(at + aside, along) -
                                          2 * five_in_line(at, along)
                                    : load(at + along) - load(at - along);
      const Floats parts[2] = {max(response, Floats{}), max(-response, Floats{})};
      for (int sign = 0; sign < 2; ++sign) {
        rising[sign] += kRise[y] * parts[sign];
        falling[sign] += kRise[3 - y] * parts[sign];
      }
    }
    for (int sign = 0; sign < 2; ++sign) {
      store(lines + sign * length + x, (load(carried + sign * length + x) + falling[sign]) * gain);
      store(carried + sign * length + x, rising[sign]);
    }
  }
}

void pool_across(const float* __restrict line, ptrdiff_t count, float* __restrict rising,
                 float* __restrict falling, float* __restrict cells) {
  for (ptrdiff_t i = 0; i < count + kLanes; ++i) {
    const float* four = line + 4 * i;
    rising[i] = kRise[0] * four[0] + kRise[1] * four[1] + kRise[2] * four[2] + kRise[3] * four[3];
    falling[i] = kRise[3] * four[0] + kRise[2] * four[1] + kRise[1] * four[2] + kRise[0] * four[3];
  }
  for (ptrdiff_t i = 0; i < count; i += kLanes)
    store(cells + i, sqrt(load(rising + i) + load(falling + i + 1)));
}

}  // namespace

void pool_edges(const Plane<float>& pixels, int first, int last, Planes& cells) {
  const ptrdiff_t length = round_up(kEdgeCellSide * (cells[0].width() + 1), kLanes),
                  count = cells[0].stride();
  Buffer<float> carried(kEdgePlanes * length, 0), lines(length + kEdgeCellSide * (count + kLanes), 0);
  Buffer<float> rising(count + kLanes), falling(count + kLanes);
  for (int row = first; row <= last; ++row) {
    const float* band = pixels.row(kEdgeCellSide * row + kEdgeReach - 2) + kEdgeReach - 2;
    for (int plane = 0; plane < kEdgePlanes; plane += 2) {
      (plane < kFirstRidge ? pool_band<false> : pool_band<true>)(band, pixels.stride(), plane / 2 % 4, length,
                                                                 &carried[plane * length], lines.data());
      for (int sign = 0; sign < 2 && row > first; ++sign) {
        pool_across(&lines[sign * length], count, rising.data(), falling.data(),
                    cells[plane + sign].row(row - 1));
      }
    }
  }
}

void sum_streaks(const Plane<float>& upright, const Plane<float>& slanted, float radians, uint8_t* streaks) {
  constexpr int kTaps = 2 * kStreakReach + 1;
  constexpr float kGain = 64.F / kTaps;
  const int columns = upright.width() - 2 * kStreakReach, rows = upright.height() - 2 * kStreakReach;
  const float dx = std::cos(radians), dy = std::sin(radians), longer = std::max(std::abs(dx), std::abs(dy));
  const float of_upright = kGain * (dx * dx - dy * dy), of_slanted = kGain * 2 * dx * dy;
  ptrdiff_t taps[kTaps];
  for (int k = -kStreakReach; k <= kStreakReach; ++k) {
    taps[k + kStreakReach] = (kStreakReach + std::lround(k * dy / longer)) * upright.stride() + kStreakReach +
                             std::lround(k * dx / longer);
  }
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; x += kLanes) {
      Floats sum = splat(128.F);
      for (const ptrdiff_t tap : taps)
        sum += of_upright * load(upright.row(y) + x + tap) + of_slanted * load(slanted.row(y) + x + tap);
      store_narrow(streaks + ptrdiff_t{y} * columns + x, nearest(min(max(sum, Floats{}), splat(255.F))));
    }
  }
}

FERNERY_SIMD_END
