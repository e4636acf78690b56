#include "learn/pixel_pair_kernels.hpp"

#include "core/vector.hpp"

FERNERY_SIMD_BEGIN

namespace {

// The outcomes of up to eight tests, one byte a patch.
FERNERY_INLINE Bytes outcomes(const uint8_t* patches, const int32_t* offsets, int tests) {
  Bytes code = {};
  for (const int32_t* pair = offsets + 2 * tests; pair != offsets;) {
    pair -= 2;
    code += code - (Bytes)(load<Bytes>(patches + pair[0]) > load<Bytes>(patches + pair[1]));
  }
  return code;
}

}  // namespace

void compare_pixels(const uint8_t* first_patch, size_t count, const int32_t* offsets, int bits,
                    uint16_t* codes) {
  const int low_bits = std::min(bits, 8);
  for (size_t i = 0; i < count; i += kBytes) {
    uint8_t high[kBytes], low[kBytes];
    store(high, outcomes(first_patch + i, offsets + 2 * low_bits, bits - low_bits));
    store(low, outcomes(first_patch + i, offsets, low_bits));
    for (int half = 0; half < kBytes; half += kBytes / 2)
      store(codes + i + half, (Vector<uint16_t>)widen_to_shorts(high + half) << 8 |
                                  (Vector<uint16_t>)widen_to_shorts(low + half));
  }
}

FERNERY_SIMD_END
