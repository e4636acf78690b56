// Vector types for *.simd.cpp files, and the few operations on them that need intrinsics. Arithmetic,
// comparisons and `mask ? a : b` are the compiler's own.
//
// Kernels go between FERNERY_SIMD_BEGIN and FERNERY_SIMD_END, which open the level's namespace and switch its
// instructions on. No compiler flag does that, so whatever is included above them, the standard library too,
// stays baseline code and cannot leak wide instructions to other files. Include nothing between them, and
// define no static object there that needs initialising at run time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define FERNERY_PRAGMA(...) _Pragma(#__VA_ARGS__)
#ifdef __clang__
#define FERNERY_TARGET_ON(features) \
  FERNERY_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define FERNERY_TARGET_OFF FERNERY_PRAGMA(clang attribute pop)
#else
#define FERNERY_TARGET_ON(features) FERNERY_PRAGMA(GCC push_options) FERNERY_PRAGMA(GCC target(features))
#define FERNERY_TARGET_OFF FERNERY_PRAGMA(GCC pop_options)
#endif

// clang-format off
#if FERNERY_VECTOR_BYTES == 64
#define FERNERY_SIMD_BEGIN \
  FERNERY_TARGET_ON("avx2,fma,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni") \
  namespace fernery::avx512 {
#define FERNERY_SIMD_END } FERNERY_TARGET_OFF
#define FERNERY_X86(operation) _mm512_##operation
#elif FERNERY_VECTOR_BYTES == 32
#define FERNERY_SIMD_BEGIN FERNERY_TARGET_ON("avx2,fma,bmi,bmi2,popcnt") namespace fernery::avx2 {
#define FERNERY_SIMD_END } FERNERY_TARGET_OFF
#define FERNERY_X86(operation) _mm256_##operation
#elif defined(FERNERY_DOT_PRODUCT)
#ifdef __clang__
#define FERNERY_SIMD_BEGIN FERNERY_TARGET_ON("dotprod") namespace fernery::dotprod {
#else
#define FERNERY_SIMD_BEGIN FERNERY_TARGET_ON("arch=armv8.2-a+dotprod") namespace fernery::dotprod {
#endif
#define FERNERY_SIMD_END } FERNERY_TARGET_OFF
#else
#define FERNERY_SIMD_BEGIN namespace fernery::baseline {
#define FERNERY_SIMD_END }
#ifdef __x86_64__
#define FERNERY_X86(operation) _mm_##operation
#endif
#endif
// clang-format on

#define FERNERY_INLINE inline __attribute__((always_inline))

FERNERY_SIMD_BEGIN

constexpr int kBytes = FERNERY_VECTOR_BYTES;  ///< in one vector
constexpr int kLanes = kBytes / 4;            ///< floats or ints in one vector

template <class T, int Count>
struct VectorOf {
  using Type __attribute__((vector_size(Count * sizeof(T)))) = T;
};
template <class T, int Count = kBytes / sizeof(T)>
using Vector = typename VectorOf<T, Count>::Type;

using Floats = Vector<float>;
using Ints = Vector<int32_t>;
using Shorts = Vector<int16_t>;
using Bytes = Vector<uint8_t>;
using Register = Vector<long long>;  // what integer intrinsics take

/// Loads and stores need no alignment.
template <class V>
FERNERY_INLINE V load(const void* from) {
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
}
FERNERY_INLINE Floats load(const float* from) { return load<Floats>(from); }
template <class V>
FERNERY_INLINE void store(void* to, V v) {
  std::memcpy(to, &v, sizeof v);
}

#if FERNERY_VECTOR_BYTES == 64
/// Eight floats from each of two places.
FERNERY_INLINE Floats load_halves(const float* low, const float* high) {
  return _mm512_insertf32x8(_mm512_castps256_ps512(load<__m256>(low)), load<__m256>(high), 1);
}
#endif

template <class T>
FERNERY_INLINE Vector<T> splat(T value) {
  return value - Vector<T>{};
}
/// 0, 1, 2, ...
FERNERY_INLINE Ints lane_numbers() {
  static constexpr int32_t kNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(kNumbers);
}

template <class V>
FERNERY_INLINE V min(V a, V b) {
  return a < b ? a : b;
}
template <class V>
FERNERY_INLINE V max(V a, V b) {
  return a > b ? a : b;
}
FERNERY_INLINE Floats abs(Floats v) { return (Floats)((Ints)v & 0x7FFFFFFF); }
/// The size of `size`, which must not be negative, with the sign of `sign`.
FERNERY_INLINE Floats with_sign(Floats size, Floats sign) {
  return (Floats)((Ints)size | ((Ints)sign & INT32_MIN));
}
FERNERY_INLINE Floats to_floats(Ints v) { return __builtin_convertvector(v, Floats); }
/// Towards zero.
FERNERY_INLINE Ints truncate(Floats v) { return __builtin_convertvector(v, Ints); }

template <class T, int Count, class Combine>
FERNERY_INLINE T fold_lanes(Vector<T, Count> v, const Combine& combine) {
  if constexpr (Count == 2) {
    return combine(v[0], v[1]);
  } else {
    Vector<T, Count / 2> halves[2];
    std::memcpy(halves, &v, sizeof v);
    return fold_lanes<T, Count / 2>(combine(halves[0], halves[1]), combine);
  }
}
struct Add {
  template <class V>
  FERNERY_INLINE V operator()(V a, V b) const {
    return a + b;
  }
};
struct Larger {
  template <class V>
  FERNERY_INLINE V operator()(V a, V b) const {
    return max(a, b);
  }
};
FERNERY_INLINE float lane_sum(Floats v) { return fold_lanes<float, kLanes>(v, Add()); }
FERNERY_INLINE int32_t lane_sum(Ints v) { return fold_lanes<int32_t, kLanes>(v, Add()); }
FERNERY_INLINE float lane_max(Floats v) { return fold_lanes<float, kLanes>(v, Larger()); }
FERNERY_INLINE int32_t lane_max(Ints v) { return fold_lanes<int32_t, kLanes>(v, Larger()); }

#if defined(FERNERY_X86) && !defined(__clang__)
// GCC turns the generic forms into a comparison and a blend.
FERNERY_INLINE Floats min(Floats a, Floats b) { return FERNERY_X86(min_ps)(a, b); }
FERNERY_INLINE Floats max(Floats a, Floats b) { return FERNERY_X86(max_ps)(a, b); }
#endif

FERNERY_INLINE Floats sqrt(Floats v) {
#ifdef FERNERY_X86
  return FERNERY_X86(sqrt_ps)(v);
#else
  for (int i = 0; i < kLanes; ++i) v[i] = std::sqrt(v[i]);
  return v;
#endif
}

/// To the nearest integer, and from a tie to the even one.
FERNERY_INLINE Ints nearest(Floats v) {
#ifdef FERNERY_X86
  return (Ints)FERNERY_X86(cvtps_epi32)(v);
#else
  for (int i = 0; i < kLanes; ++i) v[i] = std::nearbyint(v[i]);
  return truncate(v);
#endif
}

/// Loads kLanes bytes as ints.
FERNERY_INLINE Ints widen(const uint8_t* from) {
#if FERNERY_VECTOR_BYTES == 64
  return (Ints)_mm512_cvtepu8_epi32(load<__m128i>(from));
#elif FERNERY_VECTOR_BYTES == 32
  return (Ints)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<int64_t>(from)));
