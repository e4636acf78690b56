#include "tasks/segment/networks.hpp"

#include "tasks/segment/network_kernels.hpp"

namespace fernery::segment {
namespace {

constexpr float kLargestWeight = 1e9F;
constexpr int kMaxUnits = 1024;

std::vector<float> read_weights(const Archive& archive, const std::string& name,
                                const Archive::Shape& shape) {
  const Span<const float> values = archive.get_within<float>(name, shape, -kLargestWeight, kLargestWeight);
  return {values.begin(), values.end()};
}

}  // namespace

Networks::Networks(const Archive& archive, int tests, int classes)
    : tests_(tests), classes_(classes), biases_(read_weights(archive, "biases", {kFolds, Archive::kAny})) {
  const size_t all_units = biases_.size(), fours = ceil_div(tests, 4);
  units_ = static_cast<int>(all_units / kFolds);
  require_intact(tests > 0 && units_ > 0 && units_ <= kMaxUnits && units_ % kUnitBlock == 0,
                 "a network has the wrong size");
  outputs_ = read_weights(archive, "outputs", {kFolds, classes - 1, units_ + 1});
  const Span<const int8_t> weights = archive.get<int8_t>("weights", {kFolds, units_, tests});
  weights_.resize(all_units * fours * 4);
  for (size_t unit = 0; unit < all_units; ++unit) {
    for (int test = 0; test < tests; ++test) {
      const size_t four = (unit / kUnitBlock * fours + test / 4) * kUnitBlock + unit % kUnitBlock;
      weights_[four * 4 + test % 4] = weights[unit * tests + test];
    }
  }
}

void Networks::add_logits(const uint8_t* bytes, int first, int count, int fold, float* const* logits) const {
  const ptrdiff_t start = std::max(0, fold), networks = fold == kNoFold ? kFolds : 1, outputs = classes_ - 1;
  const auto from_start = [&](const auto& values) { return values.data() + values.size() / kFolds * start; };
  const NetworkRun run = {
      networks, tests_, units_, outputs, from_start(weights_), from_start(biases_), from_start(outputs_)};
  std::vector<float> sums(outputs * kBoxRun);
  FERNERY_DISPATCH(sum_logits)(run, bytes + first, count, sums.data());
  const float share = 1 / static_cast<float>(networks);
  for (ptrdiff_t c = 0; c < outputs; ++c) {
    for (int i = 0; i < count; ++i) logits[c + 1][first + i] += share * sums[c * kBoxRun + i];
  }
}

}  // namespace fernery::segment
