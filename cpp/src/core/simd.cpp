#include "fernery/core/simd.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/dispatch.hpp"
#include "fernery/core/error.hpp"

#ifdef FERNERY_WIDE_LEVELS
#include <cpuid.h>
#elif defined(FERNERY_DOT_LEVEL)
#include <sys/auxv.h>
#endif

namespace fernery {
namespace {

std::atomic<int> chosen_level{-1};

#ifdef FERNERY_WIDE_LEVELS
// The processor is asked directly, as __builtin_cpu_supports needs a run-time library that not every
// toolchain has.
std::vector<std::string> find_levels() {
  const auto has = [](unsigned offered, unsigned wanted) { return (offered & wanted) == wanted; };
  unsigned a = 0, b = 0, c = 0, d = 0, saved = 0;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !has(c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT) ||
      !__get_cpuid_count(7, 0, &a, &b, &c, &d)) {
    return {"baseline"};
  }
  // The operating system, too, must keep the wide registers when it switches threads.
  constexpr unsigned kRegisters256 = 0x06, kRegisters512 = 0xE0;
  asm volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!has(saved, kRegisters256) || !has(b, bit_AVX2 | bit_BMI | bit_BMI2)) return {"baseline"};
  if (!has(saved, kRegisters512) || !has(b, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL) ||
      !has(c, bit_AVX512VNNI)) {
    return {"baseline", "avx2"};
  }
  return {"baseline", "avx2", "avx512"};
}
#else
std::vector<std::string> find_levels() {
#ifdef FERNERY_DOT_LEVEL
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) return {"baseline", "dotprod"};
#endif
  return {"baseline"};
}
#endif

}  // namespace

std::vector<std::string> simd_levels() {
  static const std::vector<std::string> levels = find_levels();
  return levels;
}

void set_simd_level(const std::string& name) {
  const std::vector<std::string> levels = simd_levels();
  const auto found = std::find(levels.begin(), levels.end(), name);
  std::string offered;
  for (const std::string& level : levels) offered += (offered.empty() ? "" : ", ") + level;
  require(found != levels.end(), "the SIMD level (FERNERY_SIMD) is '", name, "', but this processor has ",
          offered);
  chosen_level = static_cast<int>(found - levels.begin());
}

int simd_level_index() {
  if (chosen_level.load(std::memory_order_relaxed) < 0) {
    const char* forced = std::getenv("FERNERY_SIMD");
    set_simd_level(forced != nullptr && *forced != '\0' ? forced : simd_levels().back());
  }
  return chosen_level.load(std::memory_order_relaxed);
}

std::string simd_level() { return simd_levels()[simd_level_index()]; }

}  // namespace fernery