#elif defined(FERNERY_X86)
  return (Ints)_mm_unpacklo_epi16(_mm_unpacklo_epi8(_mm_cvtsi32_si128(load<int32_t>(from)), __m128i{}),
                                  __m128i{});
#else
  return __builtin_convertvector(load<Vector<uint8_t, kLanes> >(from), Ints);
#endif
}

/// Loads kBytes / 2 bytes as shorts.
FERNERY_INLINE Shorts widen_to_shorts(const uint8_t* from) {
#if FERNERY_VECTOR_BYTES == 64
  return (Shorts)_mm512_cvtepu8_epi16(load<__m256i>(from));
#elif FERNERY_VECTOR_BYTES == 32
  return (Shorts)_mm256_cvtepu8_epi16(load<__m128i>(from));
#else
  return __builtin_convertvector(load<Vector<uint8_t, kBytes / 2> >(from), Shorts);
#endif
}

/// Stores kLanes ints, each from 0 to 255, as bytes.
FERNERY_INLINE void store_narrow(uint8_t* to, Ints v) {
#if FERNERY_VECTOR_BYTES == 64
  store(to, _mm512_cvtepi32_epi8((Register)v));
#elif FERNERY_VECTOR_BYTES == 32
  const __m128i shorts =
      _mm_packs_epi32(_mm256_castsi256_si128((Register)v), _mm256_extracti128_si256((Register)v, 1));
  store(to, _mm_cvtsi128_si64(_mm_packus_epi16(shorts, shorts)));
#elif defined(FERNERY_X86)
  const __m128i shorts = _mm_packs_epi32((Register)v, (Register)v);
  store(to, _mm_cvtsi128_si32(_mm_packus_epi16(shorts, shorts)));
#else
  store(to, __builtin_convertvector(v, Vector<uint8_t, kLanes>));
#endif
}

