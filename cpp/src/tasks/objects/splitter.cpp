#include "tasks/objects/splitter.hpp"

#include "tasks/objects/hills.hpp"

namespace fernery::objects {
namespace {

constexpr size_t kBatch = 8192;  // of candidates
constexpr size_t kTraits = Candidates::kTraits;

}  // namespace

Splitter::Splitter(const Archive& archive)
    : least_rise_(archive.scalar<int32_t>("least_rise", 0, UINT8_MAX)),
      smallest_(archive.scalar<int32_t>("smallest", 1, INT32_MAX)),
      largest_(archive.scalar<int32_t>("largest", 1, INT32_MAX)),
      forest_(archive.section("forest")) {
  require_intact(forest_.columns() == kTraits, "its forest judges other traits");
  const Span<const float> gains = archive.get_within<float>("gains", {forest_.classes()}, -1, 1);
  gains_.assign(gains.begin(), gains.end());
}

int32_t Splitter::split(const Relief* relief, const Voxels& voxels, int32_t* numbers,
                        const Execution& execution) const {
  const int32_t hills = number_hills(relief, voxels, least_rise_, numbers, execution);
  const Candidates candidates(relief, numbers, hills, voxels, largest_, execution);
  std::vector<float> gains;
  for (size_t first = 0; first < candidates.size(); first += kBatch)
    judge(candidates.traits(first, std::min(kBatch, candidates.size() - first)), gains, execution);
  std::vector<int32_t> groups = {0};
  for (const int32_t chosen : choose_candidates(candidates.parents(), gains)) groups.push_back(chosen + 1);
  return regroup(numbers, voxels, groups);
}

void Splitter::judge(Span<const float> table, std::vector<float>& gains, const Execution& execution) const {
  const size_t rows = table.size() / kTraits;
  const std::vector<float> shares =
      forest_.predict(TableView::by_rows(table.data(), rows, kTraits), execution);
  for (size_t row = 0; row < rows; ++row) {
    float gain = 0;
    for (size_t c = 0; c < gains_.size(); ++c) gain += gains_[c] * shares[row * gains_.size() + c];
    gains.push_back(table[row * kTraits] < static_cast<float>(smallest_) ? -1 : gain);
  }
}

}  // namespace fernery::objects
