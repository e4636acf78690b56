#include "core/turning.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN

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
    const Ints at = rows * stride + columns;
    const int present = std::min(kLanes, count - first);
    for (ptrdiff_t c = 0; c < channels; ++c) {
      const auto blend = [&](const float* row) {
        const Floats own = gather(row, at);
        return own + right * (gather(row + 1, at) - own);
      };
      const Floats above = blend(planes[c].row(0));
      const Floats value = above + lower * (blend(planes[c].row(1)) - above);
      uint8_t lanes[kLanes];
      store_narrow(lanes, nearest(min(max(value, Floats{}), splat(255.F))));
      for (int lane = 0; lane < present; ++lane) bytes[(first + lane) * channels + c] = lanes[lane];
    }
  }
}

FERNERY_SIMD_END