/// Four vectors of ints as one of bytes, each held between 0 and 255.
FERNERY_INLINE Bytes pack_bytes(const Ints* four) {
#ifdef FERNERY_X86
  const Register low = FERNERY_X86(packs_epi32)((Register)four[0], (Register)four[1]);
  const Register high = FERNERY_X86(packs_epi32)((Register)four[2], (Register)four[3]);
  const Register bytes = FERNERY_X86(packus_epi16)(low, high);
  // Packing works within each 128 bits, which leaves the runs of four bytes out of order.
  [[maybe_unused]] const Ints order = lane_numbers() % (kLanes / 4) * 4 + lane_numbers() / (kLanes / 4);
#if FERNERY_VECTOR_BYTES == 64
  return (Bytes)_mm512_permutexvar_epi32((Register)order, bytes);
#elif FERNERY_VECTOR_BYTES == 32
  return (Bytes)_mm256_permutevar8x32_epi32(bytes, (Register)order);
#else
  return (Bytes)bytes;
#endif
#else
  uint8_t bytes[kBytes];
  for (int k = 0; k < 4; ++k) store_narrow(bytes + k * kLanes, min(max(four[k], Ints{}), splat(255)));
  return load<Bytes>(bytes);
#endif
}

/// The 32 bits at base + Scale × index bytes, in each lane. Scale is 1, 2, 4 or 8.
template <int Scale>
FERNERY_INLINE Ints gather(const void* base, Ints index) {
#if FERNERY_VECTOR_BYTES == 64
  return (Ints)_mm512_i32gather_epi32((Register)index, base, Scale);
#elif FERNERY_VECTOR_BYTES == 32
  return (Ints)_mm256_i32gather_epi32(static_cast<const int*>(base), (Register)index, Scale);
#else
  for (int i = 0; i < kLanes; ++i)
    index[i] = load<int32_t>(static_cast<const char*>(base) + ptrdiff_t{index[i]} * Scale);
  return index;
#endif
}
FERNERY_INLINE Floats gather(const float* base, Ints index) { return (Floats)gather<4>(base, index); }

/// Bit i is the top bit of lane i, so it is set where a comparison held.
template <class V>
FERNERY_INLINE uint64_t lane_bits(V mask) {
  constexpr int kSize = sizeof(mask[0]);
  static_assert(sizeof(V) == kBytes && (kSize == 1 || kSize == 4));
#if FERNERY_VECTOR_BYTES == 64
  return kSize == 1 ? _mm512_movepi8_mask((Register)mask) : _mm512_movepi32_mask((Register)mask);
#elif defined(FERNERY_X86)
  return static_cast<uint32_t>(kSize == 1 ? FERNERY_X86(movemask_epi8)((Register)mask)
                                          : FERNERY_X86(movemask_ps)((Floats)mask));
#else
  uint64_t bits = 0;
  for (int i = 0; i < kBytes / kSize; ++i) bits |= static_cast<uint64_t>(mask[i] >> (8 * kSize - 1) & 1) << i;
  return bits;
#endif
}

/// Adds to each int the two products of the shorts that share its lane.
FERNERY_INLINE Ints dot2(Ints sum, Shorts a, Shorts b) {
#ifdef FERNERY_X86
  return sum + (Ints)FERNERY_X86(madd_epi16)((Register)a, (Register)b);
#elif defined(__aarch64__)
  return sum + vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#else
  for (int i = 0; i < 2 * kLanes; ++i) sum[i / 2] += a[i] * b[i];
  return sum;
#endif
}

/// Adds to each int the four products of the bytes that share its lane. Those of `small` must be from 0 to
/// 127 and those of `signed_bytes` are read as signed; then no level saturates, and all give the same sum.
FERNERY_INLINE Ints dot4(Ints sum, Bytes small, Bytes signed_bytes) {
#if FERNERY_VECTOR_BYTES == 64
  // Given the intrinsic, GCC copies every accumulator of a loop in and out of another register.
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(small), "v"(signed_bytes));
  return sum;
#elif FERNERY_VECTOR_BYTES == 32
  return dot2(sum, (Shorts)_mm256_maddubs_epi16((Register)small, (Register)signed_bytes), splat<int16_t>(1));
#elif defined(FERNERY_DOT_PRODUCT) || defined(__ARM_FEATURE_DOTPROD)
  // Older compilers hide the intrinsic unless a flag switches it on for the whole file.
  asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(small), "w"(signed_bytes));
  return sum;
#else
  const auto a = (Shorts)small, b = (Shorts)signed_bytes;
  const Shorts even = (Shorts)((Vector<uint16_t>)b << 8) >> 8;
  return dot2(dot2(sum, a & 0xFF, even), a >> 8, b >> 8);
#endif
}

FERNERY_SIMD_END
