// Bilinear samples of a grey plane, a vector at a time. For *.simd.cpp files.
#pragma once

#include "core/vector.hpp"
#include "fernery/core/grey.hpp"

FERNERY_SIMD_BEGIN

/// Edge pixels repeat outside the plane, and NaN counts as 0.
class BilinearSampler {
 public:
  FERNERY_INLINE explicit BilinearSampler(const Grey& plane)
      : pixels_(plane.row(0)),
        stride_(static_cast<int>(plane.stride())),
        last_row_((plane.height() - 1) * stride_),
        right_(plane.width() - 1.F),
        bottom_(plane.height() - 1.F) {}

  FERNERY_INLINE Floats operator()(Floats x, Floats y) const {
    x = min(max(x, Floats{}), splat(right_));
    y = min(max(y, Floats{}), splat(bottom_));
    const Ints column = truncate(x), row = truncate(y), start = row * stride_;
    const Floats across = x - to_floats(column), down = y - to_floats(row);
    const Floats top = blend(gather<1>(pixels_, start + column), across);
    return top +
           (blend(gather<1>(pixels_, min(start + stride_, splat(last_row_)) + column), across) - top) * down;
  }

 private:
  static FERNERY_INLINE Floats blend(Ints pair, Floats across) {
    const Floats left = to_floats(pair & 255);
    return left + (to_floats(pair >> 8 & 255) - left) * across;
  }

  const uint8_t* pixels_;
  int stride_, last_row_;
  float right_, bottom_;
};

FERNERY_SIMD_END
