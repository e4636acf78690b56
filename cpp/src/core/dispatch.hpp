// Run-time choice of a kernel's vector level.
//
// A header declares a kernel with FERNERY_KERNEL. A file named *.simd.cpp defines it once (see vector.hpp),
// and the build compiles that file for each level. Callers write FERNERY_DISPATCH(name)(arguments).
#pragma once

// The levels above the baseline that this target has. The build reads them from here. Where every processor
// has NEON's dot product, as Apple's do, the baseline uses it.
#ifdef __x86_64__
#define FERNERY_WIDE_LEVELS
#elif defined(__aarch64__) && defined(__linux__) && !defined(__ARM_FEATURE_DOTPROD)
#define FERNERY_DOT_LEVEL
#endif

namespace fernery {

/// The position of simd_level() in simd_levels().
int simd_level_index();

template <class Kernel, class... Others>
Kernel* choose_kernel(Kernel* baseline, Others*... others) {
  Kernel* const by_level[] = {baseline, others...};
  return by_level[simd_level_index()];
}

}  // namespace fernery

#define FERNERY_KERNEL(...) \
  namespace baseline {      \
  __VA_ARGS__;              \
  }                         \
  namespace dotprod {       \
  __VA_ARGS__;              \
  }                         \
  namespace avx2 {          \
  __VA_ARGS__;              \
  }                         \
  namespace avx512 {        \
  __VA_ARGS__;              \
  }                         \
  static_assert(true)

#ifdef FERNERY_WIDE_LEVELS
#define FERNERY_DISPATCH(name) \
  ::fernery::choose_kernel(::fernery::baseline::name, ::fernery::avx2::name, ::fernery::avx512::name)
#elif defined(FERNERY_DOT_LEVEL)
#define FERNERY_DISPATCH(name) ::fernery::choose_kernel(::fernery::baseline::name, ::fernery::dotprod::name)
#else
#define FERNERY_DISPATCH(name) ::fernery::baseline::name
#endif
