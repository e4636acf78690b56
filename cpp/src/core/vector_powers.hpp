// For *.simd.cpp files: logarithms and powers of two, each good to about one part in 10^5.
#pragma once

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN

FERNERY_INLINE Floats rough_log2(Floats x) {
  const Floats t = (Floats)(((Ints)x & 0x7FFFFF) | 0x3F800000) - 1;
  return to_floats(((Ints)x >> 23) - 127) +
         t * (1.4419656F + t * (-0.7096632F + t * (0.4175969F + t * (-0.1962706F + t * 0.0463857F))));
}

/// For x from -126 to 127.
FERNERY_INLINE Floats rough_exp2(Floats x) {
  const Ints whole = nearest(x);
  const Floats t = x - to_floats(whole);
  return (Floats)((whole + 127) << 23) *
         (1 + t * (0.6931210F + t * (0.2402235F + t * (0.0559220F + t * 0.0096664F))));
}

FERNERY_SIMD_END
