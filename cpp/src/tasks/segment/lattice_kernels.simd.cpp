#include "tasks/segment/lattice_kernels.hpp"

#include "core/vector_powers.hpp"

FERNERY_SIMD_BEGIN
namespace {

constexpr float kLog2OfE = 1.44269504F;

}  // namespace

void fuse_posteriors(Span<const FusedRow> rows, int width, const segment::Fusion& fusion) {
  const float power = fusion.power, earlier_power = fusion.earlier_power;
  constexpr float kLeast = -60;  // keeps later products of posteriors clear of denormals
  for (int x = 0; x < width; x += kLanes) {
    Floats top = splat(-INFINITY), total = {};
    for (const FusedRow& row : rows) {
      const Floats score = power * rough_log2(load(row.posteriors + x) + segment::kPosteriorFloor) +
                           earlier_power * rough_log2(load(row.earlier + x) + segment::kPosteriorFloor) +
                           kLog2OfE * (fusion.logit_weight * load(row.logits + x) + load(row.scores + x));
      store(row.posteriors + x, score);
      top = max(top, score);
    }
    for (const FusedRow& row : rows) {
      const Floats odds = rough_exp2(max(load(row.posteriors + x) - top, splat(kLeast)));
      store(row.posteriors + x, odds);
      total += odds;
    }
    for (const FusedRow& row : rows) store(row.posteriors + x, load(row.posteriors + x) / total);
  }
}

FERNERY_SIMD_END
