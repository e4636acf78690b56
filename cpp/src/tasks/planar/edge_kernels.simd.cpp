#include "tasks/planar/edge_kernels.hpp"

#include "features/bilinear_vector.hpp"

FERNERY_SIMD_BEGIN

namespace {

constexpr int kReach = 4;             // samples either side of an edge
constexpr float kMostSlant = 0.5F;    // the tangent of the angle between normals that still agree
constexpr float kFarPenalty = 0.15F;  // of a peak's height, for each pixel from where it should be

struct Gradient {
  Floats x, y;
};

FERNERY_INLINE Gradient sobel(const uint8_t* at, ptrdiff_t stride) {
  const Ints falling = widen(at + stride + 1) - widen(at - stride - 1);
  const Ints rising = widen(at - stride + 1) - widen(at + stride - 1);
  return {to_floats(falling + rising + 2 * (widen(at + 1) - widen(at - 1))) / 8,
          to_floats(falling - rising + 2 * (widen(at + stride) - widen(at - stride))) / 8};
}

}  // namespace

void probe_edges(const Plane<float>& edges, int count, const std::array<float, 9>& h, const Grey& plane,
                 Plane<float>& seen) {
  const BilinearSampler sample(plane);
  for (int i = 0; i < count; i += kLanes) {
    const Floats u = load(edges.row(edge_row::x) + i), v = load(edges.row(edge_row::y) + i);
    const Floats tu = -load(edges.row(edge_row::normal_y) + i), tv = load(edges.row(edge_row::normal_x) + i);
    const Ints either = load(edges.row(edge_row::either) + i) > 0;
    const Floats depth = h[6] * u + h[7] * v + h[8], recession = h[6] * tu + h[7] * tv;
    const Floats x = (h[0] * u + h[1] * v + h[2]) / depth, y = (h[3] * u + h[4] * v + h[5]) / depth;
    const Floats tx = h[0] * tu + h[1] * tv - x * recession, ty = h[3] * tu + h[4] * tv - y * recession;
    const Floats unit = 1 / sqrt(tx * tx + ty * ty + 1e-20F), nx = ty * unit, ny = -tx * unit;

    Floats values[2 * kReach + 1], slopes[2 * kReach - 1];
    for (int k = 0; k <= 2 * kReach; ++k) {
      const auto along = static_cast<float>(k - kReach);
      values[k] = sample(x + along * nx, y + along * ny);
    }
    for (int k = 0; k < 2 * kReach - 1; ++k) {
      const Floats slope = 0.5F * (values[k + 2] - values[k]);
      slopes[k] = either ? abs(slope) : slope;
    }
    Floats merit = {}, strength = {}, offset = {};
    for (int k = 1; k < 2 * kReach - 2; ++k) {
      const auto along = static_cast<float>(k + 1 - kReach);
      const Floats before = slopes[k - 1], peak = slopes[k], after = slopes[k + 1];
      const Floats own = peak * (1 - kFarPenalty * std::abs(along));
      const Ints better = (peak >= before) & (peak > after) & (own > merit);
      merit = better ? own : merit;
      strength = better ? peak : strength;
      offset = better ? along + 0.5F * (after - before) / (2 * peak - before - after) : offset;
    }
    const Floats px = x + offset * nx, py = y + offset * ny;
    const Floats sideways = 0.5F * (sample(px - ny, py + nx) - sample(px + ny, py - nx));
    strength = abs(sideways) < kMostSlant * strength ? strength : Floats{};
    const Ints inside =
        (depth > 0) & (x >= 1) & (y >= 1) & (x <= plane.width() - 2.F) & (y <= plane.height() - 2.F);

    store(seen.row(edge_row::x) + i, x);
    store(seen.row(edge_row::y) + i, y);
    store(seen.row(edge_row::normal_x) + i, nx);
    store(seen.row(edge_row::normal_y) + i, ny);
    store(seen.row(edge_row::strength) + i, inside ? strength : splat(-1.F));
    store(seen.row(edge_row::offset) + i, offset);
  }
}

void edge_responses(const Grey& plane, IntBox box, float faint, bool either, uint8_t* out, ptrdiff_t stride,
                    ptrdiff_t map_size) {
  constexpr int kHalf = kDirections / 2;
  float cosines[kHalf], sines[kHalf];
  for (int d = 0; d < kHalf; ++d) {
    cosines[d] = std::cos(d * 3.14159265F / kHalf);
    sines[d] = std::sin(d * 3.14159265F / kHalf);
  }
  const int width = box.x1 - box.x0, height = box.y1 - box.y0;
  Plane<float> lengths(width + 2 + kLanes, height + 2, 0);
  for (int y = 0; y < height + 2; ++y) {
    for (int x = 0; x < width + 2; x += kLanes) {
      const Gradient g = sobel(plane.row(box.y0 + y - 1) + box.x0 + x - 1, plane.stride());
      store(lengths.row(y) + x, sqrt(g.x * g.x + g.y * g.y));
    }
  }
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; x += kLanes) {
      Floats greatest = splat(faint);
      for (int k = 0; k < 9; ++k) greatest = max(greatest, load(lengths.row(y + k / 3) + x + k % 3));
      const Floats length = load(lengths.row(y + 1) + x + 1), unit = 1 / (length + 1e-6F);
      const Floats weight = lane_numbers() + x < width ? float{kFullResponse} * length / greatest : Floats{};
      const Gradient g = sobel(plane.row(box.y0 + y) + box.x0 + x, plane.stride());
      uint8_t* to = out + y * stride + x;
      for (int d = 0; d < kHalf; ++d, to += map_size) {
        const Floats cosine = (g.x * cosines[d] + g.y * sines[d]) * unit, square = cosine * cosine;
        const Ints response = nearest(weight * square * square), forward = cosine > 0;
        store_narrow(to, response & forward);
        store_narrow(to + kHalf * map_size, response & ~forward);
        if (either) store_narrow(to + kDirections * map_size, response);
      }
    }
  }
}

void best_templates(const uint8_t* responses, int width, Span<const int32_t> offsets, int length,
                    int16_t* sums, int16_t* templates) {
  using Pairs = Vector<uint16_t>;
  for (int x = 0; x < width; x += kBytes) {
    const uint8_t* place = responses + x;
    Shorts best[2] = {}, winner[2] = {}, number = {};  // for the even places and the odd ones
    for (const int32_t* offset = offsets.begin(); offset != offsets.end(); number += 1) {
      Shorts sum[2] = {};
      for (const int32_t* end = offset + length; offset != end; offset += kOffsetGroup) {
        Bytes group = {};
#pragma GCC unroll 16
        for (int k = 0; k < kOffsetGroup; ++k) group += load<Bytes>(place + offset[k]);
        sum[0] += (Shorts)((Pairs)group & 255);
        sum[1] += (Shorts)((Pairs)group >> 8);
      }
      for (int odd = 0; odd < 2; ++odd) {
        winner[odd] = sum[odd] > best[odd] ? number : winner[odd];
        best[odd] = max(best[odd], sum[odd]);
      }
    }
    for (int i = 0; i < kBytes; ++i) {
      sums[x + i] = best[i % 2][i / 2];
      templates[x + i] = winner[i % 2][i / 2];
    }
  }
}

FERNERY_SIMD_END
