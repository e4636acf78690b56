#include "features/texture_kernels.hpp"

#include "core/vector_powers.hpp"

FERNERY_SIMD_BEGIN
namespace {

using Cells = Vector<int16_t, kLanes>;
constexpr int kBlock = TextureWords::kBlock;
constexpr float kWhole = CellPlanes::kLimit;

FERNERY_INLINE Floats load_cells(const int16_t* from) {
  return to_floats(__builtin_convertvector(load<Cells>(from), Ints));
}
FERNERY_INLINE void store_rounded(int16_t* to, Floats values) {
  store(to, __builtin_convertvector(nearest(values), Cells));
}

}  // namespace

void share_among_words(const CellPlanes& cells, Span<const int32_t> planes, const float* weights, int y,
                       CellPlanes& shares) {
  constexpr float kLeast = -30;
  const ptrdiff_t inputs = static_cast<ptrdiff_t>(planes.size()), words = shares.count();
  const ptrdiff_t plane_size = shares.offset(1, 0, 0);
  int16_t* const out = shares.row(0, y);
  for (int x = 0; x < cells.width(); x += kLanes) {
    Floats values[TextureWords::kMaxInputs], odds[TextureWords::kMaxWords];
    for (ptrdiff_t i = 0; i < inputs; ++i) values[i] = load_cells(cells.row(planes[i], y) + x);
    Floats top = splat(-INFINITY), total = {};
    for (ptrdiff_t first = 0; first < words; first += kBlock) {
      Floats scores[kBlock];
#pragma GCC unroll 8
      for (int k = 0; k < kBlock; ++k) scores[k] = splat(weights[inputs * words + first + k]);
      for (ptrdiff_t i = 0; i < inputs; ++i) {
#pragma GCC unroll 8
        for (int k = 0; k < kBlock; ++k) scores[k] += values[i] * weights[i * words + first + k];
      }
#pragma GCC unroll 8
      for (int k = 0; k < kBlock; ++k) top = max(top, odds[first + k] = scores[k]);
    }
    for (ptrdiff_t k = 0; k < words; ++k) total += odds[k] = rough_exp2(max(odds[k] - top, splat(kLeast)));
    const Floats scale = kWhole / total;
    for (ptrdiff_t k = 0; k < words; ++k) store_rounded(out + k * plane_size + x, odds[k] * scale);
  }
}

void root_shares(int16_t* shares, int width) {
  for (int x = 0; x < width; x += kLanes)
    store_rounded(shares + x, sqrt(max(load_cells(shares + x), Floats{}) * kWhole));
}

FERNERY_SIMD_END
