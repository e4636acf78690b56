#include "tasks/objects/zones.hpp"

#include <array>

namespace fernery::objects {
namespace {

constexpr int kMaxZones = 16;

std::vector<float> read_shares(const Archive& archive, const std::string& name, int64_t count) {
  const Span<const float> shares = archive.get_within<float>(name, {count}, 0, 1);
  return {shares.begin(), shares.end()};
}

uint8_t to_byte(float value) { return static_cast<uint8_t>(std::min(255.F, std::max(0.F, value + 0.5F))); }

}  // namespace

Zones::Zones(const Archive& archive)
    : inside_(read_shares(archive, "inside", Archive::kAny)),
      heights_(read_shares(archive, "heights", classes())),
      threshold_(archive.scalar<float>("threshold", 0, 1)) {
  require_intact(classes() >= 2 && classes() <= kMaxZones, "it has too few or too many zones");
}

void Zones::draw(const segment::Tile& tile, Relief* slice, int width, const Execution& execution) const {
  const segment::Lattice& lattice = tile.lattice;
  require(lattice.classes() == classes() && !tile.guide.levels.empty(), "the stages are not of these zones");
  const int step = 1 << lattice.step_log2, nodes = lattice.width();
  parallel_for(tile.part.height(), execution, [&](size_t row, int) {
    const int y = tile.part.y0 + static_cast<int>(row);
    const auto node_before = [&](int pixel) { return std::max(0, pixel - step / 2) >> lattice.step_log2; };
    // A blend of nodes that are all background is background, so only the objects cost anything.
    std::vector<float> most(nodes + 1, 0), sums(nodes);
    for (const int j : {node_before(y), std::min(node_before(y) + 1, lattice.height() - 1)}) {
      std::fill(sums.begin(), sums.end(), 0.F);
      for (int c = 0; c < classes(); ++c) {
        const float* posteriors = lattice.posteriors[c].row(j);
        for (int i = 0; i < nodes; ++i) sums[i] += inside_[c] * posteriors[i];
      }
      for (int i = 0; i < nodes; ++i) most[i] = std::max(most[i], sums[i]);
    }
    const int16_t* brightness = tile.guide.levels[0].row(0, y);
    Relief* out = slice + (tile.place.y0 + static_cast<ptrdiff_t>(row)) * width + tile.place.x0;
    for (int x = tile.part.x0; x < tile.part.x1; ++x, ++out) {
      *out = {0, 0, to_byte(static_cast<float>(brightness[x]) / FilterPyramid::kUnit)};
      if (const int i = node_before(x); std::max(most[i], most[i + 1]) < threshold_) continue;
      std::array<float, kMaxZones> posterior;
      lattice.interpolate(x, y, {}, posterior.data());
      float inside = 0, height = 0;
      for (int c = 0; c < classes(); ++c) {
        inside += inside_[c] * posterior[c];
        height += heights_[c] * posterior[c];
      }
      if (inside >= threshold_)
        *out = {to_byte(1 + 254 * std::max(0.F, height)), to_byte(255 * inside), out->shade};
    }
  });
}

}  // namespace fernery::objects
