#include "features/texture_words.hpp"

#include "features/texture_kernels.hpp"

namespace fernery {

TextureWords::TextureWords(const Archive& archive, int channels) {
  if (archive.names().empty()) return;
  constexpr float kLargestWeight = 1e9F;
  const Span<const int32_t> planes =
      archive.get_within<int32_t>("planes", {Archive::kAny}, 0, FilterPyramid::planes(channels, kLevel) - 1);
  const Span<const float> weights = archive.get_within<float>(
      "weights", {static_cast<int64_t>(planes.size()) + 1, Archive::kAny}, -kLargestWeight, kLargestWeight);
  const size_t words = weights.size() / (planes.size() + 1);
  require_intact(planes.size() <= kMaxInputs && words > 0 && words <= kMaxWords && words % kBlock == 0,
                 "it has the wrong number of words");
  planes_.assign(planes.begin(), planes.end());
  weights_.assign(weights.begin(), weights.end());
}

std::vector<CellPlanes> TextureWords::pool(const FilterPyramid& filters, const Execution& execution) const {
  std::vector<CellPlanes> levels(filters.levels().size());
  if (size() == 0 || levels.size() <= kLevel + 1) return levels;
  const CellPlanes& cells = filters.levels()[kLevel];
  CellPlanes shares(cells.width(), cells.height(), size());
  parallel_for(cells.height(), execution, [&](size_t row, int) {
    FERNERY_DISPATCH(share_among_words)(cells, planes_, weights_.data(), static_cast<int>(row), shares);
  });
  parallel_for(size(), execution, [&](size_t word, int) { shares.fill_border(static_cast<int>(word)); });
  for (size_t level = kLevel + 1; level < levels.size(); ++level)
    levels[level] = (level == kLevel + 1 ? shares : levels[level - 1]).halved(0, execution);

  parallel_for(size(), execution, [&](size_t item, int) {
    const int word = static_cast<int>(item);
    for (size_t level = kLevel + 1; level < levels.size(); ++level) {
      CellPlanes& pooled = levels[level];
      for (int y = 0; y < pooled.height(); ++y)
        FERNERY_DISPATCH(root_shares)(pooled.row(word, y), pooled.width());
      pooled.fill_border(word);
    }
  });
  return levels;
}

}  // namespace fernery
