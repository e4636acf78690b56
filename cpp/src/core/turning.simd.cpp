#include "core/turning.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN
namespace {

// In each lane, the value so far to the right of the one at a place. Plain loads of each pair take less time
// than two gathers.
FERNERY_INLINE Floats between_columns(const float* row, const int32_t* places, Floats right) {
  Vector<uint64_t> even = {}, odd = {};
#pragma GCC unroll 8
  for (ptrdiff_t i = 0; i < kLanes / 2; ++i) {
    even[i] = load<uint64_t>(row + places[2 * i]);
    odd[i] = load<uint64_t>(row + places[2 * i + 1]);
  }
  constexpr uint64_t kLow = 0xFFFFFFFF;
  const auto own = (Floats)((even & kLow) | odd << 32), next = (Floats)(even >> 32 | (odd & ~kLow));
  return own + right * (next - own);
}

}  // namespace

void read_along(const Planes& planes, float x, float y, float across, float down, int count, uint8_t* bytes) {
  const int width = planes[0].width(), height = planes[0].height();
  const auto stride = static_cast<int32_t>(planes[0].stride());
  const auto channels = static_cast<ptrdiff_t>(planes.size());
  for (int first = 0; first < count; first += kLanes) {
    const Floats steps = to_floats(lane_numbers() + first);
    const Floats xs = min(max(x + steps * across, Floats{}), splat<float>(width - 1));
    const Floats ys = min(max(y + steps * down, Floats{}), splat<float>(height - 1));
    const Ints columns = min(truncate(xs), splat(width - 2)), rows = min(truncate(ys), splat(height - 2));
    const Floats right = xs - to_floats(columns), lower = ys - to_floats(rows);
    int32_t places[kLanes];
    store(places, rows * stride + columns);
    const int present = std::min(kLanes, count - first);
    for (ptrdiff_t c = 0; c < channels; ++c) {
      const Floats above = between_columns(planes[c].row(0), places, right);
      const Floats value = above + lower * (between_columns(planes[c].row(1), places, right) - above);
      uint8_t lanes[kLanes];
      store_narrow(lanes, nearest(min(max(value, Floats{}), splat(255.F))));
      for (int lane = 0; lane < present; ++lane) bytes[(first + lane) * channels + c] = lanes[lane];
    }
  }
}

FERNERY_SIMD_END
