#include "tasks/inspect/kernels.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN

void sample_posed(const Plane<float>& plane, inspection::Pose pose, const float* xs, const float* ys,
                  size_t count, float* samples) {
  const float cos = std::cos(pose.radians), sin = std::sin(pose.radians);
  const float right = plane.width() - 1, bottom = plane.height() - 1, *pixels = plane.row(0);
  const auto stride = static_cast<int>(plane.stride());
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats from_x = load(xs + i), from_y = load(ys + i);
    const Floats x = min(max(cos * from_x - sin * from_y + (right / 2 + pose.x), Floats{}), splat(right));
    const Floats y = min(max(sin * from_x + cos * from_y + (bottom / 2 + pose.y), Floats{}), splat(bottom));
    const Ints column = truncate(min(x, splat(right - 1))), row = truncate(min(y, splat(bottom - 1)));
    const Floats across = x - to_floats(column), down = y - to_floats(row);
    const Ints at = row * stride + column;
    Floats upper = gather(pixels, at), lower = gather(pixels + stride, at);
    upper += across * (gather(pixels + 1, at) - upper);
    lower += across * (gather(pixels + stride + 1, at) - lower);
    store(samples + i, upper + down * (lower - upper));
  }
}

float inner_product(const float* a, const float* b, size_t count) {
  Floats sums = {};
  for (size_t i = 0; i < count; i += kLanes) sums += load(a + i) * load(b + i);
  return lane_sum(sums);
}

void interleave_cells(const Planes& planes, const float* gains, int y, int length, uint8_t* cells) {
  const int columns = planes[0].width(), count = static_cast<int>(planes.size());
  for (int x = 0; x < columns; x += kLanes) {
    const int present = std::min(kLanes, columns - x);
    for (int first = 0; first < length; first += 4) {
      Ints four = {};
      for (int c = first; c < std::min(first + 4, count); ++c)
        four |= nearest(min(max(load(planes[c].row(y) + x) * gains[c], Floats{}), splat(127.F)))
                << 8 * (c % 4);
      for (int lane = 0; lane < present; ++lane) store(cells + (x + lane) * length + first, four[lane]);
    }
  }
}

void whitened_lengths(const int32_t* products, int count, const float* scales, const float* offsets,
                      float* lengths) {
  for (int row = 0; row < count; ++row, products += kBlockLength) {
    Floats squares = {};
    for (int k = 0; k < kBlockLength; k += kLanes) {
      const Floats value = to_floats(load<Ints>(products + k)) * load(scales + k) + load(offsets + k);
      squares += value * value;
    }
    lengths[row] = std::sqrt(lane_sum(squares));
  }
}

void keep_nearer(const int32_t* products, const int32_t* squares, int count, int32_t* least) {
  for (int i = 0; i < count; i += kLanes)
    store(least + i, min(load<Ints>(least + i), load<Ints>(squares + i) - 2 * load<Ints>(products + i)));
}

void keep_worse(const uint8_t* values, const uint8_t* usual, const uint8_t* spreads, int count,
                float* worst) {
  for (int i = 0; i < count; i += kLanes) {
    const Floats excess = to_floats(widen(values + i) - widen(usual + i)) / to_floats(widen(spreads + i) + 1);
    store(worst + i, max(load(worst + i), excess));
  }
}

FERNERY_SIMD_END
