#include "features/patch_kernels.hpp"

#include "features/bilinear_vector.hpp"

FERNERY_SIMD_BEGIN

namespace {

FERNERY_INLINE void put(float* to, Floats values) { store(to, values); }
FERNERY_INLINE void put(uint8_t* to, Floats values) { store_narrow(to, nearest(values)); }

// Lanes run on from one row of the patch into the next, so that narrow patches waste none.
template <class T>
FERNERY_INLINE void sample(const Grey& plane, PatchGrid grid, int width, int height, T* patch) {
  const BilinearSampler at(plane);
  const float columns = width, column_step = kLanes % width;
  const int row_step = kLanes / width;
  Floats v = to_floats(truncate((to_floats(lane_numbers()) + 0.5F) / columns));
  Floats u = to_floats(lane_numbers()) - v * columns;
  for (ptrdiff_t left = ptrdiff_t{width} * height; left > 0; left -= kLanes, patch += kLanes) {
    const Floats values = at(grid.x + grid.xu * u + grid.xv * v, grid.y + grid.yu * u + grid.yv * v);
    if (left >= kLanes) {
      put(patch, values);
    } else {
      T tail[kLanes];
      put(tail, values);
      std::memcpy(patch, tail, left * sizeof(T));
    }
    u += column_step;
    const Ints wrapped = u >= columns;
    u = wrapped ? u - columns : u;
    v += to_floats(row_step - wrapped);
  }
}

}  // namespace

void sample_floats(const Grey& plane, const PatchGrid& grid, int width, int height, float* patch) {
  sample(plane, grid, width, height, patch);
}

void sample_bytes(const Grey& plane, const PatchGrid& grid, int width, int height, uint8_t* patch) {
  sample(plane, grid, width, height, patch);
}

FERNERY_SIMD_END
